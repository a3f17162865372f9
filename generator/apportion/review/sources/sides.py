"""Where the two sides of a review come from: Git and the work tree, for an environment of out/."""

import os
from collections.abc import Iterator

from msgspec import Struct

from apportion.kube.findings import Finding, Location, Refusal
from apportion.kube.manifest import Manifest, read_manifests
from apportion.kube.source import Source
from apportion.pipeline import inputs
from apportion.pipeline.examine import in_environment
from apportion.pipeline.files import CONTEXT, SUFFIXES, walk
from apportion.pipeline.inputs import Inputs
from apportion.review import rules
from apportion.review.changes.spec_files import with_spec_files
from apportion.review.judge import review
from apportion.review.result import Options, Review
from apportion.review.sources import git, unread
from apportion.spec.repository import CRDS, ENVIRONMENTS, OUT

Sources = dict[str, Source]


class AgainstBase(Struct):
    """An environment of out/. A file that Git calls unchanged is read once, for both sides."""

    name: str
    base: git.Base
    changed: set[str]
    options: Options

    def review(self) -> Review:
        name = self.name
        try:
            result = review(*self._read(), self.options)
        except Refusal as refusal:
            return Review(name, in_environment(name, refusal.findings))
        if not any(finding.rule == rules.ENVIRONMENT_REMOVED.name for finding in result.findings):
            result.findings += in_environment(name, list(self._not_compared(result.findings)))
        return with_spec_files(result, self.changed)

    def _not_compared(self, reported: list[Finding]) -> Iterator[Finding]:
        """What changes in the environment beyond its objects, or has no old state to be compared with."""
        folder, spec = f"{OUT}/{self.name}", f"{ENVIRONMENTS}/{self.name}.yaml"
        blobs = git.read_folder(self.base, folder, self.changed.__contains__)
        if blobs:
            old = {file: blob for file, blob in blobs.items() if blob is not None}
            present = (file for file in sorted(self.changed) if file.startswith(f"{folder}/"))
            new = {file: content for path in present for file, content in unread.contents(path).items()}
            yield from unread.unread_changes(old, new, reported)
        elif spec in git.read_folder(self.base, ENVIRONMENTS, lambda _: False):
            message = f"the base has {spec} and no {folder}/, so every object looks new"
            hint = "if the cluster already runs, compare with a dump of it: apportion diff OLD NEW"
            yield rules.UNREADABLE_BASE.at(Location(folder), message, hint)

    def _read(self) -> tuple[Inputs, Inputs]:
        name = self.name
        old_faults: list[Finding] = []
        new_faults: list[Finding] = []
        old, new = self._folder(f"{OUT}/{name}", old_faults, new_faults)
        context = f"{OUT}/{name}/{CONTEXT}"
        if context not in old and context not in new and not new_faults:
            return Inputs(name), Inputs(name)
        old_crds, new_crds = self._folder(CRDS, old_faults, new_faults)
        read = _Reader()

        def side(sources: Sources, pinned: Sources, faults: list[Finding]) -> Inputs:
            crds = [crd for source in pinned.values() for crd in read(source, faults)]
            manifests = (source for file, source in sources.items() if file != context)
            found = inputs.gather(name, manifests, sources.get(context), crds, read)
            found.findings += faults
            return found

        return side(old, old_crds, old_faults), side(new, new_crds, new_faults)

    def _folder(
        self, folder: str, old_faults: list[Finding], new_faults: list[Finding]
    ) -> tuple[Sources, Sources]:
        files = walk(folder) if os.path.isdir(folder) else ()
        new = {source.name: source for source in inputs.read_sources(files, new_faults)}
        if not any(file.startswith(f"{folder}/") for file in self.changed):
            return new, new
        old = {}
        blobs = git.read_folder(self.base, folder, lambda file: file in self.changed or file not in new)
        for file in sorted(blobs, key=lambda file: file.split("/")):
            blob = blobs[file]
            if file.lower().endswith(SUFFIXES):
                try:
                    old[file] = new[file] if blob is None else Source.decode(file, blob)
                except Refusal as refusal:
                    old_faults += refusal.findings
        return old, new


class _Reader:
    """`read_manifests`, which parses a source only once."""

    def __init__(self) -> None:
        self._known: dict[Source, tuple[list[Manifest], list[Finding]]] = {}

    def __call__(self, source: Source, findings: list[Finding]) -> list[Manifest]:
        if source not in self._known:
            faults: list[Finding] = []
            self._known[source] = read_manifests(source, faults), faults
        findings += self._known[source][1]
        return self._known[source][0]
