"""Merging a spec's layers, and composing each queue from its parts.

The parts of a queue are, weakest first: `defaults`, the cohorts' `defaults` from the root down, the team's
file, the entries of its `environments`, and the spec's own `queues.NAME`. The result is a plain queue, so
nothing after this step needs to know about defaults or team files.
"""

import posixpath
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Any

from apportion.kube.fields import FieldPath, Json, dig, dotted
from apportion.kube.findings import Location, Refusal
from apportion.spec import lacking_pools, rules, team_rights
from apportion.spec.defaults import Defaults, Inherited, defaults_in, fill, is_defaults, placeholders
from apportion.spec.lacking_pools import Mention
from apportion.spec.merging import Layer, Merger, deepest, is_amount, map_at
from apportion.spec.repository import Drafts
from apportion.spec.team_files import TeamFile, read_teams
from apportion.spec.team_rights import TeamPools
from apportion.spec.values import KEY


class Organisation:
    """The teams and defaults of one environment. For a spec that has neither, its tables stay empty."""

    def __init__(self, name: str, layers: Iterable[Layer], merger: Merger, drafts: Drafts | None) -> None:
        self.environment, self._layers, self._merger, self._drafts = name, list(layers), merger, drafts
        self.teams: dict[str, TeamFile] = {}  # every team of the folder, even one that is not here
        self.may: frozenset[str] = frozenset()
        self.parts: dict[str, list[Layer]] = {}  # by queue, weakest first
        self.team_pools: dict[str, TeamPools] = {}  # by team
        self.skipped: list[Mention] = []  # the pools that are named, and that this environment lacks
        self._data: Json = {}
        self._pools: Json = {}  # of the merged spec
        self._misnamed_folders: dict[str, Layer] = {}
        self._default_parts: dict[int, Layer] = {}  # those in use, by id

    def merge(self) -> Json:
        """The merged spec."""
        composes = any("teams" in layer.data or defaults_in(layer.data) for layer in self._layers)
        for layer in self._layers:
            self._data = self._merger.merge(self._data, layer, (), _is_composed if composes else None)
        self._pools = map_at(self._data, "pools")
        mentions = lacking_pools.pools_in_budgets_and_loans(self._data, _Merged(self._layers))
        self.skipped += (mention for mention in mentions if mention.pool not in self._pools)
        lacking_pools.skip_in_budgets_and_loans(self._data, self.skipped)
        if composes:
            self._read_teams()
            self._compose_queues()
        return self._data

    def parts_of(self, path: FieldPath) -> list[Layer]:
        """The parts of the queue that a key of the spec belongs to, if it was composed."""
        match path:
            case ("queues", str(name), *_):
                return self.parts.get(name, [])
        return []

    def own_parts_of(self, queue: str) -> list[Layer]:
        """The parts of a composed queue that stand under `queues` in the spec itself."""
        return [part for part in self.parts.get(queue, []) if part.origin.prefix[:1] == ("queues",)]

    def locate(self, path: FieldPath) -> Location | None:
        """The line that sets a key of a composed queue. A key that none sets is at the queue's own home."""
        parts, inner = self.parts_of(path), path[2:]
        if not parts:
            return None
        part = deepest(parts, inner)
        if not part.reach(inner)[0] and (team := self.teams.get(str(path[1]))):
            return team.locate()
        match inner:
            case ("order", int(index)):  # pools may have been skipped
                pool, written = dig(self._data, *path), part.data.get("order")
                if isinstance(written, list):
                    inner = ("order", written.index(pool) if pool in written else index)
        return part.locate(inner)

    def part_with(self, queue: str, key: FieldPath) -> Layer | None:
        """The strongest part of a composed queue that has a key, such as `("quota", "h100", "nominal")`."""
        parts = reversed(self.parts.get(queue, []))
        return next((part for part in parts if part.reach(key)[0] == len(key)), None)

    def _read_teams(self) -> None:
        written, findings = dig(self._data, "teams", "from"), self._merger.findings
        if "teams" not in self._data:
            return
        if not isinstance(written, str) or not written:
            self._merger.complete = False  # typing the spec reports it
            return
        named_at = deepest(self._layers, ("teams", "from")).origin.within("teams", "from")
        may_at = deepest(self._layers, ("teams", "may")).origin.within("teams", "may")
        self.may = team_rights.read_rights(dig(self._data, "teams", "may"), may_at, findings)
        path = posixpath.join(posixpath.dirname(named_at.source.name), written.replace("\\", "/"))
        try:
            folder = team_rights.vet(read_teams(path, named_at, self._drafts), self.may)
        except Refusal as refusal:
            findings += refusal.findings
            self._merger.complete = False
            return
        findings += folder.findings
        self.teams = folder.teams
        self._merger.complete &= folder.complete

    def _compose_queues(self) -> None:
        defaults = Defaults(self._layers, map_at(self._data, "cohorts"), self._merger)
        if not isinstance(self._data.get("queues", {}), dict):
            return
        own_parts, teams = self._own_parts()
        merged, queues = map_at(self._data, "queues"), {}
        for name in {**teams, **merged}:
            if not isinstance(merged.get(name, {}), dict):
                queues[name] = merged[name]  # typing the spec reports it
            elif (
                queue := self._compose(name, defaults, teams.get(name), own_parts.get(name, []))
            ) is not None:
                queues[name] = queue
        self._data["queues"] = queues
        for part in self._default_parts.values():
            self._note_skipped(part)

    def _own_parts(self) -> tuple[dict[str, list[Layer]], dict[str, TeamFile]]:
        """Each layer's entry for each queue, and the teams that no layer has removed."""
        parts: dict[str, list[Layer]] = {}
        teams = dict(self.teams)
        for layer in self._layers:
            entries = layer.data.get("queues", {})
            if not isinstance(entries, dict):
                entries = dict.fromkeys([*parts, *teams])
            for name, entry in entries.items():
                if isinstance(entry, dict):
                    parts.setdefault(name, []).append(layer.within("queues", name))
                    continue
                path = ("queues", name)
                if entry is None and name not in parts and name not in teams:
                    self._merger.empty_key(path, [*parts, *teams], layer.locate(path))
                if name in teams:
                    self._note_overridden(teams.pop(name).locate(), layer.locate(path), path)
                parts.pop(name, None)
        return parts, teams

    def _compose(self, name: str, defaults: Defaults, team: TeamFile | None, own: list[Layer]) -> Json | None:
        """One queue; None if its team says that it is not here."""
        at, team_parts = ("queues", name), []
        if team:
            present = self._team_parts(team, own)
            if present is None:
                return None
            team_parts = [self._cohort_part(team), *present]
        cohort = _last_value([*defaults.of(None).parts, *team_parts, *own], "cohort")
        inherited = defaults.of(cohort if isinstance(cohort, str) else None)
        self._default_parts.update((id(part), part) for part in inherited.parts)
        self.parts[name] = [*inherited.parts, *team_parts, *own]

        queue: Json = fill(inherited.data, name, cohort if isinstance(cohort, str) else "{cohort}")
        for part in filter(attrgetter("data"), team_parts):
            self._note_skipped(part)
            queue = self._merger.merge(queue, part, at, self._is_quota_on_lacking_pool)
        if team:
            team_rights.keep_limits(queue, inherited.data, self.may)
        of_team = queue
        for part in own:
            queue = self._merger.merge(queue, part, at)
        if "workers" in queue:
            _drop_default_quota(queue, [*team_parts, *own])
        if team:
            self._note_overrides(name, team_parts[1:], own)
            pools = list(filter(map_at(queue, "quota").__contains__, map_at(of_team, "quota")))
            self.team_pools[name] = TeamPools(pools, [*inherited.parts, *team_parts])
        if cohort is None:
            self._check_cohort_is_not_needed(name, queue, inherited)
        self._skip_pools(queue, [*team_parts, *own], own)
        return queue

    def _cohort_part(self, team: TeamFile) -> Layer:
        """What a team's folder says. The teams of a misnamed folder share one part, and so one finding."""
        part = Layer(team.body.origin, {"cohort": team.cohort})
        if team.cohort in map_at(self._data, "cohorts"):
            return part
        return self._misnamed_folders.setdefault(team.cohort, part)

    def _team_parts(self, team: TeamFile, own: list[Layer]) -> list[Layer] | None:
        """The parts of a team's file that apply here. The last entry that matches says if it is here."""
        patterns = team.patterns_for(self.environment)
        entries = [team.environments[pattern] for pattern in patterns]
        if not entries or entries[-1] is not None:
            return [team.body, *filter(None, entries)]
        if not own:
            return None
        location = team.locate("environments", patterns[-1])
        self._note_overridden(location, own[-1].locate((KEY,)), ("queues", team.name))
        return []

    def _skip_pools(self, queue: Json, above_defaults: list[Layer], own: list[Layer]) -> None:
        def is_own(*path: str) -> bool:
            return any(dig(part.data, *path) is not None for part in own)

        lacking_pools.skip_in_queue(queue, self._pools, is_own)
        if isinstance(queue.get("order"), list) and _last_value(above_defaults, "order") is None:
            # A default order cannot know on which pools each queue has quota.
            queue["order"] = [pool for pool in queue["order"] if str(pool) in map_at(queue, "quota")]

    def _note_skipped(self, part: Layer) -> None:
        self.skipped += lacking_pools.lacking_in_queue(part.data, self._pools, part)

    def _is_quota_on_lacking_pool(self, path: FieldPath) -> bool:
        match path:
            case (_, _, "quota", pool, *_):
                return pool not in self._pools
        return False

    def _check_cohort_is_not_needed(self, name: str, queue: Json, inherited: Inherited) -> None:
        for path, word in placeholders(inherited.data):
            if word == "cohort" and "{cohort}" in str(dig(queue, *path)):
                message = f"queue {name} has no cohort to fill in for {{cohort}}"
                hint = f"give it a `cohort`, or remove this default with `{path[0]}: null` in the queue"
                self._merger.findings.append(rules.BAD_VALUE.at(inherited.locate(path), message, hint))
                del queue[str(path[0])]

    def _note_overrides(self, name: str, team_parts: list[Layer], own: list[Layer]) -> None:
        """A note at each line of a team file that would hold here, but for the spec's own entry."""
        if not own:
            return
        in_force = {path: part for part in team_parts for path in _value_paths(part.data, ("queues", name))}
        for path, part in in_force.items():
            for own_part in reversed(own):
                depth, value = own_part.reach(path[2:])
                if depth == len(path) - 2 or not isinstance(value, dict):
                    self._note_overridden(part.locate(path[2:]), own_part.locate(path[2:]), path[: depth + 2])
                    break

    def _note_overridden(self, location: Location, by: Location, key: FieldPath) -> None:
        message = f"this has no effect in {self.environment}, where {by} sets {dotted(key)}"
        hint = f"to let the team file decide, remove {dotted(key)} there"
        self._merger.findings.append(rules.TEAM_OVERRIDDEN.at(location, message, hint, about=[dotted(key)]))


class _Merged:
    """The origin of the layers together."""

    def __init__(self, layers: list[Layer]) -> None:
        self.layers = layers

    def locate(self, path: FieldPath) -> Location:
        return deepest(self.layers, path).locate(path)


def _is_composed(path: FieldPath) -> bool:
    """Whether a null is judged when the queues are composed, as it may remove what a default gives."""
    if path[0] == "queues":
        return True
    return is_defaults(path[:-1])


def _drop_default_quota(queue: Json, above_defaults: list[Layer]) -> None:
    """The quota of a queue with `workers` is the sum of theirs, so it takes none from `defaults`."""
    for key in ("quota", "order"):
        if _last_value(above_defaults, key) is None:
            queue.pop(key, None)


def _last_value(parts: list[Layer], key: str) -> Any:
    return next((part.data[key] for part in reversed(parts) if key in part.data), None)


def _value_paths(data: Json, at: FieldPath) -> Iterator[FieldPath]:
    """The keys that hold a value which is replaced as a whole."""
    for key, value in data.items():
        if isinstance(value, dict) and not is_amount((*at, key)):
            yield from _value_paths(value, (*at, key))
        else:
            yield (*at, key)
