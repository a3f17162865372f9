"""`validate --only server` on every core, for a cluster of very many files.

With no checks to run, nothing needs an object once the gate has accepted it. So workers read and judge the
files, and name those that pass. Only the others are then read in the usual way, which reports their faults.
"""

import os
from collections.abc import Sequence
from functools import partial

from msgspec import Struct

from apportion.gate.admission import Gate
from apportion.gate.crds import defined_by
from apportion.kube import kinds
from apportion.kube.findings import Finding
from apportion.kube.manifest import of_kind, read_manifests
from apportion.pipeline import workers
from apportion.pipeline.files import KUSTOMIZATION, Files
from apportion.pipeline.folders import helm, kustomization, plain
from apportion.pipeline.folders.delivery import is_syncer
from apportion.pipeline.inputs import gather, pinned_crds, read_sources
from apportion.pipeline.reading import sort_files


class _Batch(Struct):
    """What a worker found in some files."""

    passed: dict[str, int] = {}  # by file, the number of its objects
    judged_kinds: set[tuple[str, str]] = set()
    defined_kinds: set[tuple[str, str]] = set()  # by the CRDs among the files
    has_syncers: bool = False


def screen(files: Files) -> dict[str, int]:
    """The files that have no findings, each with its number of objects.

    There are none where one file may change how another is judged: by building it, or by defining its kind.
    """
    context = next(read_sources([files.context], []), None) if files.context else None
    _, may_be_built = sort_files(files, context)
    names = {os.path.basename(file) for file in files.paths} if may_be_built else set()
    named = files.paths - files.found_in.keys()
    can_be_read_twice = "-" not in named and all(map(os.path.isfile, named))
    if not can_be_read_twice or not names.isdisjoint([*kustomization.FILE_NAMES, helm.CHART]):
        return {}
    gate = Gate(gather(None, [], context, []).context.versions, pinned_crds([]))
    paths = [file for file in files.paths if not file.endswith(f"/{KUSTOMIZATION}")]  # it is needed whole
    batches = workers.each(partial(_screen_batch, gate), workers.batches(paths), "batches of files")
    defined = {kind for batch in batches for kind in batch.defined_kinds}
    if any(batch.judged_kinds & defined or (may_be_built and batch.has_syncers) for batch in batches):
        return {}
    return {file: count for batch in batches for file, count in batch.passed.items()}


def _screen_batch(gate: Gate, files: Sequence[str]) -> _Batch:
    batch = _Batch()
    for source in read_sources(files, []):
        faults: list[Finding] = []
        manifests = read_manifests(source, faults)
        crds = of_kind(manifests, kinds.CRD)
        batch.defined_kinds.update(defined_by(crd.data) for crd in crds)
        batch.has_syncers |= any(map(is_syncer, manifests))
        if faults or crds or os.path.islink(source.name) or not plain.is_manifest(source, manifests, faults):
            continue
        if not any(gate.admit(manifest).findings for manifest in manifests):
            batch.passed[source.name] = len(manifests)
            batch.judged_kinds.update(manifest.type for manifest in manifests)
    return batch
