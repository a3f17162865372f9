"""Which Workloads of a dump a risk is about, and whether the dump can show that it harms none."""

from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube.findings import Finding
from apportion.kube.words import listing
from apportion.live.coverage import Coverage
from apportion.live.doubts import missing_workloads
from apportion.live.dump import Dump, duration
from apportion.live.workloads import LiveWorkload
from apportion.review import rules

RECENT = 15 * 60  # the age in seconds up to which a snapshot can lower a finding
_CLOCK_SKEW = 60

# The risks that harm nothing but Kueue's jobs, when they are about a queue or flavor.
_ABOUT_QUEUES = (rules.WORK_EVICTED.name, rules.WORK_ORPHANED.name)
_HOLDERS_OF_JOBS = (kinds.CLUSTER_QUEUE.name, kinds.LOCAL_QUEUE.name, kinds.RESOURCE_FLAVOR.name)


class Stake(NamedTuple):
    """The Workloads in the objects that a finding is about."""

    objects: list[str]  # as `Kind/name`: a queue, or the flavors of a pool
    workloads: list[LiveWorkload]  # running ones; for a queue, also those that wait
    is_of_nodes: bool = False  # if so, pods that Kueue does not manage are at stake too


class Stakes:
    def __init__(self, old: Cluster, dump: Dump) -> None:
        self._old, self._dump = old, dump
        self._held = {manifest.ref for manifest in dump.manifests if manifest.group == kinds.KUEUE}

    @cached_property
    def _by_object(self) -> dict[str, list[LiveWorkload]]:
        by_object: dict[str, list[LiveWorkload]] = {}
        for record in self._dump.workloads:
            for name in self._objects_of(record):
                by_object.setdefault(name, []).append(record)
        return by_object

    def of(self, finding: Finding) -> Stake | None:
        """None for a finding that is not about the jobs of a queue, flavor or pool."""
        if finding.rule not in rules.DESTRUCTIVE:
            return None
        kind = (finding.object or "").partition("/")[0]
        if finding.object and finding.group == kinds.KUEUE:
            return self._stake([finding.object]) if kind in _HOLDERS_OF_JOBS else None
        for pool in self._old.pools:
            is_dropped = not finding.object and finding.rule == rules.WORK_ORPHANED.name
            if is_dropped and finding.location == self._old.locate("pools", pool.name):
                return self._stake(self._flavors_on(pool.name))
            if pool.manifest and (pool.manifest.group, pool.manifest.ref) == (finding.group, finding.object):
                return self._stake(self._flavors_on(pool.name))._replace(is_of_nodes=True)
        return None

    def why_not_lowered(self, finding: Finding, stake: Stake) -> str:
        """Why a finding stays destructive although no Workload is at stake. Empty if it need not."""
        dump = self._dump
        if stake.is_of_nodes or finding.rule not in _ABOUT_QUEUES:
            return "a snapshot does not show the pods that Kueue does not manage"
        if not stake.objects or not self._held.issuperset(stake.objects):
            return f"the snapshot does not hold {listing(stake.objects) or 'a flavor for it'}"
        doubts = missing_workloads(dump)
        if not Coverage(dump).includes(kinds.WORKLOAD) and not dump.workloads and doubts:
            return "the snapshot holds no Workloads at all"
        if any(doubt.severity == "warning" for doubt in doubts):
            return "the snapshot lacks some Workloads"
        if dump.time > datetime.now().timestamp() + _CLOCK_SKEW:
            return "the snapshot is dated in the future"
        if dump.age() > RECENT:
            return f"the snapshot may be older than {duration(RECENT)}"
        return ""

    def _stake(self, objects: list[str]) -> Stake:
        workloads = {record.ref: record for name in objects for record in self._by_object.get(name, ())}
        return Stake(objects, list(workloads.values()))

    def _flavors_on(self, pool: str) -> list[str]:
        return [
            f"{kinds.RESOURCE_FLAVOR.name}/{flavor}"
            for flavor, supply in self._old.supply.items()
            if any(behind.name == pool for behind in supply.pools)
        ]

    def _objects_of(self, record: LiveWorkload) -> set[str]:
        if record.phase == "finished":
            return set()
        objects = {f"{kinds.LOCAL_QUEUE.name}/{record.namespace}/{record.local_queue}"}
        if admission := record.status.admission:
            objects.add(f"{kinds.CLUSTER_QUEUE.name}/{admission.cluster_queue}")
            for assignment in admission.pod_set_assignments or ():
                flavors = (assignment.flavors or {}).values()
                objects.update(f"{kinds.RESOURCE_FLAVOR.name}/{flavor}" for flavor in flavors)
        elif local := self._old.local_queues.get((record.namespace, record.local_queue)):
            objects.add(f"{kinds.CLUSTER_QUEUE.name}/{local.queue}")
        return objects
