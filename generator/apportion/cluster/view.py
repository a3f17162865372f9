"""One cluster as its manifests describe it: its pools, queues, quota, jobs and device plugins.

The checks, the reports and the review all read this view. Each property is built when it is first asked for.
An optional system adds a view of its own with `per_object`.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct

from apportion import systems
from apportion.cluster.configuration import Configuration
from apportion.cluster.configuration_files import read_configuration
from apportion.cluster.context import Context
from apportion.cluster.devices import Plugin, advertised, read_plugins
from apportion.cluster.objects import Key, Objects
from apportion.cluster.pools import Pool
from apportion.cluster.queues import MULTIKUEUE_CONTROLLER, Cohort, Flavor, Holder, LocalQueue, Queue
from apportion.cluster.quota import QuotaTree, nominal_totals
from apportion.cluster.read_pools import read_pools
from apportion.cluster.requests import LimitRanges, read_limit_ranges
from apportion.cluster.schedulers import KUEUE, Scheduler, scheduler_named
from apportion.cluster.supply import Supply, pools_behind
from apportion.gate.admission import Gate
from apportion.gate.verdict import Verdict
from apportion.kube import kinds
from apportion.kube.fields import dig
from apportion.kube.findings import Location, Origin
from apportion.kube.kinds import Kind
from apportion.kube.manifest import Manifest
from apportion.kube.quantity import Quantity
from apportion.kube.selectors import NAMESPACE_NAME_LABEL
from apportion.systems import System


class Priority(Struct):
    """A WorkloadPriorityClass."""

    name: str
    manifest: Manifest
    value: int


class Cluster:
    """The properties hold only objects that passed their schema. `exists` knows of the others too."""

    def __init__(
        self,
        verdicts: Sequence[Verdict],
        context: Context,
        context_origin: Origin | None,
        gate: Gate,
        is_rendered: bool,
        find_worker: "FindWorker | None" = None,
    ) -> None:
        self.verdicts, self.context, self.context_origin, self.gate = verdicts, context, context_origin, gate
        self.is_rendered = is_rendered  # whether the manifests are all that apportion renders from one spec
        self._find_worker = find_worker
        self._workers: dict[str, Cluster | None] = {}
        self.views: dict[object, Any] = {}  # see `per_object`

    def with_verdicts(self, verdicts: Iterable[Verdict]) -> "Cluster":
        """The same cluster with other objects."""
        return Cluster(
            list(verdicts), self.context, self.context_origin, self.gate, self.is_rendered, self._find_worker
        )

    def worker(self, name: str) -> "Cluster | None":
        """The cluster that a MultiKueueCluster of this name connects to, if its manifests are at hand."""
        if name not in self._workers:
            self._workers[name] = self._find_worker(name) if self._find_worker else None
        return self._workers[name]

    def locate(self, *path: str | int) -> Location | None:
        """The line of an entry of the context."""
        return self.context_origin.locate(path) if self.context_origin else None

    @cached_property
    def systems(self) -> list[System]:
        """The optional systems that have objects here, or that the context names."""
        present = {verdict.stored.type for verdict in self.verdicts}
        found = {systems.of_group(group) for group, _ in present}
        found |= {systems.named(self.context.scheduler), systems.named(self.context.sync)}
        if kinds.DAEMON_SET in present:  # any of them may be a device plugin
            found.update(systems.with_role("device plugin"))
        return [system for system in systems.SYSTEMS if system in found]

    @cached_property
    def _schedulers(self) -> list[Scheduler]:
        return [scheduler_named(system.name) for system in self.systems if system.role == "scheduler"]

    @cached_property
    def scheduler_name(self) -> str | None:
        """What admits the jobs, as the context or else the manifests say. None if neither does."""
        if self.context.scheduler:
            return self.context.scheduler
        candidates = (*self._schedulers, KUEUE)
        return next((scheduler.name for scheduler in candidates if scheduler.is_configured(self)), None)

    @cached_property
    def scheduler(self) -> Scheduler:
        return scheduler_named(self.scheduler_name or KUEUE.name)

    @cached_property
    def derived(self) -> list[Verdict]:
        """The Kueue objects that a scheduler's operator would make, as the gate judges them."""
        return [self.gate.admit(made) for scheduler in self._schedulers for made in scheduler.derive(self)]

    @cached_property
    def objects(self) -> Objects:
        return Objects([*self.verdicts, *self.derived])

    def exists(self, kind: Kind, name: str, namespace: str = "") -> bool:
        """Whether an object is there, even one that fails its schema.

        If an operator makes Kueue's objects from a manifest that cannot be read, any of them may exist.
        """
        if self.objects.find(kind, name, namespace):
            return True
        if kind.group != kinds.KUEUE:
            return False
        return any(scheduler.derives_unknown_objects(self) for scheduler in self._schedulers)

    @cached_property
    def configuration(self) -> Configuration:
        """Kueue's settings: those that its release ships, unless its Configuration is among the inputs."""
        return read_configuration(self.objects, self.context.versions.kueue)

    @cached_property
    def pools(self) -> list[Pool]:
        """The declared pools, then each Node object that belongs to none."""
        pools = read_pools(self.objects, self.context, self.context_origin, self.systems)
        for pool in pools:
            stated = self.context.pools.get(pool.name)
            # A size in the context is what the nodes advertise, with any sharing of devices applied.
            if pool.observed or not stated or not stated.node:
                pool.allocatable = advertised(pool, self.plugins)
            for scheduler in self._schedulers:
                for nodes in (pool, *pool.members):
                    nodes.labels = scheduler.node_labels(self) | nodes.labels
        return pools

    @cached_property
    def flavors(self) -> dict[str, Flavor]:
        flavors = {found.name: Flavor.of(found) for found in self.objects.typed(kinds.RESOURCE_FLAVOR)}
        if not self.configuration.heeds_topology:
            for flavor in flavors.values():
                flavor.topology = None
        return flavors

    @cached_property
    def topologies(self) -> dict[str, list[str]]:
        """The node labels of each topology's levels, widest first."""
        return {
            manifest.name: [level["nodeLabel"] for level in dig(manifest.data, "spec", "levels") or ()]
            for manifest in self.objects.typed(kinds.TOPOLOGY)
        }

    @cached_property
    def queues(self) -> dict[str, Queue]:
        return {manifest.name: Queue.of(manifest) for manifest in self.objects.typed(kinds.CLUSTER_QUEUE)}

    @cached_property
    def cohorts(self) -> dict[str, Cohort]:
        """The Cohort objects, and the implicit cohorts that a queue or cohort only names as its parent."""
        cohorts = {manifest.name: Cohort.of(manifest) for manifest in self.objects.typed(kinds.COHORT)}
        for holder in (*self.queues.values(), *cohorts.values()):
            if holder.parent and holder.parent not in cohorts:
                cohorts[holder.parent] = Cohort(holder.parent, None, {}, None, [], {})
        return cohorts

    @cached_property
    def holders(self) -> list[Holder]:
        """Everything that can hold quota: the queues, then the cohorts."""
        return [*self.queues.values(), *self.cohorts.values()]

    def holders_of(self, flavor: str) -> list[Holder]:
        """The queues and cohorts that list a flavor."""
        return self._holders_by_flavor.get(flavor, [])

    def shares(self, flavor: str, resource: str) -> list[tuple[Quantity, Holder]]:
        """The nominal quota of each queue and cohort that has any, largest first."""
        quotas = ((holder.quotas[flavor].get(resource), holder) for holder in self.holders_of(flavor))
        shares = [(quota.nominal, holder) for quota, holder in quotas if quota and quota.nominal]
        return sorted(shares, key=lambda share: -share[0])

    @cached_property
    def _holders_by_flavor(self) -> dict[str, list[Holder]]:
        holders: dict[str, list[Holder]] = {}
        for holder in self.holders:
            for flavor in holder.quotas:
                holders.setdefault(flavor, []).append(holder)
        return holders

    def controller_of(self, check: str) -> str | None:
        """The controller of an AdmissionCheck."""
        manifest = self.objects.get(kinds.ADMISSION_CHECK, check)
        return dig(manifest.data, "spec", "controllerName") if manifest else None

    def flavors_checked_by(self, controller: str) -> set[str]:
        """The flavors to which some queue applies an admission check of this controller."""
        return self._checked_flavors.get(controller, set())

    @cached_property
    def manager_queues(self) -> dict[str, Queue]:
        """The queues that send their jobs to other clusters, through MultiKueue."""
        if not self.objects.typed(kinds.ADMISSION_CHECK):
            return {}
        return {
            name: queue
            for name, queue in self.queues.items()
            if any(self.controller_of(check["name"]) == MULTIKUEUE_CONTROLLER for check in queue.checks)
        }

    @cached_property
    def remote_flavors(self) -> set[str]:
        """The flavors that only such queues use. Their quota stands for nodes that are in other clusters."""
        managers = self.manager_queues
        local = (queue for name, queue in self.queues.items() if managers and name not in managers)
        used = {flavor for queue in managers.values() for flavor in queue.quotas}
        return used.difference(*(queue.quotas for queue in local))

    @cached_property
    def _checked_flavors(self) -> dict[str | None, set[str]]:
        flavors: dict[str | None, set[str]] = {}
        for queue in self.queues.values():
            for check in queue.checks:
                checked = flavors.setdefault(self.controller_of(check["name"]), set())
                checked.update(check.get("onFlavors") or queue.quotas)
        return flavors

    @cached_property
    def quota(self) -> QuotaTree:
        """Guaranteed and maximum amounts, per queue, flavor and resource."""
        return QuotaTree(self.queues.values(), self.cohorts)

    @cached_property
    def supply(self) -> dict[str, Supply]:
        """By flavor: the pools behind it, and what is offered, set aside, promised and unassigned."""
        managers = set(self.manager_queues.values())
        promised = nominal_totals(holder for holder in self.holders if holder not in managers)
        behind = pools_behind(self.flavors, self.pools)
        supply = {name: Supply(pools, promised.get(name, {})) for name, pools in behind}
        for name in self.remote_flavors & supply.keys():
            supply[name] = Supply([], nominal_totals(self.holders_of(name))[name])
        return supply

    def supply_of(self, pools: Iterable[Pool]) -> Supply:
        """The supply of some pools, with the quota of the flavors whose nodes are all among them."""
        unpromised = Supply(list(pools), {})
        chosen = set(unpromised.pools)
        within = [found for found in self.supply.values() if found.pools and chosen.issuperset(found.pools)]
        return Supply.combined([unpromised, *within])

    @cached_property
    def local_queues(self) -> dict[Key, LocalQueue]:
        """The LocalQueues, by namespace and name."""
        found = map(LocalQueue.of, self.objects.typed(kinds.LOCAL_QUEUE))
        return {(local.namespace, local.name): local for local in found}

    @cached_property
    def local_queues_to(self) -> dict[str, list[LocalQueue]]:
        """By ClusterQueue: the LocalQueues that point to it, if any do."""
        by_queue: dict[str, list[LocalQueue]] = {}
        for local in self.local_queues.values():
            by_queue.setdefault(local.queue, []).append(local)
        return by_queue

    @cached_property
    def namespaces(self) -> dict[str, dict[str, str]]:
        """The labels of each Namespace object, with the one that the API server adds."""
        return {
            found.name: (dig(found.data, "metadata", "labels") or {}) | {NAMESPACE_NAME_LABEL: found.name}
            for found in self.objects.typed(kinds.NAMESPACE)
        }

    def labels_of(self, namespace: str) -> dict[str, str]:
        """The labels that a namespace is known to have."""
        return self.namespaces.get(namespace) or {NAMESPACE_NAME_LABEL: namespace}

    @cached_property
    def limit_ranges(self) -> dict[str, LimitRanges]:
        """The LimitRanges of each namespace, taken together."""
        return read_limit_ranges(self.objects, self.context.versions.kueue)

    @cached_property
    def priorities(self) -> dict[str, Priority]:
        """The WorkloadPriorityClasses."""
        return {
            manifest.name: Priority(manifest.name, manifest, manifest.data.get("value") or 0)
            for manifest in self.objects.typed(kinds.WORKLOAD_PRIORITY_CLASS)
        }

    @cached_property
    def plugins(self) -> list[Plugin]:
        """The device plugins among the manifests."""
        return read_plugins(self.objects, self.systems)


FindWorker = Callable[[str], Cluster | None]
