"""`apportion set`: edit in memory, build what the edit reaches, and write only if nothing new is wrong."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec import Struct

from apportion.kube.atomic import write_files
from apportion.kube.fields import FieldPath, dig, dotted
from apportion.kube.findings import Finding
from apportion.kube.history import new_or_worse
from apportion.kube.source import Source
from apportion.pipeline import store
from apportion.pipeline.build import build
from apportion.pipeline.fleet_checks import check_fleet
from apportion.pipeline.outlines import Fleet, Survey, read_fleet
from apportion.spec.edit import Edit, assign, key_in
from apportion.spec.edit.keys import split_assignment
from apportion.spec.layers import Layers
from apportion.spec.read_once import read_once
from apportion.spec.repository import Drafts, spec_files
from apportion.spec.workers import with_managers

Fails = Callable[[Iterable[Finding]], bool]


class Amended(Struct):
    """The outcome of `set`. With no `edits`, nothing was written."""

    findings: list[Finding] = []
    edits: list[Edit] = []
    environments: list[str] = []  # the environments whose output is now stale
    skipped: dict[str, list[str]] = {}  # by an entry such as pools.h100, the environments that lack it


@store.locked(writing=True)
@read_once()
def amend(names: Sequence[str], assignments: Sequence[str], fails: Fails) -> Amended:
    """Apply KEY=VALUE assignments to some environments. Raises Misspelled for one that cannot be read."""
    parsed = [split_assignment(assignment) for assignment in assignments]
    specs = spec_files()
    whole_fleet = read_fleet(specs)
    readers = readers_by_file(whole_fleet)
    result = Amended()
    reached = set(names)
    contents: dict[str, bytes] = {}  # the edited files, by path
    drafts: dict[str, Source] = {}  # the same files, for building before they are written
    for words, text in parsed:
        fleet = {name: Layers(specs[name], [], drafts) for name in names}
        for name, (key, value) in _keys_by_environment(fleet, words, text, result.skipped).items():
            layers = fleet[name] if len(fleet) == 1 else Layers(specs[name], [], drafts)
            # With only one environment, its bases count as shared with the environments still to come.
            shared = [file for file in layers.layers if len(specs) == 1 or readers.get(file, {name}) - {name}]
            if edit := assign(layers, shared, key, value, contents):
                result.edits.append(edit)
                result.environments += readers.get(edit.file, [name])
                contents[edit.file] = edit.content
                drafts[edit.file] = Source.decode(edit.file, edit.content)
    result.environments = sorted(with_managers(result.environments, whole_fleet))
    result.findings, is_written = write_unless_worse(contents, reached.union(result.environments), fails)
    return result if is_written else Amended(result.findings)


def write_unless_worse(
    contents: dict[str, bytes], environments: Iterable[str], fails: Fails
) -> tuple[list[Finding], bool]:
    """Write edited files of the spec. Returns the environments' findings, and whether the files were written.

    Only new or worse findings stop the edit, so that a broken spec can be repaired a step at a time.
    """
    names = sorted(environments)
    findings = _judge(names, {file: Source.decode(file, content) for file, content in contents.items()})
    if fails(findings) and fails(new_or_worse(findings, _judge(names, {}))):
        return findings, False
    write_files(contents)
    return findings, True


def readers_by_file(fleet: Fleet) -> dict[str, set[str]]:
    """By file, the environments that are built on it."""
    readers: dict[str, set[str]] = {}
    for name, layers in fleet.items():
        for file in layers.layers:
            readers.setdefault(file, set()).add(name)
    return readers


def _keys_by_environment(
    fleet: Fleet, words: list[str], text: str, skipped: dict[str, list[str]]
) -> dict[str, tuple[FieldPath, Any]]:
    """The key and value to set in each environment.

    One that lacks the queue or pool in question is added to `skipped`, unless all of them lack it.
    """
    keys = {name: key_in(layers, words, text) for name, layers in fleet.items()}
    lacking = {name: entry for name, (key, _) in keys.items() if (entry := _lacking(fleet[name], key))}
    if len(lacking) == len(fleet):
        return keys
    for name, entry in lacking.items():
        skipped.setdefault(dotted(entry), []).append(name)
        del keys[name]
    return keys


def _lacking(layers: Layers, key: FieldPath) -> FieldPath | None:
    """The entry that a key lies in, or the pool that it is about, if this environment has none such."""
    needed = []
    match key:
        case (section, name, "quota" | "budget", pool, *_):
            needed = [(section, name), ("pools", pool)]
        case ("pools" | "queues" | "cohorts" | "devices" | "spreads" as section, name, _, *_):
            needed = [(section, name)]
    return next((entry for entry in needed if dig(layers.data, *entry) is None), None)


def _judge(names: list[str], drafts: Drafts) -> list[Finding]:
    """The findings of some environments, and of the fleet as a whole."""
    specs = spec_files()
    findings = [finding for name in names for finding in build(name, specs[name], drafts).findings]
    return findings + check_fleet(Survey(specs, drafts=drafts))
