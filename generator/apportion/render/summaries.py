"""How a scheduler or a spread policy describes itself: once, for the README, `report` and `diff` alike.

A system does so in its `summary` part, which holds one function:

    summarise_scheduler(cluster) -> SchedulerSummary | None    for a scheduler with queues of its own
    summarise_spreads(cluster, before) -> list[SpreadSummary]  for a system that spreads pods

A scheduler that works through Kueue needs no summary, because its quota is read from Kueue's objects.
"""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct

from apportion import systems
from apportion.cluster.view import Cluster
from apportion.kube.quantity import gpus_first

Fractions = Mapping[str, float]  # parts of a pool, by resource


class Share(NamedTuple):
    """A queue that has a weight and no guarantee."""

    queue: str
    factor: float  # its priority factor: the higher, the smaller its share
    fraction: float  # what it gets while every queue has work waiting

    @property
    def percent(self) -> str:
        return percent(self.fraction)


class AwayPool(NamedTuple):
    name: str
    condition: str = ""  # on the job, such as `nvidia.com/gpu == 0`

    def __str__(self) -> str:
        return f"{self.name} if {self.condition}" if self.condition else self.name


class Away(NamedTuple):
    """One attempt to run a job on other pools than its own, and the priority that it has there."""

    pools: list[AwayPool]
    priority: int

    def __str__(self) -> str:
        return f"{', '.join(map(str, self.pools))} at priority {self.priority}"


class PriorityClass(NamedTuple):
    name: str
    priority: int
    preemptible: bool
    limits: Fractions  # the most that one queue may use at this priority
    limits_by_pool: Mapping[str, Fractions]
    away: list[Away]
    allowed: bool  # whether the manifests show that jobs may name it

    @property
    def settings(self) -> dict[str, str]:
        """The class in words, by setting. Settings with no value are left out."""
        settings = {
            "priority": str(self.priority),
            "preemptible": "yes" if self.preemptible else "no",
            "limit per queue": _describe_limits(self.limits),
        }
        for pool, limits in self.limits_by_pool.items():
            settings[f"limit per queue in {pool}"] = _describe_limits(limits)
        settings["away"] = "; then ".join(map(str, self.away))
        return {setting: value for setting, value in settings.items() if value}


class SchedulerSummary(NamedTuple):
    """Who gets what under a scheduler that shares capacity by weight."""

    name: str  # the system's name in the table
    title: str  # its name in messages
    shares: list[Share]
    classes: list[PriorityClass]  # with the built-in ones; empty if the scheduler's settings are not known


class SubsetSummary(NamedTuple):
    name: str
    cap: int | str | None  # a number of pods, a percentage, or None for no cap
    pods: int  # 0 if the workload's size is not known


class SpreadSummary(Struct, frozen=True):
    """How one workload's pods are split over subsets of the nodes."""

    name: str  # NAMESPACE/NAME
    target: str  # KIND/NAME of the workload
    replicas: int | None
    subsets: list[SubsetSummary]

    @property
    def outside(self) -> int:
        """The number of pods for which no subset has room."""
        return (self.replicas or 0) - sum(subset.pods for subset in self.subsets)


def scheduler_summary(cluster: Cluster) -> SchedulerSummary | None:
    """The summary of the scheduler whose own queues or settings are among the manifests, if there is one."""
    schedulers = [system for system in cluster.systems if system.role == "scheduler"]
    for part in systems.parts("summary", schedulers):
        summary: SchedulerSummary | None = part.summarise_scheduler(cluster)
        if summary:
            return summary
    return None


def spread_summaries(cluster: Cluster, before: Cluster | None = None) -> list[SpreadSummary]:
    """The split of new workloads; or, given the cluster `before` a change, the split that it leads to."""
    spreaders = [system for system in cluster.systems if system.role == "spread"]
    parts = systems.parts("summary", spreaders)
    return [summary for part in parts for summary in part.summarise_spreads(cluster, before)]


def percent(fraction: float) -> str:
    return f"{100 * fraction:.3g}%"


def _describe_limits(limits: Fractions) -> str:
    resources = sorted(limits, key=gpus_first)
    return ", ".join(f"{percent(limits[resource])} of {resource}" for resource in resources)
