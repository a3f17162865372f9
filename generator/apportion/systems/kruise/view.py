"""WorkloadSpreads, and how Kruise splits a workload's pods among a spread's subsets.

Follows pkg/util/workloadspread/workloadspread.go and pkg/controller/workloadspread/reschedule.go of
OpenKruise v1.9.1.
"""

import re
from typing import Any

from msgspec import Struct

from apportion.cluster.pools import Terms, affinity_terms, node_terms
from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube.fields import Json, dig
from apportion.kube.kinds import Kind
from apportion.kube.manifest import Manifest
from apportion.kube.memo import per_object
from apportion.systems.kruise import placement
from apportion.systems.kruise.kinds import WORKLOAD_SPREAD

_PERCENTAGE = re.compile(r"(?:\+?0*([0-9]{1,9})|-0+)%")
# The kinds whose controllers delete pods in the order that Kruise sets through their deletion costs.
_HEED_DELETION_COSTS = ("Deployment", "ReplicaSet", "CloneSet")
_AUTOSCALER = Kind("autoscaling", "HorizontalPodAutoscaler")


class Subset(Struct):
    name: str
    cap: int | str | None  # as written: pods, a percentage, or no cap
    terms: Terms  # the node selector of its pods: the workload's and the subset's, once patched
    tolerations: list[Json]  # likewise
    has_empty_term: bool  # whether its pods' required affinity is empty, which matches no node
    lost_to_patch: list[str]  # its keys whose effect its patch undoes
    patches_resources: bool  # whether its pods may request other amounts than the workload's

    @property
    def has_unreadable_cap(self) -> bool:
        """Whether Kruise's controller fails on the cap, although the webhook has accepted it."""
        return self.cap is not None and self.room(1) is None

    def room(self, replicas: int) -> int | None:
        """The most pods that it takes of so many replicas; None for any number."""
        return scaled(self.cap, replicas)


class Spread(Struct):
    """A WorkloadSpread, with what is known of the workload that it targets."""

    namespace: str
    name: str
    manifest: Manifest
    target: tuple[Kind, str]
    workload: Manifest | None  # the target, if it is among the manifests and has a schema
    replicas: int | None
    autoscaled_to: int | None  # the maximum of an autoscaler on the target
    adaptive: bool  # whether a pod that cannot be scheduled moves on to the next subset
    subsets: list[Subset]

    @property
    def pod(self) -> Json:
        """The pod spec of the target; empty if it is not known."""
        return _pod(self.workload)

    def moves_on(self, index: int) -> bool:
        """Whether the pods that a subset cannot schedule go to the next."""
        return self.adaptive and index < len(self.subsets) - 1

    @property
    def first_ordinal(self) -> int:
        """The number of a StatefulSet's first pod. Kruise picks such a pod's subset by its number."""
        start = dig(self.workload and self.workload.data, "spec", "ordinals", "start")
        return start if isinstance(start, int) and self.target[0].name == "StatefulSet" else 0

    def split(self, replicas: int) -> list[int]:
        """Pods per subset in a new workload, or after a rollout. Pods beyond the sum are in no subset."""
        empty = [0] * len(self.subsets)
        skipped = self._filled(empty, self.first_ordinal, replicas)
        with_skipped = self._filled(skipped, replicas, replicas)
        return [count - unused for count, unused in zip(with_skipped, skipped, strict=True)]

    def split_after(self, old: "Spread | None") -> list[int]:
        """Pods per subset once the workload has gone from the size that it has under `old` to its own."""
        replicas = self.replicas or 0
        if not old or not old.replicas or not self._only_resizes(old):
            return self.split(replicas)
        running = old.split(old.replicas)
        if replicas > old.replicas:
            return self._filled(running, replicas - old.replicas, replicas)
        # Pods mostly go before Kruise has ranked them by the new caps: those in no subset first, and then
        # those of the last subset. See pkg/controller/workloadspread/update_pod_deletion_cost.go.
        kept: list[int] = []
        for count in running:
            kept.append(min(count, replicas - sum(kept)))
        return kept

    def rolls_out_after(self, old: "Spread") -> bool:
        """Whether the workload is known to replace its pods."""
        if not (old.workload and self.workload) or self.workload.kind == "ReplicaSet":
            return False
        return bool(dig(old.workload.data, "spec", "template") != dig(self.workload.data, "spec", "template"))

    def _only_resizes(self, old: "Spread") -> bool:
        """Whether pods are added to or taken from the same subsets, while the other pods stay."""
        return (
            self.target[0].name in _HEED_DELETION_COSTS
            and self.replicas != old.replicas
            and [subset.name for subset in self.subsets] == [subset.name for subset in old.subsets]
            and not self.rolls_out_after(old)
        )

    def _filled(self, running: list[int], added: int, replicas: int) -> list[int]:
        """Pods per subset after each added pod has gone to the first subset that has room."""
        counts = []
        for subset, count in zip(self.subsets, running, strict=True):
            room = subset.room(replicas)
            taken = added if room is None else min(max(room - count, 0), added)
            counts.append(count + taken)
            added -= taken
        return counts


