"""What a job asks of one queue, whatever else runs: its charges, and the flavors that could take it.

Follows pkg/scheduler/flavorassigner/flavorassigner.go, tas_flavorassigner.go and podset_reducer.go of
Kueue 0.19.2.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct, structs

from apportion.cluster.claims import charges
from apportion.cluster.decision import TurnedDown
from apportion.cluster.fit import spell_requirement
from apportion.cluster.jobs import ANY_TOPOLOGY, POD_SET_GROUP, PREFERRED_TOPOLOGY, REQUIRED_TOPOLOGY, PodSet
from apportion.cluster.loop.accounts import Usage, fits, shared
from apportion.cluster.loop.queues import QueueState
from apportion.cluster.node_fit import Misfit, NodeFit
from apportion.cluster.pools import affinity_terms
from apportion.cluster.queues import Flavor, ResourceGroup
from apportion.cluster.requests import LimitRanges, pod_requests, violations, whole
from apportion.cluster.view import Cluster
from apportion.kube import kueue_features as features
from apportion.kube.fields import FieldPath, Json, dig
from apportion.kube.quantity import UNIT, Resources, gpus_first
from apportion.kube.selectors import meets, requirements
from apportion.kube.taints import repelling, spell_taint
from apportion.kube.words import listing

_TOPOLOGY_REQUESTS = (REQUIRED_TOPOLOGY, PREFERRED_TOPOLOGY, ANY_TOPOLOGY)


class Refusals(Struct):
    """Why flavors turned a workload down, whatever else runs."""

    reasons: dict[str, str] = {}  # by flavor
    shortfalls: dict[str, float] = {}  # by flavor whose quota or nodes are too small
    last: TurnedDown | None = None  # why the latest try failed


class Part(NamedTuple):
    """One pod set."""

    pod_set: PodSet
    per_pod: Resources  # what a pod requests of a node
    charged: Resources  # what all the pods count as against quota


class Option(Struct):
    """One flavor for a demand."""

    flavor: str
    usage: Usage
    objection: str | None  # why its topology, taints or labels rule it out


class Demand(Struct):
    """What a pod set, or a group of pod sets that share their flavors, needs of one resource group."""

    parts: list[int]  # indexes into `Shape.parts`
    amounts: Resources
    options: list[Option]  # in the queue's order


class Shape:
    """A job's demands on a queue. Jobs that are alike share one. Raises TurnedDown if none can be met."""

    def __init__(
        self, cluster: Cluster, queue: QueueState, ranges: LimitRanges, pod_sets: Sequence[PodSet]
    ) -> None:
        self._cluster, self.queue, self._ranges = cluster, queue, ranges
        self._kueue = cluster.context.versions.kueue
        topologies = [cluster.flavors[name].topology for name in queue.holder.quotas]
        self._only_topologies = all(topologies)
        self.parts = [self._read_part(pod_set) for pod_set in pod_sets]
        self.counts = [pod_set.count for pod_set in pod_sets]
        self.spare_pods = sum(map(_spare_pods, pod_sets))  # how many fewer it accepts
        self.demands = list(self._read_demands())
        self.has_topology = (
            any(topologies) or self._only_topologies or any(map(self._asks_for_topology, pod_sets))
        )
        self.is_plain = len(self.demands) == 1 and not self.has_topology  # one flavor settles all
        self._reduced: dict[int, Shape] = {}
        self._topology_refusals: dict[tuple[str, ...], tuple[Part, list[str], Misfit] | None] = {}

    @property
    def smallest(self) -> "Shape":
        """The shape with as few pods as the job accepts."""
        return self.reduced(self.spare_pods) if self.spare_pods else self

    def has_room(self) -> bool:
        """Whether each demand, taken alone, finds its quota free on some flavor."""
        for demand in self.demands:
            for option in demand.options:
                if not option.objection and fits(option.usage):
                    break
            else:
                return False
        return True

    def reduced(self, cut: int) -> "Shape":
        """The shape with about `cut` fewer pods, for partial admission."""
        if cut not in self._reduced:
            pod_sets = [
                structs.replace(pod_set, count=pod_set.count - _spare_pods(pod_set) * cut // self.spare_pods)
                for pod_set, _, _ in self.parts
            ]
            self._reduced[cut] = Shape(self._cluster, self.queue, self._ranges, pod_sets)
        return self._reduced[cut]

    def on_nodes(self, flavors: Sequence[str]) -> Iterator[tuple[Part, list[Flavor], NodeFit]]:
        """Each pod set with its flavors and their empty nodes, given a flavor for each demand."""
        for index, part in enumerate(self.parts):
            chosen = [
                self._cluster.flavors[name]
                for name, demand in zip(flavors, self.demands, strict=True)
                if index in demand.parts
            ]
            yield part, chosen, NodeFit(self._cluster, part.pod_set, part.per_pod, chosen)

    def topology_refusal(self, flavors: tuple[str, ...]) -> tuple[Part, list[str], Misfit] | None:
        """The first pod set that has no place even on empty nodes, its flavors with a topology, and why."""
        if flavors not in self._topology_refusals:
            self._topology_refusals[flavors] = next(self._misfits_in_topology(flavors), None)
        return self._topology_refusals[flavors]

    def no_flavor_fits(self, part: Part, wanted: Resources) -> TurnedDown:
        reason = f"no pool of {self.queue.holder.title} takes it"
        return TurnedDown(reason, "pools", request_field(part.pod_set, wanted))

    def _misfits_in_topology(self, flavors: Sequence[str]) -> Iterator[tuple[Part, list[str], Misfit]]:
        for part, chosen, fit in self.on_nodes(flavors):
            if misfit := fit.topology_refusal(self._only_topologies or self._asks_for_topology(part.pod_set)):
                yield part, [flavor.name for flavor in chosen if flavor.topology], misfit

    def _read_part(self, pod_set: PodSet) -> Part:
        per_pod = pod_requests(pod_set.spec, self._ranges, self._cluster.objects)
        if violation := next(violations(pod_set.spec, per_pod, self._ranges), None):
            raise TurnedDown(violation, field=request_field(pod_set, per_pod))
        each = charges(self._cluster, pod_set, per_pod)
        if "pods" in self.queue.covered:
            each["pods"] = UNIT
        charged = {name: whole(name, each[name]) * pod_set.count for name in sorted(each, key=gpus_first)}
        self._check_covered(pod_set, charged)
        return Part(pod_set, per_pod, charged)

    def _check_covered(self, pod_set: PodSet, wanted: Resources) -> None:
        """Turn down a job that requests a resource which the queue does not cover."""
        uncovered = {name: amount for name, amount in wanted.items() if name not in self.queue.covered}
        if uncovered and features.IGNORES_UNCOVERED_ZERO_REQUESTS.is_in(self._kueue):
            uncovered = {name: amount for name, amount in uncovered.items() if amount}
        if not uncovered or self._cluster.configuration.ignores_undeclared:
            return
        reason = f"{self.queue.holder.title} has no quota for {listing(uncovered)}"
        if uncovered.keys() <= self._ranges.default_requests.keys():
            reason += " (a LimitRange adds it)"
        raise TurnedDown(reason, field=request_field(pod_set, uncovered))

    def _read_demands(self) -> Iterator[Demand]:
        together: dict[str | int, list[int]] = {}
        for index, part in enumerate(self.parts):
            together.setdefault(part.pod_set.annotations.get(POD_SET_GROUP, index), []).append(index)
        for indexes in together.values():
            parts = [self.parts[index] for index in indexes]
            for group in self.queue.holder.groups:
                if amounts := _charged_in(group, parts):
                    options = [self._option(parts, group, shared(name), amounts) for name in group.flavors]
                    yield Demand(indexes, amounts, options)

    def _option(self, parts: list[Part], group: ResourceGroup, name: str, amounts: Resources) -> Option:
        flavor = self._cluster.flavors[name]
        usage = self.queue.charges({(name, resource): amount for resource, amount in amounts.items()})
        for part in parts:
            for objection in self._objections(part.pod_set, group, flavor, amounts):
                return Option(name, usage, objection)
        return Option(name, usage, None)

    def _asks_for_topology(self, pod_set: PodSet) -> bool:
        asks = not pod_set.annotations.keys().isdisjoint(_TOPOLOGY_REQUESTS)
        return asks and self._cluster.configuration.heeds_topology

    def _objections(
        self, pod_set: PodSet, group: ResourceGroup, flavor: Flavor, wanted: Resources
    ) -> Iterator[str]:
        """Why a pod set cannot have a flavor: by topology, taints and labels, in that order."""
        level = pod_set.annotations.get(REQUIRED_TOPOLOGY) or pod_set.annotations.get(PREFERRED_TOPOLOGY)
        if self._asks_for_topology(pod_set):
            if not flavor.topology and wanted.keys() != {"pods"}:
                yield "it has no topology, which the job asks for"
            elif flavor.topology and level and level not in self._cluster.topologies[flavor.topology]:
                yield f"its topology {flavor.topology} has no level {level}"
        elif flavor.topology and not self._only_topologies:
            yield "it takes only jobs that ask for a topology, as other pools of the queue have none"
        tolerations = (pod_set.spec.get("tolerations") or []) + flavor.tolerations
        if flavor.taints and (taints := repelling(flavor.taints, tolerations)):
            yield f"the job does not tolerate {listing(map(spell_taint, taints))}"
        selects_nodes = "nodeSelector" in pod_set.spec or "affinity" in pod_set.spec
        if selects_nodes and (
            unmet := _unmet_requirements(pod_set.spec, flavor, self._relevant_keys(group, flavor))
        ):
            yield f"its labels do not meet {listing(map(spell_requirement, unmet))}"

    def _relevant_keys(self, group: ResourceGroup, flavor: Flavor) -> set[str]:
        """The node labels on which Kueue compares a job with a flavor."""
        if features.MATCHES_ONLY_A_FLAVORS_OWN_LABELS.is_in(self._kueue):
            return set(flavor.labels)
        return {key for name in group.flavors for key in self._cluster.flavors[name].labels}


def _charged_in(group: ResourceGroup, parts: list[Part]) -> Resources:
    amounts: Resources = {}
    for part in parts:
        for name, amount in part.charged.items():
            if name in group.resources:
                amounts[name] = amounts.get(name, 0) + amount
    return amounts


def _spare_pods(pod_set: PodSet) -> int:
    return max(0, pod_set.count - (pod_set.least or pod_set.count))


def _unmet_requirements(pod: Json, flavor: Flavor, keys: set[str]) -> list[Json]:
    """The pod's requirements on these label keys that the flavor's labels do not meet."""

    def failing(term: list[Json]) -> list[Json]:
        return [need for need in term if need["key"] in keys and not meets(flavor.labels, need)]

    terms = [failing(term.get("matchExpressions") or []) for term in affinity_terms(pod)]
    return failing(requirements(pod.get("nodeSelector") or {})) + min(terms, key=len, default=[])


def request_field(pod_set: PodSet, resources: Resources) -> FieldPath:
    """Where the pod asks for the first of these resources."""
    for resource in sorted(resources, key=gpus_first):
        for key in ("containers", "initContainers"):
            for index, container in enumerate(pod_set.spec.get(key) or ()):
                for part in ("requests", "limits"):
                    if dig(container, "resources", part, resource) is not None:
                        return (*pod_set.path, "spec", key, index, "resources", part, resource)
    return (*pod_set.path, "spec", "containers")
