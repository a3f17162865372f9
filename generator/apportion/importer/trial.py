"""A draft rendered in memory and compared with the original, as `apportion diff` would compare them."""

from collections.abc import Iterator
from functools import cache

from msgspec import structs

from apportion import systems
from apportion.cluster.view import Cluster
from apportion.gate.verdict import Verdict
from apportion.importer.adopters import adopters
from apportion.importer.draft import Draft
from apportion.importer.files import Files
from apportion.kube.fields import dig, merge_patch
from apportion.kube.manifest import Identity, Manifest
from apportion.kube.source import Source
from apportion.pipeline.build import build
from apportion.review.changes.comparison import Comparison, Update
from apportion.review.changes.fields import field_changes


class Trial:
    """One attempt to render the original objects from the very files that the import would write."""

    def __init__(self, name: str, draft: Draft) -> None:
        self.original = draft.original.cluster
        self.files = Files(name, draft)
        self._claimed = draft.claimed()
        sources = {file: Source(file, text) for file, text in self.files.texts.items()}
        built = build(name, self.files.spec, sources)
        self.findings = built.findings
        self.rendered = built.cluster  # None if the spec has errors that stop rendering
        self.is_exact = False  # the proof: whether the same objects came out
        self.changed: set[Identity] = set()  # the objects that came out with other fields
        self.not_reproduced: set[Identity] = set()  # the changed ones, and any that went wrong otherwise
        if self.rendered:
            self._compare(self.rendered)
        else:
            self.not_reproduced = self._claimed_by_faulty_entries(draft)

    def pairs(self) -> Iterator[tuple[Verdict, Verdict]]:
        """Each original object that an entry claims, with the object that was rendered for it."""
        if not self.rendered:
            return
        rendered = {verdict.stored.identity: verdict for verdict in self.rendered.verdicts}
        for original in self.original.verdicts:
            identity = original.stored.identity
            if identity in self._claimed and identity in rendered:
                yield original, rendered[identity]

    def _compare(self, rendered: Cluster) -> None:
        comparison = Comparison(self.original, rendered)
        self.changed = {update.old.identity for update in comparison.updated if _is_real_change(update)}
        retyped = {
            old.stored.identity
            for old, new in self.pairs()
            if (old.manifest.version, old.typed) != (new.manifest.version, new.typed)
        }
        self.not_reproduced = self.changed | retyped | {gone.identity for gone in comparison.deleted}
        # An import of nodes alone is meant to create flavors. Any other import may create nothing.
        creates_too_much = comparison.created and self.original.verdicts
        self.is_exact = not self.not_reproduced and not creates_too_much

    def _claimed_by_faulty_entries(self, draft: Draft) -> set[Identity]:
        errors = (finding for finding in self.findings if finding.severity == "error")
        entries = {self.files.entry_at(error.location) for error in errors}
        return {identity for entry in entries for identity in draft.claims.get(entry, ())}


def _is_real_change(update: Update) -> bool:
    """Whether more changed than the annotations that rendering adds for the sync tools."""
    if len(update.under("metadata.annotations")) < len(update.fields):
        return True
    return bool(field_changes(update.old, without_sync_annotations(update.new, update.old)))


@cache
def _sync_annotations() -> list[str]:
    return [key for tool in adopters(systems.with_role("sync")) for key in tool.sync_annotations]


def without_sync_annotations(rendered: Manifest, original: Manifest) -> Manifest:
    """A rendered object without the annotations, or the options in them, that were added for sync tools."""
    restored = {}
    for key in _sync_annotations():
        before = dig(original.data, "metadata", "annotations", key)
        after = dig(rendered.data, "metadata", "annotations", key)
        if after and (before is None or str(after).startswith(f"{before},")):
            restored[key] = before
    if not restored:
        return rendered
    return structs.replace(rendered, data=merge_patch(rendered.data, {"metadata": {"annotations": restored}}))
