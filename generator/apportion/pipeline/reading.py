"""Reading the files that `files.py` found. A folder may turn out to hold several clusters."""

import os
from collections.abc import Sequence
from functools import cache, partial

from msgspec import structs

from apportion import systems
from apportion.gate.catalog import Catalog
from apportion.gate.crds import defined_by
from apportion.kube import kinds
from apportion.kube.findings import Finding, Location, Refusal
from apportion.kube.manifest import Manifest, of_kind
from apportion.kube.source import Source
from apportion.kube.words import listing
from apportion.pipeline import rules
from apportion.pipeline.files import Files, find_clusters
from apportion.pipeline.inputs import Inputs, gather, pinned_crds, read_sources
from apportion.pipeline.skipping import EXCLUDED, skipped
from apportion.render.header import is_generated


def read_paths(
    paths: Sequence[str],
    context: str | None = None,
    exclude: Sequence[str] = (),
    schema_locations: Sequence[str] = (),
) -> Inputs:
    """Read files, folders and `-` (standard input) as one cluster."""
    first, *others = find_clusters(paths, context, exclude, schema_locations)
    if others:
        message = f"{first.context} and {others[0].context} describe different clusters"
        raise Refusal(
            rules.NO_INPUT.at(Location(others[0].context or ""), message, "name one of their folders")
        )
    return read_one_cluster(first)


def read_clusters(files: Files) -> list[Inputs]:
    """One cluster for each top kustomization and chart, and one for the plain files. There is at least one.

    A file that was named on the command line is read as it stands, and joins each of them.
    """
    findings: list[Finding] = []
    context = next(read_sources([files.context], findings), None) if files.context else None
    as_they_stand, by_folder = sort_files(files, context)
    sources = read_sources(as_they_stand, findings)
    common = gather(files.name, sources, context, pinned_crds(findings), screened=files.screened)
    common.findings[:0] = findings
    clusters = _with_folders(common, by_folder, files.exclude) if by_folder else [common]
    if not common.is_rendered and _may_fill_variables(clusters):
        for cluster in clusters:
            cluster.fills_variables = True
    for cluster in clusters:
        _look_for_workers(cluster, files)
    if files.excluded:
        clusters[0].findings.append(skipped(files.excluded, EXCLUDED))
    if files.schema_locations:
        _add_schemas(clusters, files.schema_locations)
    return clusters


def _look_for_workers(cluster: Inputs, files: Files) -> None:
    """Let a MultiKueue manager that has a folder of its own find its workers in the folders beside it."""
    if not of_kind(cluster.manifests, kinds.MULTIKUEUE_CLUSTER):
        return
    from apportion.pipeline.worker_clusters import worker_beside

    walked = set(files.found_in.values())
    if files.name and files.context:
        cluster.find_worker = partial(worker_beside, os.path.dirname(files.context))
    elif len(walked) == 1:
        cluster.find_worker = partial(worker_beside, os.path.join(walked.pop(), cluster.folder or ""))


def read_one_cluster(files: Files) -> Inputs:
    """All that the files hold, as one cluster. Raises Refusal if they hold alternatives, such as overlays."""
    first, *others = clusters = read_clusters(files)
    if not others:
        return first
    from apportion.pipeline.folders.together import defined_twice

    shared = {id(manifest) for manifest in first.manifests}
    own = [[one for one in other.manifests if id(one) not in shared] for other in others]
    if again := defined_twice([first.manifests, *own]):
        names = listing((cluster.name or "the plain files" for cluster in clusters), most=5)
        message = f"these are several clusters, of which two have {again.ref}: {names}"
        raise Refusal(rules.NO_INPUT.at(again.origin.locate(()), message, "name the folder of one"))
    manifests = [manifest for part in (first.manifests, *own) for manifest in part]
    findings = list(dict.fromkeys(finding for cluster in clusters for finding in cluster.findings))
    return structs.replace(
        first, name=files.name, manifests=manifests, findings=findings, neighbours=set(), borrowed=set()
    )


