"""One cluster's manifests and context, gathered from the text of its files."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from msgspec import Struct, field

from apportion.cluster.context import Context
from apportion.cluster.view import FindWorker
from apportion.kube.documents import read_documents
from apportion.kube.findings import Finding, Location, Origin, Refusal, has_errors
from apportion.kube.kinds import Kind
from apportion.kube.manifest import FileOrigin, Manifest, read_manifests
from apportion.kube.rules import NOT_AN_OBJECT
from apportion.kube.source import MAX_FILE_BYTES, Source
from apportion.pipeline import rules
from apportion.pipeline.files import KUSTOMIZATION, walk
from apportion.render.header import is_generated
from apportion.spec.repository import CRDS, confine
from apportion.spec.shapes import check_versions, conform
from apportion.spec.values import Values

_KUSTOMIZE = "kustomize.config.k8s.io"
Read = Callable[[Source, list[Finding]], list[Manifest]]


class Inputs(Struct):
    """One cluster's manifests and context, with the findings made while reading them."""

    name: str | None = None
    manifests: list[Manifest] = []
    crds: list[Manifest] = []  # pinned in crds/
    context: Context = field(default_factory=lambda: Context(version=1))
    context_origin: Origin | None = None  # None where versions are assumed
    findings: list[Finding] = []
    is_rendered: bool = False  # whether apportion rendered these manifests from one spec
    fills_variables: bool = False  # whether a sync object among the files may replace ${NAME}
    folder: str | None = None  # of its kustomization, chart or first sync objects, from the path given
    is_spare: bool = False  # whether sync objects apply other folders of its repository, and not this one
    built_from: set[str] = set()  # the files that went into any build of the same folders
    passed_over: set[str] = set()  # the files there that were skipped, and may hold manifests
    neighbours: set[tuple[str, str]] = set()  # the kind and name of each object in any of those clusters
    borrowed: set[Kind] = set()  # the kinds that only another of those clusters defines
    screened: int = 0  # the objects that have passed the gate already, and are not among `manifests`
    find_worker: FindWorker | None = None  # gives the MultiKueue worker of a name, if it is at hand


def pinned_crds(findings: list[Finding]) -> list[Manifest]:
    """The CustomResourceDefinitions in crds/."""
    if not os.path.isdir(CRDS):
        return []
    confine(CRDS)
    return [crd for source in read_sources(walk(CRDS), findings) for crd in read_manifests(source, findings)]


def gather(
    name: str | None,
    sources: Iterable[Source],
    context: Source | None,
    crds: list[Manifest],
    read: Read = read_manifests,
    screened: Mapping[str, int] | None = None,
) -> Inputs:
    """Read sources, from wherever they come, as one cluster. `screened` files are only counted."""
    inputs, screened = Inputs(name, crds=crds), screened or {}
    by_file = {source.name: _read_file(source, inputs.findings, read) for source in sources}
    by_file |= {file: [] for file in screened}
    if context:
        _read_context(context, inputs)
        inputs.is_rendered = _is_rendered(context, by_file)
        listing = os.path.join(os.path.dirname(context.name), "manifests", KUSTOMIZATION)
        if by_file.get(listing):
            _keep_listed(listing, by_file, inputs.findings)
    inputs.manifests = [found for file in by_file.values() for found in file if found.group != _KUSTOMIZE]
    inputs.screened = sum(count for file, count in screened.items() if file in by_file)
    return inputs


def _is_rendered(context: Source, files: Iterable[str]) -> bool:
    """Whether the files come from a rendered folder. `--context` can lend its context to other manifests."""
    folder = Path(os.path.abspath(context.name)).parent
    in_folder = (Path(os.path.abspath(file)).is_relative_to(folder) for file in files)
    return is_generated(context.text.encode()) and any(in_folder)


def _read_file(source: Source, findings: list[Finding], read: Read) -> list[Manifest]:
    if not source.name.endswith((KUSTOMIZATION, "kustomization.yml")):
        return read(source, findings)
    problems: list[Finding] = []  # kustomize's own file needs no kind
    manifests = read(source, problems)
    findings += (problem for problem in problems if problem.rule != NOT_AN_OBJECT.name)
    return manifests


def _keep_listed(file: str, by_file: dict[str, list[Manifest]], findings: list[Finding]) -> None:
    """In a rendered environment, the sync tools apply exactly what kustomization.yaml lists."""
    listing, folder = by_file[file][0], file.removesuffix(KUSTOMIZATION)
    resources = listing.data.get("resources")
    if not isinstance(resources, list):
        resources = []
    listed = [f"{folder}{resource}" for resource in resources]
    for index, resource in enumerate(listed):
        if resource not in by_file:
            location = listing.origin.locate(("resources", index))
            findings.append(rules.STALE_OUTPUT.at(location, f"{resource} is missing", "run apportion render"))
    for unlisted in sorted(by_file.keys() - {file, *listed}):
        if unlisted.startswith(folder):
            del by_file[unlisted]
            hint = "move it under environments/ and name it in the spec's `include`"
            findings.append(rules.UNSYNCED_FILE.at(Location(unlisted, 1), "this file is not synced", hint))


def _read_context(source: Source, inputs: Inputs) -> None:
    origin = FileOrigin(source)
    try:
        documents = read_documents(source, inputs.findings, keys_as_typed=True)
        context = conform(documents[0] if documents else {}, Context, origin, inputs.findings)
    except Refusal as refusal:
        inputs.findings += refusal.findings
        return
    problems = [*check_versions(context.versions, origin), *_check_sizes(context, origin)]
    inputs.findings += problems
    if not has_errors(problems):
        inputs.context, inputs.context_origin = context, origin


def _check_sizes(context: Context, origin: Origin) -> Iterator[Finding]:
    values = Values(origin)
    for name, pool in context.pools.items():
        values.resources(("pools", name, "node"), pool.node)
        values.resources(("pools", name, "setAside"), pool.set_aside)
        values.taints(("pools", name, "taints"), pool.taints)
    for name, expectation in context.expect.items():
        values.resources(("expect", name, "requests"), expectation.requests)
    return iter(values.findings)


def _standard_input() -> bytes:
    """One byte more than a file may have, so that too much input is noticed."""
    if not sys.stdin:  # it was closed
        return b""
    return sys.stdin.buffer.read(MAX_FILE_BYTES + 1)


def read_sources(paths: Iterable[str], findings: list[Finding]) -> Iterator[Source]:
    for path in paths:
        try:
            if path == "-":
                yield Source.decode("<stdin>", _standard_input())
            else:
                yield Source.read(path, path)
        except Refusal as refusal:
            findings += refusal.findings
