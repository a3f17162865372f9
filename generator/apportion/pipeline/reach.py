"""Which environments a change can reach, so that `--base` may skip the others.

An environment is skipped only if it must fare as it did at the base: no file that it reads has changed,
nor has one of its MultiKueue workers, and none of its dates has passed. Whatever is in doubt is checked.
"""

import datetime
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

from msgspec import Struct

from apportion.kube import kinds
from apportion.kube.documents import read_documents
from apportion.kube.fields import dig
from apportion.kube.findings import Refusal, has_errors
from apportion.kube.source import Source
from apportion.pipeline.change import Change, with_folders
from apportion.pipeline.files import CONTEXT
from apportion.pipeline.team_edits import TeamEdits
from apportion.render.header import is_generated
from apportion.spec.layers import Layers
from apportion.spec.merging import map_at
from apportion.spec.repository import CRDS, ENVIRONMENTS, OUT, TEMPLATES, confine, files_below
from apportion.spec.workers import named_workers

_DATED = ("loans", "waivers")  # the sections of a spec or a context whose entries have an `until`
_WORKER_FILE = f"{kinds.MULTIKUEUE_CLUSTER.name.lower()}-"  # how the name of such an object's file starts


class Reach(Struct):
    """The environments that must be checked, and those that need not be."""

    names: list[str]
    skipped: list[str] = []
    doubt: str = ""  # why none was skipped, if a changed file may bear on all of them


class Dependencies(Struct):
    """All that the findings of one environment depend on, besides apportion itself."""

    paths: list[str]  # files and folders
    workers: Collection[str] = ()
    teams: Collection[str] = ()  # folders of team files, which it reads only in part
    is_settled: bool = True  # false if a date has passed, or if the paths may not be all


def in_specs(
    change: Change, names: Sequence[str], specs: Mapping[str, str], fleet: Mapping[str, Layers]
) -> Reach:
    """The reach of a change for `render --check`. `fleet` has the layers of each spec that can be read."""
    real_paths = cache(_real_paths)
    dependencies = {}
    for name, file in specs.items():
        own = Dependencies([file, f"{OUT}/{name}"], is_settled=False)
        if name in fleet:
            own = _of_spec(fleet[name], own.paths, real_paths)
        dependencies[name] = own
    return _reach(change, names, dependencies, unread=[OUT])


def in_output(change: Change, names: Sequence[str], rendered: Sequence[str]) -> Reach:
    """The reach of a change for `validate`, which reads the `rendered` environments of out/, and no spec."""
    pins = _real_paths(CRDS)
    dependencies = {name: _of_output(name, pins) for name in rendered}
    return _reach(change, names, dependencies, unread=[OUT, ENVIRONMENTS, TEMPLATES])


def _reach(
    change: Change, names: Sequence[str], dependencies: Mapping[str, Dependencies], unread: Sequence[str]
) -> Reach:
    """`unread` are the folders whose files matter only to the environments that depend on them."""
    known = {*unread, *(path for own in dependencies.values() for path in (*own.paths, *own.teams))} - {"."}
    if doubt := next(_doubts(change, known), None):
        return Reach(list(names), doubt=doubt)
    touches = cache(change.touches)
    team_edits = cache(partial(TeamEdits, change))
    reached = {
        name
        for name, own in dependencies.items()
        if not own.is_settled
        or any(map(touches, own.paths))
        or any(team_edits(folder).reach(name) for folder in own.teams)
    }
    while managers := {
        name
        for name, own in dependencies.items()
        if name not in reached
        and any(worker in reached or worker not in dependencies for worker in own.workers)
    }:
        reached |= managers
    skipped = dependencies.keys() - reached
    return Reach([name for name in names if name not in skipped], sorted(skipped.intersection(names)))


def _doubts(change: Change, known: set[str]) -> Iterator[str]:
    """The changes whose reach cannot be told.

    A file that no environment reads may be one that was read at the base, or may pin apportion's version,
    as a workflow does. A link decides which file a path leads to.
    """
    for path in sorted(change.paths):
        if os.path.islink(path) and (path in change.tracked or path.startswith(f"{ENVIRONMENTS}/")):
            yield f"the link {path} changed"
        elif path in change.tracked and not path.endswith(".md") and known.isdisjoint(with_folders([path])):
            yield f"{path} changed, which may bear on any"


def _of_spec(layers: Layers, own: list[str], real_paths: Callable[[str], list[str]]) -> Dependencies:
    teams = {team.file.rsplit("/", 2)[0] for team in layers.organisation.teams.values()}  # FOLDER/COHORT/NAME
    includes = [include.path for include in layers.includes]
    linked = [real for path in (TEMPLATES, CRDS, *includes) for real in real_paths(path)]
    is_known = (
        layers.complete
        and not has_errors(layers.findings)
        and all(map(os.path.exists, includes))
        and bool(teams or "teams" not in layers.data)
    )
    workers = [worker.environment for worker in named_workers(layers)]
    paths = [*own, *layers.layers, *linked]
    return Dependencies(paths, workers, teams, is_known and not _has_passed_date(layers.data))


def _real_paths(path: str) -> list[str]:
    """A file or folder, and where the links in it lead."""
    try:
        return [path, confine(path), *map(confine, files_below(path))]
    except (Refusal, OSError):
        return ["."]  # the root, which any change touches


def _of_output(name: str, pins: list[str]) -> Dependencies:
    folder = f"{OUT}/{name}"
    paths = [folder, *pins]
    try:
        entries = list(_entries_below(folder))
        if os.path.islink(folder) or any(entry.is_symlink() for entry in entries):
            return Dependencies(paths, is_settled=False)
        context = Source.read(f"{folder}/{CONTEXT}", f"{folder}/{CONTEXT}")
        dated = read_documents(context, [], keys_as_typed=True) if "until" in context.text else []
    except (Refusal, OSError):
        return Dependencies(paths, is_settled=False)
    files = [entry.name for entry in entries if entry.name.startswith(_WORKER_FILE)]
    workers = [file.removeprefix(_WORKER_FILE).removesuffix(".yaml") for file in files]
    is_rendered = is_generated(context.text.encode())
    return Dependencies(paths, workers, is_settled=is_rendered and not any(map(_has_passed_date, dated)))


def _entries_below(folder: str) -> Iterator[os.DirEntry[str]]:
    for entry in os.scandir(folder):
        yield entry
        if entry.is_dir(follow_symlinks=False):
            yield from _entries_below(entry.path)


def _has_passed_date(data: Any) -> bool:
    """Whether a loan or a waiver of a spec or a context has ended, which takes no change to any file."""
    dates = [dig(entry, "until") for section in _DATED for entry in map_at(data, section).values()]
    try:
        return any(datetime.date.fromisoformat(str(date)) < datetime.date.today() for date in dates if date)
    except ValueError:
        return True
