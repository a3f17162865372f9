"""`apportion render`: build several environments, and write to out/ only if every one of them passes."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from msgspec import Struct

from apportion.kube.findings import Finding, Location, Refusal, has_errors
from apportion.kube.words import plural
from apportion.pipeline import rules, store, workers
from apportion.pipeline.ahead import GateAhead
from apportion.pipeline.build import build
from apportion.pipeline.change import Change
from apportion.pipeline.examine import in_environment
from apportion.pipeline.fleet_checks import check_fleet
from apportion.pipeline.outlines import Fleet, Outline, Survey, read_fleet
from apportion.pipeline.reach import Reach, in_specs
from apportion.pipeline.store import Plan
from apportion.spec.read_once import read_once
from apportion.spec.repository import ENVIRONMENTS, OUT, same_but_for_case, spec_files
from apportion.spec.rules import CONFLICT
from apportion.spec.workers import with_managers

_MOST_STALE_FILES = 10


class Outcome(Struct):
    """The findings of a render, and how many environments and files it touched."""

    findings: list[Finding]
    environments: int
    written: int = 0
    removed: int = 0
    reach: Reach | None = None  # of the change, if one was given


def known_environments() -> set[str]:
    """The environments that have a spec, or a folder in out/."""
    return {*spec_files(), *store.folders()}


def render(
    names: Sequence[str],
    *,
    check: bool,
    prune: bool,
    strict: bool,
    change: Change | None = None,
    ahead: GateAhead | None = None,
) -> Outcome:
    """Bring out/ up to date for these environments and their managers, or with `check` say what is stale.

    With a `change`, only the environments that it can reach are built. The fleet's own checks always run.
    `ahead` is used if that leaves one environment to build.
    """
    if obstacles := store.obstacles():
        raise Refusal(*obstacles)
    staging = contextlib.nullcontext() if check else store.staging()
    with store.locked(writing=not check), staging:
        specs = spec_files()
        _refuse_other_case(specs)
        with read_once():
            # To choose among the environments takes all their specs. Otherwise each worker reads its own.
            fleet = read_fleet(specs) if change or specs.keys() - names else {}
            wanted = [name for name in with_managers(names, fleet) if name in specs]
            reach = in_specs(change, wanted, specs, fleet) if change else None
            chosen = reach.names if reach else wanted
            prepare = partial(_prepare, specs, fleet, ahead if len(chosen) == 1 else None, writing=not check)
            prepared = workers.each(prepare, chosen)
            plans = [plan for plan, _ in prepared]
            outlines = {name: Outline.of(layers) for name, layers in fleet.items()}
            outlines |= {plan.name: outline for plan, outline in prepared if outline}
            fleet_findings = check_fleet(Survey(specs, outlines))
        orphans = [plan for name in names if name not in specs and (plan := store.plan(name, {})).remove]
        if not wanted and not orphans:
            hint = "run `apportion init`, or use -C DIR to name the repository's root"
            raise Refusal(
                rules.NO_INPUT.at(Location(ENVIRONMENTS), "there is no environment to render", hint)
            )
        findings = [finding for plan in plans for finding in plan.findings]
        findings += fleet_findings
        if prune:
            plans += orphans
        else:
            findings += (finding for orphan in orphans for finding in _orphaned(orphan))
        if check:
            findings += _stale_output(plans)
        has_warnings = any(finding.severity == "warning" for finding in findings)
        if check or has_errors(findings) or (strict and has_warnings):
            return Outcome(findings, len(chosen), reach=reach)
        store.commit(plans)
    written = sum(len(plan.create) + len(plan.replace) for plan in plans)
    return Outcome(findings, len(chosen), written, sum(len(plan.remove) for plan in plans))


def _stale_output(plans: list[Plan]) -> Iterator[Finding]:
    for plan in plans:
        yield from in_environment(plan.name, list(_stale(plan)))
    if os.path.lexists(store.STAGING):
        yield rules.STALE_OUTPUT.at(
            Location(store.STAGING), "a render was interrupted", "run apportion render"
        )


def _refuse_other_case(specs: dict[str, str]) -> None:
    """Where case is ignored, as on macOS, out/Prod is also out/prod, and pruning it would empty both."""
    for folder in store.folders():
        if folder not in specs and (name := same_but_for_case(folder, specs)):
            message = f"{OUT}/{folder} and the environment {name} differ only in case"
            hint = f"rename the output too: git mv {OUT}/{folder} {OUT}/{name}"
            raise Refusal(CONFLICT.at(Location(f"{OUT}/{folder}"), message, hint))


def _prepare(
    specs: Mapping[str, str], fleet: Fleet, ahead: GateAhead | None, name: str, *, writing: bool
) -> tuple[Plan, Outline | None]:
    """Build one environment, and stage its changed files. It has no outline if its spec cannot be read."""
    layers = fleet.get(name) or read_fleet({name: specs[name]}).get(name)
    outline = Outline.of(layers) if layers else None
    built = build(name, layers or specs[name], ahead=ahead)
    if not built.files:
        return Plan(name, findings=built.findings), outline
    plan = store.plan(name, built.files)
    if writing and not plan.findings:
        store.stage(plan, built.files)
    plan.findings = built.findings + in_environment(plan.name, plan.findings)
    return plan, outline


def _orphaned(plan: Plan) -> list[Finding]:
    message = f"there is no spec {ENVIRONMENTS}/{plan.name}.yaml for this output"
    hint = "restore the spec, or delete the output with `apportion render --prune`"
    return in_environment(plan.name, [rules.ORPHANED_OUTPUT.at(Location(plan.folder), message, hint)])


def _stale(plan: Plan) -> Iterator[Finding]:
    hint = "run apportion render and commit the result"
    stale = [
        *((path, line, "this file is not what the spec renders to") for path, line in plan.replace.items()),
        *((path, None, "this file is missing") for path in plan.create),
        *((path, 1, "the spec no longer renders this file") for path in plan.remove),
    ]
    for path, line, message in stale[:_MOST_STALE_FILES]:
        yield rules.STALE_OUTPUT.at(Location(f"{plan.folder}/{path}", line), message, hint)
    if more := stale[_MOST_STALE_FILES:]:
        yield rules.STALE_OUTPUT.at(
            Location(plan.folder), f"{plural(len(more), 'more file')} out of date", hint
        )
