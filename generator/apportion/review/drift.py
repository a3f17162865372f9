"""How a cluster differs from its manifests, leaving out what servers, webhooks and autoscalers write.

Changes read as in `diff`, from the cluster to the manifests: they are what it takes to end the drift.
"""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec import structs

from apportion.cluster.providers import provider_of
from apportion.cluster.view import Cluster
from apportion.gate.verdict import Verdict
from apportion.kube import kinds
from apportion.kube.fields import dig, dotted
from apportion.kube.findings import Finding, Location
from apportion.kube.manifest import Manifest
from apportion.kube.traits import traits_of
from apportion.kube.words import listing, plural
from apportion.live import rules
from apportion.live.coverage import Coverage
from apportion.live.dump import Dump
from apportion.live.privacy import WITHHELD, without_private_fields
from apportion.review.changes.fields import field_changes
from apportion.review.changes.writers import is_controller, writers
from apportion.review.output.redact import redacted
from apportion.review.parts import facts_of, sync_metadata_facts
from apportion.review.result import HIDDEN, Change, FieldChange
from apportion.review.risks.bootstrap import is_bootstrap

_TAGS = (("metadata", "labels"), ("metadata", "annotations"))
# Fields that manifests leave unset on purpose, for an autoscaler or a controller to fill in.
_LEFT_TO_CONTROLLERS = {"replicas", "caBundle", "suspend", "volumeName", "nodePort", "secrets"}


def synced(manifests: Iterable[Manifest]) -> list[Manifest]:
    """The objects that a sync tool applies: neither bootstrap/ nor a system's own configuration files."""
    return [
        found
        for found in manifests
        if traits_of(found.type).api_object and facts_of(found.type).is_synced and not is_bootstrap(found)
    ]


