"""`apportion expire`: take the loans and waivers that are past their `until` out of the specs.

An entry may be spread over layers: a base grants a loan, and one environment extends its date or declines it
with null. So each environment's own `until` decides, and a file keeps what a running entry is built on.
"""

import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from apportion.importer.amend import Fails, readers_by_file, write_unless_worse
from apportion.kube.findings import Finding, Location, Refusal
from apportion.pipeline import rules, store
from apportion.pipeline.outlines import Fleet
from apportion.spec.edit.file import REMOVED, remove_keys, set_key
from apportion.spec.layers import Layers
from apportion.spec.merging import map_at
from apportion.spec.read_once import read_once
from apportion.spec.repository import ENVIRONMENTS, spec_files

SECTIONS = ("loans", "waivers")

Entries = dict[str, Any]  # by file, weakest first: what it has for one loan or waiver


class Removal(Struct):
    """A loan or waiver that has ended in some environments."""

    section: str
    name: str
    until: datetime.date
    environments: list[str]
    files: list[str]


@store.locked(writing=True)
@read_once()
def expire(today: datetime.date, fails: Fails) -> tuple[list[Removal], list[Finding]]:
    """Remove all that has ended, or nothing if that makes a new error. Returns the removals and findings."""
    fleet = _read_whole_fleet()
    removals: list[Removal] = []
    planned: dict[str, dict[str, dict[str, Any]]] = {}  # by file, section and name
    for (section, name), entries in _entries(fleet).items():
        dates = {environment: _until(layered) for environment, layered in entries.items()}
        ended = {environment: until for environment, until in dates.items() if until and until < today}
        if not ended:
            continue
        edits = _edits(entries, list(ended), fleet)
        for file, value in edits.items():
            planned.setdefault(file, {}).setdefault(section, {})[name] = value
        removals.append(Removal(section, name, max(ended.values()), list(ended), sorted(edits)))
    if not removals:
        return [], []
    contents = {file: _edited(file, sections) for file, sections in planned.items()}
    readers = readers_by_file(fleet)
    reached = {environment for file in contents for environment in readers[file]}
    findings, is_written = write_unless_worse(contents, reached, fails)
    return (removals if is_written else []), findings


def _read_whole_fleet() -> Fleet:
    """Raises Refusal if a file cannot be read, since it may extend the date of any entry."""
    fleet = {}
    for name, file in spec_files().items():
        findings: list[Finding] = []
        fleet[name] = Layers(file, findings)
        if not fleet[name].complete and findings:
            raise Refusal(*findings)
    if not fleet:
        hint = "run `apportion init`, or use -C DIR to name the repository's root"
        raise Refusal(rules.NO_INPUT.at(Location(ENVIRONMENTS), "there is no spec to look in", hint))
    return fleet


def _entries(fleet: Fleet) -> dict[tuple[str, str], dict[str, Entries]]:
    """Each loan and waiver by section and name, and then by environment."""
    found: dict[tuple[str, str], dict[str, Entries]] = {}
    for environment, layers in fleet.items():
        for file, layer in layers.layers.items():
            for section in SECTIONS:
                for name, entry in map_at(layer.data, section).items():
                    found.setdefault((section, name), {}).setdefault(environment, {})[file] = entry
    return found


def _until(entries: Entries) -> datetime.date | None:
    """The last day of an entry, once its layers are merged. `render` reports a value that is no date."""
    written = None
    for entry in entries.values():
        written = entry.get("until", written) if isinstance(entry, dict) else None
    try:
        return msgspec.convert(written, datetime.date)
    except msgspec.ValidationError:
        return None


def _is_present(entries: list[Any]) -> bool:
    return bool(entries) and entries[-1] is not None


def _edits(entries: dict[str, Entries], ended: list[str], fleet: Fleet) -> dict[str, Any]:
    """By file, what becomes of one entry: it is REMOVED, or null hides what others still need."""
    running = [name for name, it in entries.items() if name not in ended and _is_present(list(it.values()))]
    kept = {file for name in running for file in entries[name]}
    removed = {file for name in ended for file in entries[name]} - kept
    edits: dict[str, Any] = {}
    for name, layered in entries.items():
        # An environment that declined the entry loses its null, which would remove nothing any more.
        has_declined = name not in running and not removed.isdisjoint(layered)
        if name not in ended and not has_declined:
            continue
        edits |= {file: REMOVED for file in layered if file not in kept}
        if _is_present([entry for file, entry in layered.items() if file in kept]):
            own_file = list(fleet[name].layers)[-1]
            edits[own_file] = None
    return edits


def _edited(file: str, sections: dict[str, dict[str, Any]]) -> bytes:
    """The content of a file after its edits, which are by section and name."""
    content = Path(file).read_bytes()
    for section, values in sections.items():
        for name, value in values.items():
            if value is not REMOVED:
                content = set_key(file, content, (section, name), value)
        if removed := [name for name, value in values.items() if value is REMOVED]:
            content = remove_keys(file, content, section, removed)
    return content