def scaled(amount: Any, replicas: int) -> int | None:
    """A count, or a percentage of the replicas rounded up; None for anything else."""
    if isinstance(amount, int):
        return max(amount, 0)
    if isinstance(amount, str) and (match := _PERCENTAGE.fullmatch(amount)):
        return (int(match[1] or 0) * replicas + 99) // 100
    return None


@per_object
def spreads_of(cluster: Cluster) -> list[Spread]:
    """The cluster's WorkloadSpreads."""
    maxima = _autoscaler_maxima(cluster)
    spreads = []
    for manifest in cluster.objects.typed(WORKLOAD_SPREAD):
        spec = manifest.data.get("spec") or {}
        kind, name = target = _target(spec.get("targetRef"))
        workload = cluster.objects.get(kind, name, manifest.namespace)
        spread = Spread(
            namespace=manifest.namespace,
            name=manifest.name,
            manifest=manifest,
            target=target,
            workload=workload,
            replicas=_replicas(cluster, manifest, workload),
            autoscaled_to=maxima.get((manifest.namespace, target)),
            adaptive=_is_adaptive(spec.get("scheduleStrategy") or {}),
            subsets=[_subset(subset, _pod(workload)) for subset in spec.get("subsets") or ()],
        )
        spreads.append(spread)
    return spreads


def with_predecessors(cluster: Cluster, before: Cluster | None) -> list[tuple[Spread | None, Spread]]:
    """Each of a cluster's spreads, after the spread of that name before a change, if there was one."""
    old = {spread.manifest.identity: spread for spread in spreads_of(before)} if before else {}
    return [(old.get(spread.manifest.identity), spread) for spread in spreads_of(cluster)]


def _autoscaler_maxima(cluster: Cluster) -> dict[tuple[str, tuple[Kind, str]], int]:
    """The `maxReplicas` of each HorizontalPodAutoscaler, by its namespace and target."""
    maxima = {}
    for autoscaler in cluster.objects.typed(_AUTOSCALER):
        if most := dig(autoscaler.data, "spec", "maxReplicas"):
            maxima[autoscaler.namespace, _target(dig(autoscaler.data, "spec", "scaleTargetRef"))] = most
    return maxima


def _replicas(cluster: Cluster, spread: Manifest, workload: Manifest | None) -> int | None:
    """The target's number of pods, as its own manifest or else the context says."""
    if workload and not dig(spread.data, "spec", "targetFilter", "replicasPathList"):
        key = "parallelism" if workload.type == kinds.JOB else "replicas"
        written = dig(workload.data, "spec", key)
        if isinstance(written, int):
            return written
    return cluster.context.replicas.get(f"{spread.namespace}/{spread.name}")


def _is_adaptive(strategy: Json) -> bool:
    """Kruise moves a Pending pod on only if the strategy says after how many seconds."""
    return strategy.get("type") == "Adaptive" and bool(dig(strategy, "adaptive", "rescheduleCriticalSeconds"))


def _target(reference: Json | None) -> tuple[Kind, str]:
    api_version, kind, name = (dig(reference, key) or "" for key in ("apiVersion", "kind", "name"))
    return Kind(api_version.rpartition("/")[0], kind), name


def _pod(workload: Manifest | None) -> Json:
    """The pod spec of a built-in workload. Other kinds' schemas leave their templates open."""
    if workload is None or workload.group not in ("apps", "batch"):
        return {}
    return dig(workload.data, "spec", "template", "spec") or {}


def _subset(written: Json, pod: Json) -> Subset:
    placed = placement.in_subset(pod, written)
    affinity = affinity_terms(placed)
    containers = dig(written, "patch", "spec", "containers")
    return Subset(
        written.get("name") or "",
        written.get("maxReplicas"),
        node_terms(placed),
        placed.get("tolerations") or [],
        bool(affinity) and not any(any(term.values()) for term in affinity),
        placement.lost_to_patch(written),
        isinstance(containers, list) and any(dig(container, "resources") for container in containers),
    )