def sort_files(files: Files, context: Source | None) -> tuple[list[str], dict[str, list[str]]]:
    """The files that were named or that apportion rendered, and the others by the folder that was walked."""
    rendered = None
    if context and is_generated(context.text.encode()):
        rendered = os.path.join(os.path.dirname(os.path.abspath(context.name)), "")
    as_they_stand: list[str] = []
    by_folder: dict[str, list[str]] = {}
    is_rendered = cache(lambda folder: rendered and f"{os.path.abspath(folder)}/".startswith(rendered))
    for file in files.paths:
        if file in files.screened:
            continue
        folder = files.found_in.get(file)
        if folder is None or is_rendered(file[: file.rfind("/") + 1]):
            as_they_stand.append(file)
        else:
            by_folder.setdefault(folder, []).append(file)
    return as_they_stand, by_folder


def _with_folders(common: Inputs, by_folder: dict[str, list[str]], exclude: Sequence[str]) -> list[Inputs]:
    from apportion.pipeline.folders.clusters import Found
    from apportion.pipeline.folders.together import read_folders

    folders = read_folders(by_folder, common.context.versions.kubernetes, exclude)
    found = folders.clusters
    has_plain_files = any(cluster.name is None for cluster in found)
    if not found or (common.is_rendered and not has_plain_files):
        found.append(Found(None))
    everything = [manifest for cluster in found for manifest in cluster.manifests]
    shared = _shared_crds(everything, common) if len(found) > 1 else []
    crds = shared + common.crds
    neighbours = {(manifest.kind, manifest.name) for manifest in everything} if len(found) > 1 else set()
    clusters = []
    for cluster in found:
        inputs = structs.replace(common, crds=crds, neighbours=neighbours, built_from=folders.built_from)
        inputs.folder, inputs.findings = cluster.name, common.findings + cluster.findings
        inputs.is_spare = cluster.is_spare
        if len(found) > 1 and cluster.name:
            inputs.name = f"{common.name}:{cluster.name}" if common.name else cluster.name
        if common.is_rendered and cluster.name:  # a build stands beside rendered output, and may contain it
            inputs.manifests, inputs.is_rendered = cluster.manifests, False
        else:
            inputs.manifests = cluster.manifests + common.manifests
        own = {defined_by(crd.data) for crd in of_kind(inputs.manifests, kinds.CRD)}
        inputs.borrowed = {defined_by(crd.data) for crd in shared} - own
        clusters.append(inputs)
    clusters[0].findings += folders.notes
    clusters[0].passed_over = folders.passed_over
    return clusters


def _may_fill_variables(clusters: list[Inputs]) -> bool:
    """Whether any sync object belongs to a tool that replaces ${NAME} in what it applies."""
    present = {manifest.type for cluster in clusters for manifest in cluster.manifests}
    tools = ((kind, systems.part(systems.of_group(kind[0]), "delivery")) for kind in present)
    return any(tool and tool.FILLS_VARIABLES and kind in tool.SYNCER_KINDS for kind, tool in tools)


def _shared_crds(manifests: list[Manifest], common: Inputs) -> list[Manifest]:
    """The CRDs that define a kind for the other clusters too. Those keep a built-in or pinned definition."""
    catalog = Catalog(common.context.versions, common.crds)
    return [crd for crd in of_kind(manifests, kinds.CRD) if catalog.find(defined_by(crd.data)) is None]


def _add_schemas(clusters: list[Inputs], locations: Sequence[str]) -> None:
    from apportion.gate.schema_location import definitions_at

    first = clusters[0]
    manifests = [manifest for cluster in clusters for manifest in cluster.manifests]
    known = [*first.crds, *of_kind(manifests, kinds.CRD)]
    found = definitions_at(locations, manifests, first.context.versions, known)
    for cluster in clusters:
        cluster.crds = found + cluster.crds
