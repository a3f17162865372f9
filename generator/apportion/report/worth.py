"""What quota is worth: how many physical GPUs stand behind it, and what they cost a month."""

import re
from collections.abc import Mapping
from fractions import Fraction
from math import ceil
from typing import NamedTuple

from apportion.cluster.devices import Plugin
from apportion.cluster.pools import Pool
from apportion.cluster.queues import NO_QUOTA, Holder
from apportion.cluster.supply import Supply
from apportion.cluster.view import Cluster
from apportion.kube.memo import per_object
from apportion.kube.quantity import UNIT, Quantity, is_gpu
from apportion.report.supplies import resources_of, supplies_of

HOURS_A_MONTH = 730  # a twelfth of a year

_MIG_PROFILE = re.compile(r"/mig-(?P<name>(?P<slices>[1-7])g\.\w*)")
_MIG_COMPUTE_SLICES = 7
# How many instances of a MIG profile fit one GPU, by the profile's compute slices.
_MIG_INSTANCES = {1: 7, 2: 3, 3: 2}
_MIG_MEMORY_SLICES = 8
# The memory slices of the profiles that take twice as many as compute slices on every GPU that has them.
# From assets/state-mig-manager/0400_configmap.yaml in the gpu-operator repository.
_MIG_DOUBLE_MEMORY = {
    **{f"1g.{size}gb": 2 for size in (6, 20, 24, 36, 45, 47, 67, 70)},
    **{f"2g.{size}gb": 4 for size in (12, 48)},
}
_COMPUTE_PARTITION = re.compile(r"/([dqc]px)_nps\d$")
_PARTITIONS = {"dpx": 2, "qpx": 4, "cpx": 8}


class Worth(NamedTuple):
    """Some quota or capacity, as a person who pays for it counts it."""

    gpus: Quantity = 0  # physical ones, with those that are sliced
    slices: Quantity = 0  # time slices and partitions
    cost: float | None = None  # a month; None where no pool has a price
    unpriced_gpus: Quantity = 0  # the part of `gpus` that `cost` leaves out

    def plus(self, other: "Worth") -> "Worth":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Worth(
            self.gpus + other.gpus,
            self.slices + other.slices,
            sum(costs) if costs else None,
            self.unpriced_gpus + other.unpriced_gpus,
        )


class Rate:
    """Converts amounts of one pool to their worth. GPUs bear a pool's whole cost; without any, CPUs do."""

    def __init__(self, supply: Supply, plugins: list[Plugin]) -> None:
        resources = resources_of(supply)
        self.gpus_per_unit = {
            resource: _gpus_per_unit(supply, resource, plugins) for resource in filter(is_gpu, resources)
        }
        self._weights = self.gpus_per_unit or dict.fromkeys(resources[:1], Fraction(1))
        self.capacity = {resource: supply.offered(resource) or 0 for resource in self._weights}
        self._whole = self._weigh(self.capacity)
        costs = [cost for cost in map(monthly_cost, supply.pools) if cost is not None]
        self.cost = sum(costs) if costs and len(costs) == len(supply.pools) else None

    def worth(self, amounts: Mapping[str, Quantity]) -> Worth:
        weight = self._weigh(amounts)
        gpus = weight if self.gpus_per_unit else 0
        slices = sum(amounts.get(resource, 0) for resource, part in self.gpus_per_unit.items() if part < 1)
        if self.cost is None or not self._whole:
            return Worth(gpus, slices, unpriced_gpus=gpus)
        return Worth(gpus, slices, self.cost * weight / self._whole)

    def _weigh(self, amounts: Mapping[str, Quantity]) -> Quantity:
        return round(sum(amounts.get(resource, 0) * weight for resource, weight in self._weights.items()))


@per_object
def rates_of(cluster: Cluster) -> dict[str, Rate]:
    """The rate of each pool, by name. Quota for jobs that run on worker clusters is worth nothing here."""
    return {
        name: Rate(Supply([], {}) if is_on_workers(cluster, name) else supply, cluster.plugins)
        for name, supply in supplies_of(cluster).items()
    }