class Drift:
    """The differences between the manifests of one cluster and a dump of it."""

    def __init__(self, cluster: Cluster, dump: Dump) -> None:
        self._cluster, self._dump = cluster, dump
        self.changes: list[Change] = []
        self.compared = 0
        self._unread: list[Manifest] = []
        self._foreign_tags: dict[str, None] = {}  # the labels and annotations that controllers added
        live = {cluster.gate.identity(found): found for found in dump.manifests}
        coverage, syncers = Coverage(dump), set()
        applied = {id(found) for found in synced(verdict.manifest for verdict in cluster.verdicts)}
        for verdict in cluster.verdicts:
            wanted = verdict.manifest
            found = live.pop(cluster.gate.identity(wanted), None)
            if id(wanted) not in applied:
                continue
            if found:
                if _syncer_of(found) != _syncer_of(wanted):  # a label that Git has is no sync tool's mark
                    syncers.add(_syncer_of(found))
                self._compare(found, verdict)
            elif coverage.includes(wanted.type, wanted.namespace, wanted.name):
                self.compared += 1
                self.changes.append(Change("create", wanted.group, wanted.ref))
            else:
                self._unread.append(wanted)
        strays = (found for found in live.values() if self._is_stray(found, syncers - {()}))
        self.changes += (Change("delete", found.group, found.ref) for found in strays)
        self.changes.sort(key=lambda change: (change.object, change.group))

    def omissions(self) -> Iterator[Finding]:
        """What was not compared, and why."""
        location = Location(self._dump.name)
        secrets = [found for found in self._unread if found.type == kinds.SECRET]
        if unread := [found for found in self._unread if found.type != kinds.SECRET]:
            names = listing(sorted({found.kind for found in unread}))
            message = f"the dump does not cover {plural(len(unread), 'object')} of kind {names}"
            hint = "take it with `apportion snapshot` in this repository, which reads all that out/ holds"
            yield rules.NOT_COMPARED.at(location, message, hint, severity=None if self.compared else "error")
        if secrets:
            message = f"no snapshot holds a Secret, so not {listing(found.ref for found in secrets)}"
            yield rules.NOT_COMPARED.at(location, message, severity="note")
        if self._foreign_tags:
            message = f"controllers added {listing(self._foreign_tags, most=5)}, which is taken as no drift"
            yield rules.NOT_COMPARED.at(location, message, severity="note")
        scheduler = self._cluster.scheduler
        if not scheduler.uses_kueue:
            message = f"drift does not apply to {scheduler.title}'s own settings, only to manifests/"
            yield rules.NOT_UNDER_KUEUE.at(None, message, severity="note")
        elif self._cluster.derived:
            message = (
                f"{scheduler.title}'s own objects are compared, and not the queues that it makes of them"
            )
            yield rules.NOT_COMPARED.at(None, message, severity="note")

    def _compare(self, live: Manifest, verdict: Verdict) -> None:
        self.compared += 1
        found, wanted = self._cluster.gate.admit(live).stored, verdict.stored
        fields: list[FieldChange] = []
        if self._dump.scopes:  # a snapshot, which has only checksums of the pods' private fields
            fields += _private_changes(live, verdict.manifest)
            found, wanted = (
                structs.replace(side, data=without_private_fields(side.data)[0]) for side in (found, wanted)
            )
        for change in field_changes(found, wanted):
            fields += (single for single in _by_tag(change) if self._is_drift(single, live, wanted))
        if dig(live.data, "metadata", "deletionTimestamp"):  # only a finalizer keeps it
            deleted = live.data["metadata"]["deletionTimestamp"]
            fields.append(FieldChange("metadata.deletionTimestamp", deleted, None))
        if fields:
            shown = [redacted(wanted.type, change) for change in fields]
            self.changes.append(Change("update", wanted.group, wanted.ref, shown))

    def _is_drift(self, change: FieldChange, live: Manifest, wanted: Manifest) -> bool:
        provider = provider_of(wanted)
        if provider and change.steps == provider.autoscaler_field and provider.is_autoscaled(wanted):
            return False
        if change.new is not None or dig(wanted.data, *change.steps) is not None:
            return True
        # Only the cluster has this field.
        key, authors = change.steps[-1], writers(live, change.steps)
        if authors == []:
            return False
        is_by_controller = authors is not None and all(map(is_controller, authors))
        if change.steps[:2] not in _TAGS:
            return key not in _LEFT_TO_CONTROLLERS
        if key == WITHHELD or any(key in tool.tracking_labels for tool in sync_metadata_facts()):
            return False
        if is_by_controller:
            self._foreign_tags[change.field] = None
        return not is_by_controller

    def _is_stray(self, live: Manifest, syncers: set[tuple[str, ...]]) -> bool:
        """Whether an object that the manifests lack is theirs to decide: Kueue's, or synced with them."""
        if dig(live.data, "metadata", "ownerReferences"):
            return False
        if _syncer_of(live) in syncers:
            return True
        cluster = self._cluster
        if live.group != kinds.KUEUE or not cluster.scheduler.uses_kueue:
            return False
        if live.type == kinds.LOCAL_QUEUE and (
            cluster.scheduler.makes_local_queues or not cluster.local_queues
        ):
            return False
        return not cluster.exists(kinds.Kind(*live.type), live.name, live.namespace)


def _syncer_of(live: Manifest) -> tuple[str, ...]:
    """What names the syncer that applied an object. A tracking annotation is `NAME:` and then the object."""
    names = []
    for tool in sync_metadata_facts():
        marks = (dig(live.data, "metadata", "annotations", key) for key in tool.tracking_annotations)
        names += [str(mark).partition(":")[0] for mark in marks if mark]
        marks = (dig(live.data, "metadata", "labels", key) for key in tool.tracking_labels)
        names += [str(mark) for mark in marks if mark]
    return tuple(names)


def _by_tag(change: FieldChange) -> Iterator[FieldChange]:
    """A change to all labels or annotations as one for each; any other change as it is."""
    tags = change.old or change.new
    if change.steps not in _TAGS or not isinstance(tags, dict):
        yield change
        return
    for key in tags:
        steps = (*change.steps, key)
        yield FieldChange(dotted(steps), dig(change.old, key), dig(change.new, key), steps)


def _private_changes(live: Manifest, wanted: Manifest) -> Iterator[FieldChange]:
    try:
        noted = dig(live.data, "metadata", "annotations", WITHHELD) or "{}"
        found = msgspec.json.decode(noted, type=dict[str, str])
    except (msgspec.DecodeError, TypeError):  # the file was edited, and every such field counts as changed
        found = {}
    _, expected = without_private_fields(wanted.data)
    for field in found | expected:
        if found.get(field) != expected.get(field):
            old, new = (HIDDEN if field in side else None for side in (found, expected))
            yield FieldChange(field, old, new)
