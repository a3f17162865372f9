"""One cluster before and after a change, and the objects that differ."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from msgspec import Struct, structs

from apportion.cluster.derived import DerivedOrigin
from apportion.cluster.queues import Flavor, Holder, Queue
from apportion.cluster.syncers import is_protected
from apportion.cluster.view import Cluster
from apportion.gate.verdict import Verdict
from apportion.kube import kinds
from apportion.kube.fields import dig, dotted
from apportion.kube.manifest import Identity, Manifest
from apportion.kube.traits import traits_of
from apportion.render import annotations
from apportion.review.changes.fields import field_changes
from apportion.review.changes.salvage import left_out
from apportion.review.output.redact import redacted
from apportion.review.result import ITEM, Change, FieldChange


class Update(Struct):
    """An object on both sides, as the cluster would hold it. If `typed`, both pass their schema."""

    old: Manifest
    new: Manifest
    fields: list[FieldChange]
    typed: bool
    faulty: list[FieldChange] = []  # the changes in fields that the gate refuses, which no rule can judge

    def under(self, *fields: str) -> list[FieldChange]:
        """The changes in these fields, or beneath them."""
        return [change for change in self.fields if any(map(change.is_under, fields))]

    @property
    def only_protects(self) -> bool:
        """Whether the object just gains the protection that rendering gives, as it does after an import."""
        if not traits_of(self.old.type).protected or self.under("metadata") != self.fields:
            return False
        protected = structs.replace(self.old, data=annotations.protect(self.old))
        protected.data = annotations.for_content(protected, "")
        return not field_changes(protected, self.new)


class Comparison:
    """What every rule gets: both sides, and the objects that are created, deleted and updated."""

    def __init__(self, old: Cluster, new: Cluster) -> None:
        self.old, self.new = old, new
        before, after = _by_identity(old.verdicts), _by_identity(new.verdicts)
        self.created = [verdict.stored for key, verdict in after.items() if key not in before]
        self.deleted = [verdict.stored for key, verdict in before.items() if key not in after]
        if not new.objects.verdicts(kinds.NODE):  # only the old side came with a dump of its nodes
            self.deleted = [gone for gone in self.deleted if gone.type != kinds.NODE]
        updates = (_update(before[key], verdict) for key, verdict in after.items() if key in before)
        self.updated = list(filter(None, updates))

    def changes(self) -> list[Change]:
        """What happens to each object, for printing: sorted, and with credentials hidden."""
        updated = (edit for edit in self.updated if not edit.only_protects)
        changes = [
            *(Change("delete", gone.group, gone.ref) for gone in self.deleted),
            *(Change("update", edit.new.group, edit.new.ref, _shown(edit)) for edit in updated),
            *(Change("create", made.group, made.ref) for made in self.created),
        ]
        return sorted(changes, key=lambda change: (change.object, change.group))

    def updates_of(self, *wanted: kinds.Kind) -> list[Update]:
        """The updates of these kinds in which both sides pass their schema."""
        return [update for update in self.updated if update.typed and update.new.type in wanted]

    @cached_property
    def derived_updates(self) -> list[Update]:
        """The updates of the objects that an operator derives from those in Git."""
        before, after = _by_identity(self.old.derived), _by_identity(self.new.derived)
        updates = (_update(before[key], verdict) for key, verdict in after.items() if key in before)
        return list(filter(None, updates))

    @cached_property
    def queues(self) -> list[tuple[Queue, Queue]]:
        """The queues on both sides whose settings differ, derived ones included."""
        pairs = ((self.old.queues.get(name), queue) for name, queue in self.new.queues.items())
        return [(old, new) for old, new in pairs if old and old.spec != new.spec]

    @cached_property
    def holders(self) -> list[tuple[Holder, Holder]]:
        """The queues and cohorts on both sides whose settings differ."""
        pairs = ((self.old.cohorts.get(name), cohort) for name, cohort in self.new.cohorts.items())
        return [*self.queues, *((old, new) for old, new in pairs if old and old.spec != new.spec)]

    @cached_property
    def flavors(self) -> list[tuple[Flavor, Flavor]]:
        """The flavors on both sides, changed or not: their nodes may have."""
        after = self.new.flavors
        return [(old, after[name]) for name, old in self.old.flavors.items() if name in after]

    def is_pruned(self, old: Manifest) -> bool:
        """Whether an old object, written or derived, is deleted from the cluster."""
        if self.new.exists(kinds.Kind(*old.type), old.name, old.namespace):
            return False
        if self.new.scheduler.leaves_behind(self.new, old):
            return False
        if isinstance(old.origin, DerivedOrigin) and not self.new.objects.verdicts(
            kinds.Kind(*old.origin.owner.type)
        ):
            old = old.origin.owner  # the owner leaves Git, and what was derived lives as long as it does
        return not is_protected(old, self.old)

    def is_metered(self, resource: str) -> bool:
        """Whether quota limits a resource on both sides."""
        return resource not in self.old.context.unmetered and resource not in self.new.context.unmetered


def _by_identity(verdicts: Iterable[Verdict]) -> dict[tuple[Identity, int], Verdict]:
    """Objects by identity and number. Files with no name can share an identity, and then pair in order."""
    seen: Counter[Identity] = Counter()
    found = {}
    for verdict in verdicts:
        identity = verdict.stored.identity
        found[identity, seen[identity]] = verdict
        seen[identity] += 1
    return found


def _update(old: Verdict, new: Verdict) -> Update | None:
    """The update from one object to another, or None if they mean the same."""
    if old.manifest.data == new.manifest.data:
        return None
    typed = old.typed and new.typed
    if typed:
        fields, faulty = field_changes(old.stored, new.stored), _faulty_changes(old, new)
    else:
        fields, faulty = field_changes(old.manifest, new.manifest), []
    names = {change.field for change in faulty}
    fields = [change for change in fields if change.field not in names] + faulty
    return Update(old.stored, new.stored, fields, typed, faulty) if fields else None


def _faulty_changes(old: Verdict, new: Verdict) -> list[FieldChange]:
    """The changes in the fields that were left out of a salvaged object."""
    changes = []
    for path in dict.fromkeys(left_out(old) + left_out(new)):
        before, after = dig(old.manifest.data, *path), dig(new.manifest.data, *path)
        if before != after:
            steps = tuple(step if isinstance(step, str) else ITEM for step in path)
            changes.append(FieldChange(dotted(path), before, after, steps))
    return changes


def _shown(update: Update) -> list[FieldChange]:
    return [redacted(update.new.type, change) for change in update.fields]
