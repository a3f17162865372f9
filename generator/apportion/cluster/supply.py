"""What the nodes behind a flavor offer, and how much of that is set aside or promised as quota."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from apportion.cluster.pool_index import PoolIndex
from apportion.cluster.pools import Pool, total
from apportion.cluster.queues import Flavor
from apportion.kube.quantity import Quantity, Resources
from apportion.kube.selectors import carries, requirements


class Supply(Struct):
    """Some pools, and the quota that is drawn on them."""

    pools: list[Pool]
    promised: Resources  # the nominal quota of all queues and cohorts

    @classmethod
    def combined(cls, supplies: Iterable["Supply"]) -> "Supply":
        """Several supplies as one: their promises add up, and a pool that they share counts once."""
        pools: dict[Pool, None] = {}
        promised: Resources = {}
        for supply in supplies:
            pools |= dict.fromkeys(supply.pools)
            for resource, amount in supply.promised.items():
                promised[resource] = promised.get(resource, 0) + amount
        return cls(list(pools), promised)

    @property
    def nodes(self) -> int | None:
        return total(pool.nodes for pool in self.pools)

    def offered(self, resource: str) -> Quantity | None:
        """What the nodes offer, including what is set aside; None if that is unknown."""
        return total(pool.offers(resource) for pool in self.pools)

    def set_aside(self, resource: str) -> Quantity:
        return sum(pool.set_aside.get(resource, 0) for pool in self.pools)

    def unassigned(self, resource: str) -> Quantity | None:
        """What is neither set aside nor promised. It is negative where too much is promised."""
        offered = self.offered(resource)
        if offered is None:
            return None
        return offered - self.set_aside(resource) - self.promised.get(resource, 0)


def pools_behind(flavors: dict[str, Flavor], pools: list[Pool]) -> Iterator[tuple[str, list[Pool]]]:
    """The pools that each flavor stands for. A declared pool belongs to the flavor of its name, if any."""
    owned = {pool.name: pool for pool in pools if not pool.observed and pool.name in flavors}
    every_pool = PoolIndex(pools)
    unowned = PoolIndex(pool for pool in pools if owned.get(pool.name) is not pool)
    for name, flavor in flavors.items():
        namesake = owned.get(name)
        if not namesake or namesake.carries(flavor.labels) is False:
            yield name, _selected(flavor, every_pool)
        elif not _is_described(namesake):  # it stands for whatever nodes the flavor selects
            yield name, _selected(flavor, unowned) or [namesake]
        elif flavor.labels:
            yield name, [namesake, *_selected(flavor, unowned)]
        else:
            yield name, [namesake]


def _is_described(pool: Pool) -> bool:
    """Whether more is known of a pool than its name and labels."""
    return bool(pool.manifest or pool.allocatable or pool.nodes is not None)


def _selected(flavor: Flavor, pools: PoolIndex) -> list[Pool]:
    """The pools that a flavor's node labels select."""
    terms = [requirements(flavor.labels)]

    def is_selected(pool: Pool) -> bool:
        if pool.observed:
            return carries(pool.labels, flavor.labels)
        return pool.is_meant_by(terms)

    return [pool for pool in pools.may_be_meant_by(flavor.labels) if is_selected(pool)]
