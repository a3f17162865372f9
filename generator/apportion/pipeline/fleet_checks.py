"""Rules about the fleet as a whole, which hold whichever environments are being rendered.

A check looks for its fault in the outlines of the specs, and only then asks for their layers, to find the
lines. To add one, give `Outline` what it needs, write a function and list it in CHECKS.
"""

from collections.abc import Callable, Iterable, Iterator

from apportion.kube.findings import Finding, Location, suggest
from apportion.kube.words import listing, plural
from apportion.pipeline import rules
from apportion.pipeline.outlines import Survey, destination_of
from apportion.spec.lacking_pools import Mention, pools_in_budgets_and_loans
from apportion.spec.layers import Layers
from apportion.spec.merging import map_at
from apportion.spec.repository import spec_files
from apportion.spec.rules import NO_EFFECT, UNDEFINED
from apportion.spec.team_files import matches
from apportion.spec.values import KEY

_MOST_LISTED = 5


def check_fleet(survey: Survey) -> list[Finding]:
    return [finding for check in CHECKS for finding in check(survey)]


def shared_destinations(survey: Survey) -> Iterator[Finding]:
    """No two environments may be synced to one cluster. Each shared server gets one finding."""
    by_server: dict[str, list[str]] = {}
    for name, outline in survey.outlines.items():
        if outline.server is not None:
            by_server.setdefault(outline.server, []).append(name)
    for names in by_server.values():
        if len(names) < 2:
            continue
        last = names[-1]
        spec_file = list(survey.layers[last].layers)[-1]
        listed = listing(names, most=_MOST_LISTED)
        yield rules.SHARED_DESTINATION.at(
            _line_of_server(survey.layers[last]),
            f"{listed} are synced to the same server, and would overwrite each other's objects",
            f"give each its own `sync.server`, such as https://{last}.example.com in {spec_file}",
            notes=[
                f"{name} takes its server from {_line_of_server(survey.layers[name])}"
                for name in names[:_MOST_LISTED]
            ],
        )


def pools_declared_nowhere(survey: Survey) -> Iterator[Finding]:
    """An environment skips the pools that it lacks, so only the whole fleet can show that one is a typo."""
    outlines = survey.outlines.values()
    declared = {pool for outline in outlines for pool in outline.present_pools | outline.absent_pools}
    undeclared = {pool for outline in outlines for pool in outline.skipped_pools} - declared
    if not undeclared or not _is_whole(survey):
        return
    mentions = (mention for layers in survey.layers.values() for mention in layers.organisation.skipped)
    for pool, (first, *others) in _lines_by_pool(mentions, undeclared).items():
        hint = f"declare {pool} under `pools` in an environment, or remove it wherever it is named"
        if not others:  # a name on many lines is no typo: its cluster is gone
            hint = suggest(pool, declared, hint)
        yield UNDEFINED.at(
            first, f"no environment has a pool {pool}", hint, notes=_also_at(others), about=(pool,)
        )


def patterns_that_match_nothing(survey: Survey) -> Iterator[Finding]:
    """Each key under a team's `environments` must name or match an environment."""
    patterns = set().union(*(outline.patterns for outline in survey.outlines.values()))
    names = spec_files() if patterns else {}
    unused = {
        pattern for pattern in patterns - names.keys() if not any(matches(name, pattern) for name in names)
    }
    if not unused:
        return
    teams = {
        team.file: team for layers in survey.layers.values() for team in layers.organisation.teams.values()
    }
    for team in teams.values():
        for pattern in filter(unused.__contains__, team.environments):
            hint = suggest(pattern, names, f"remove it, or name one of {listing(names, 'or')}")
            location = team.locate("environments", pattern, KEY)
            yield NO_EFFECT.at(
                location, f"{pattern} matches no environment", hint, about=(team.name, pattern)
            )


def pools_absent_everywhere(survey: Survey) -> Iterator[Finding]:
    """Quota lines on a pool that no cluster has any more promise what nobody gets. One finding a pool."""
    outlines = survey.outlines.values()
    present = {pool for outline in outlines for pool in outline.present_pools}
    retired = {pool for outline in outlines for pool in outline.absent_pools} - present
    if not retired or not _is_whole(survey):
        return
    mentions = (
        mention
        for layers in survey.layers.values()
        for mention in (*_quota_lines(layers), *layers.organisation.skipped)
        if "order" not in mention.path[:1]
    )
    for pool, (first, *others) in _lines_by_pool(mentions, retired).items():
        message = f"pool {pool} is absent in every environment, so quota on it gives nothing"
        hint = f"remove {plural(len(others) + 1, 'line')} with {pool}, and then `pools.{pool}`"
        yield NO_EFFECT.at(first, message, hint, notes=_also_at(others), about=(pool,))


def queues_that_lost_their_team(survey: Survey) -> Iterator[Finding]:
    """An entry that only adjusts a team keeps its queue alive once the file is gone, or if it is misspelt."""
    for environment, outline in survey.outlines.items():
        for name in outline.teamless_queues:
            organisation = survey.layers[environment].organisation
            message = f"queues.{name} only adjusts a queue, and there is no team {name}"
            hint = suggest(name, organisation.teams, f"remove queues.{name}, or give it `quota` or `cohort`")
            yield NO_EFFECT.at(
                organisation.own_parts_of(name)[-1].locate((KEY,)), message, hint, about=(name,)
            )


CHECKS: list[Callable[[Survey], Iterator[Finding]]] = [
    shared_destinations,
    pools_declared_nowhere,
    patterns_that_match_nothing,
    pools_absent_everywhere,
    queues_that_lost_their_team,
]


def _line_of_server(layers: Layers) -> Location | None:
    destination = destination_of(layers)
    return destination.locate() if destination else None


def _lines_by_pool(mentions: Iterable[Mention], pools: set[str]) -> dict[str, dict[Location | None, None]]:
    """The lines that name each of these pools, in order and without repeats."""
    lines: dict[str, dict[Location | None, None]] = {}
    for mention in mentions:
        if mention.pool in pools:
            lines.setdefault(mention.pool, {})[mention.origin.locate(mention.path)] = None
    return lines


def _also_at(locations: list[Location | None]) -> list[str]:
    """The note that lists the further lines of one finding."""
    if not locations:
        return []
    return [f"it is also named at {listing(map(str, locations), most=_MOST_LISTED)}"]


def _is_whole(survey: Survey) -> bool:
    """Whether every file was read. One that was not may declare any pool, and fails when it is rendered."""
    outlines = survey.outlines
    return outlines.keys() >= spec_files().keys() and all(
        outline.is_complete for outline in outlines.values()
    )


def _quota_lines(layers: Layers) -> Iterator[Mention]:
    """Each quota, budget and loan of an environment."""
    for section in ("queues", "cohorts"):
        for name, entry in map_at(layers.data, section).items():
            for pool in map_at(entry, "quota"):
                yield Mention(pool, layers, (section, name, "quota", pool, KEY))
    yield from pools_in_budgets_and_loans(layers.data, layers)
