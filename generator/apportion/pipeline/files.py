"""Finding files, and sorting them into clusters by their contexts. Paths are from the repository's root."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from apportion.kube.documents import read_documents
from apportion.kube.findings import Refusal
from apportion.kube.manifest import is_object
from apportion.kube.source import Source
from apportion.pipeline.skipping import is_excluded
from apportion.spec.repository import OUT, confine

CONTEXT = "context.yaml"
KUSTOMIZATION = "kustomization.yaml"
SUFFIXES = (".yaml", ".yml", ".json")


class Files(Struct):
    """The files of one cluster, not yet read."""

    name: str | None
    paths: list[str]
    context: str | None = None
    found_in: dict[str, str] = {}  # for each file that was not named itself, the folder that was
    exclude: Sequence[str] = ()  # the patterns of --exclude
    excluded: list[str] = []
    schema_locations: Sequence[str] = ()
    screened: dict[str, int] = {}  # the files that need no reading, each with its number of objects


def rendered_environments() -> list[str]:
    """The environments in out/."""
    parts = (path for part in (CONTEXT, "manifests") for path in Path(OUT).glob(f"*/{part}"))
    return sorted({path.parent.name for path in parts if path.parent.name[0] != "."})


def find_clusters(
    paths: Sequence[str],
    context: str | None = None,
    exclude: Sequence[str] = (),
    schema_locations: Sequence[str] = (),
) -> list[Files]:
    """Sort files into clusters: one for each folder with a context.yaml, which all other files join."""
    named = [os.path.normpath(path) for path in paths]
    found, as_named = {file: path for path in named for file in walk(path)}, set(named)
    found_in = {file: folder for file, folder in found.items() if file not in as_named}
    excluded = [file for file, folder in found_in.items() if is_excluded(file, folder, exclude)]
    for file in excluded:
        del found[file]
    contexts = _context_files(paths, found)
    clusters = {
        os.path.dirname(file): Files(Path(file).resolve().parent.name, [], context or file)
        for file in contexts
    }
    clusters = clusters or {"": Files(None, [], context)}
    for cluster in clusters.values():
        cluster.found_in, cluster.exclude, cluster.excluded = found_in, exclude, excluded
        cluster.schema_locations = schema_locations
    for file in {*contexts, os.path.normpath(context or "")} & found.keys():
        del found[file]
    if len(clusters) == 1:
        next(iter(clusters.values())).paths = list(found)
        return list(clusters.values())
    for file in found:
        for cluster in _clusters_of(file, clusters):
            cluster.paths.append(file)
    return list(clusters.values())


def _clusters_of(file: str, by_folder: dict[str, Files]) -> Iterable[Files]:
    """The cluster of the nearest folder above a file. A file outside all of them joins every cluster."""
    folder = os.path.dirname(file)
    while folder not in by_folder:
        parent = os.path.dirname(folder)
        if parent == folder:
            return by_folder.values()
        folder = parent
    return [by_folder[folder]]


def _context_files(paths: Sequence[str], files: Iterable[str]) -> list[str]:
    """Each context.yaml among the files, or beside a manifests/ folder that is one of the paths."""
    candidates = [file for file in files if file.rpartition("/")[2] == CONTEXT]
    for path in paths:
        if os.path.abspath(path).endswith("/manifests"):
            candidates.append(os.path.normpath(f"{path}/../{CONTEXT}"))
    return sorted(set(filter(_is_context, candidates)))


def walk(path: str) -> Iterator[str]:
    """A file itself, or the YAML and JSON files below a folder, sorted."""
    _confine_output(path)
    if os.path.isdir(path):
        yield from _files_below(path)
    else:
        yield path


def _confine_output(path: str) -> None:
    """What is in out/ may come from a pull request, so no link there may lead out of the repository."""
    if Path(os.path.abspath(path)).is_relative_to(os.path.abspath(OUT)):
        confine(path)


def _files_below(path: str) -> Iterator[str]:
    for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
        file = entry.path.removeprefix("./")
        if entry.is_dir(follow_symlinks=False):
            if entry.name not in (".git", ".staging"):
                yield from _files_below(file)
        elif _may_be_read(entry.name) and (entry.is_file() or entry.is_symlink()):
            if entry.is_symlink() and not Path(file).resolve().is_relative_to(Path(path).resolve()):
                confine(file)
            yield file


def _may_be_read(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) or name == "Kustomization"


def _is_context(file: str) -> bool:
    """Whether a file named context.yaml is a context, and not a manifest that has that name."""
    _confine_output(file)
    if not os.path.isfile(file):
        return False
    source = Source.read(file, file)
    try:
        return not any(map(is_object, read_documents(source, [])))
    except Refusal:  # which is reported when the context is read
        return True
