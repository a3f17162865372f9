"""What the nodes behind a flavor offer, and how much of it is spoken for."""

from collections.abc import Container

from msgspec import Struct

from apportion.cluster.pools import Pool, total
from apportion.cluster.queues import Flavor
from apportion.kube.quantity import Quantity, Resources
from apportion.kube.selectors import carries, requirements


class Supply(Struct):
    pools: list[Pool]
    promised: Resources  # the nominal quota of all queues and cohorts

    @property
    def nodes(self) -> int | None:
        return total(pool.nodes for pool in self.pools)

    def add(self, promised: Resources) -> None:
        for resource, amount in promised.items():
            self.promised[resource] = self.promised.get(resource, 0) + amount

    def offered(self, resource: str) -> Quantity | None:
        """What the nodes offer, with what is set aside; None if that is unknown."""
        return total(pool.offers(resource) for pool in self.pools)

    def set_aside(self, resource: str) -> Quantity:
        return sum(pool.set_aside.get(resource, 0) for pool in self.pools)

    def unassigned(self, resource: str) -> Quantity | None:
        """What is neither set aside nor promised. It is negative where too much is promised."""
        offered = self.offered(resource)
        return (
            None if offered is None else offered - self.set_aside(resource) - self.promised.get(resource, 0)
        )


def pools_behind(flavor: Flavor, pools: list[Pool], flavors: Container[str]) -> list[Pool]:
    """The pools that a flavor stands for. A declared pool belongs to the flavor of its name, if any."""
    terms = [requirements(flavor.labels)]
    own = [
        pool
        for pool in pools
        if pool.name == flavor.name and not pool.observed and pool.carries(flavor.labels) is not False
    ]
    if own:
        others = [pool for pool in pools if flavor.labels and (pool.observed or pool.name not in flavors)]
        return own + [pool for pool in others if pool.carries(flavor.labels)]
    return [
        pool
        for pool in pools
        if (carries(pool.labels, flavor.labels) if pool.observed else pool.is_meant_by(terms))
    ]