def is_on_workers(cluster: Cluster, flavor: str) -> bool:
    """Whether every queue with a flavor sends its jobs there to MultiKueue's workers, whose GPUs they are."""
    return flavor in cluster.remote_flavors


def guarantee_of(holder: Holder, flavor: str) -> dict[str, Quantity]:
    return {resource: quota.nominal for resource, quota in holder.quotas.get(flavor, NO_QUOTA).items()}


def owner_of(cluster: Cluster, holder: Holder) -> str | None:
    """Who answers for a queue or cohort: its own owner, or else that of the nearest cohort above it."""
    context = cluster.context
    own = context.queues if cluster.queues.get(holder.name) is holder else context.cohorts
    above = (context.cohorts.get(cohort.name) for cohort in cluster.quota.ancestors(holder))
    return next((facts.owner for facts in (own.get(holder.name), *above) if facts and facts.owner), None)


def monthly_cost(pool: Pool) -> float | None:
    """What a pool's nodes cost, with an autoscaled pool at its largest. None without a price and a size."""
    if pool.price is None or pool.nodes is None:
        return None
    return pool.price * pool.nodes * HOURS_A_MONTH


def _gpus_per_unit(supply: Supply, resource: str, plugins: list[Plugin]) -> Fraction:
    """The part of a physical GPU that one unit of a resource stands for, on average over the pools."""
    offers = {pool: amount for pool in supply.pools if (amount := pool.offers(resource))}
    if not offers:
        return _partition_size(resource)
    physical = sum(amount * _gpus_per_unit_in(pool, resource, plugins) for pool, amount in offers.items())
    return Fraction(physical, sum(offers.values()))


def _gpus_per_unit_in(pool: Pool, resource: str, plugins: list[Plugin]) -> Fraction:
    size = _partition_size(resource) / _replicas(pool, resource, plugins)
    profiles = {
        name: Fraction(amount, UNIT * _replicas(pool, name, plugins))
        for name, amount in pool.allocatable.items()
        if amount and _MIG_PROFILE.search(name)
    }
    if resource not in profiles:
        return size
    # A MIG layout may leave compute slices unused, so the profiles divide the fewest GPUs that hold them.
    used = sum(count * _partition_size(name) for name, count in profiles.items())
    needed = (count / _MIG_INSTANCES.get(_compute_slices(name), 1) for name, count in profiles.items())
    memory = sum(count * _memory_slices(name) for name, count in profiles.items()) / _MIG_MEMORY_SLICES
    return size * ceil(max(used, memory, *needed)) / used


def _replicas(pool: Pool, resource: str, plugins: list[Plugin]) -> int:
    """How many times each device is advertised, by the settings of a plugin or by a Node's label."""
    for plugin in plugins:
        if (replicas := plugin.replicas_of(resource)) > 1 and pool.is_meant_by(plugin.terms):
            return replicas
    label = pool.labels.get(f"{resource.removesuffix('.shared')}.replicas", "")
    return int(label) if re.fullmatch(r"[1-9][0-9]{0,7}", label) else 1


def _compute_slices(resource: str) -> int:
    """Those of a MIG profile; 0 for any other resource."""
    profile = _MIG_PROFILE.search(resource)
    return int(profile["slices"]) if profile else 0


def _memory_slices(resource: str) -> int:
    """The fewest eighths of a GPU's memory that a MIG profile takes; 0 for any other resource."""
    profile = _MIG_PROFILE.search(resource)
    return _MIG_DOUBLE_MEMORY.get(profile["name"], int(profile["slices"])) if profile else 0


def _partition_size(resource: str) -> Fraction:
    if slices := _compute_slices(resource):
        return Fraction(slices, _MIG_COMPUTE_SLICES)
    if partition := _COMPUTE_PARTITION.search(resource):
        return Fraction(1, _PARTITIONS[partition[1]])
    return Fraction(1)
