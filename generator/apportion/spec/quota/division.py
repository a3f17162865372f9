"""The arithmetic of dividing a pool, or one budget on it, among those who claim a part.

Fixed amounts (`4 nodes`, `12 gpus`, `50%`, maps) are served first. Those who ask for `rest` split what is
left evenly. GPUs stay whole, and a spare GPU goes by name, so the order of the spec's lines has no effect.
"""

from fractions import Fraction

from apportion.kube.quantity import UNIT, Resources, is_gpu
from apportion.spec.pools import ResolvedPool
from apportion.spec.quota.amounts import Portion, largest_remainder, scale
from apportion.spec.quota.holders import HolderKey

Claim = Portion | Resources  # an amount as the spec writes it, parsed


def has_unit(claim: Claim, unit: str) -> bool:
    return isinstance(claim, Portion) and claim.unit == unit


class Division:
    """The claims on a pool or, if `budget` is given, on that part of the pool, worked out together."""

    def __init__(
        self,
        pool: ResolvedPool,
        claims: dict[HolderKey, Claim],
        unmetered: list[str],
        budget: Resources | None = None,
        of_pool: "Division | None" = None,
    ) -> None:
        """`of_pool` is the division of the whole pool, which goes with a `budget`."""
        self.pool, self.claims, self.unmetered, self.budget = pool, claims, unmetered, budget
        self.whole = (pool.offer or {}) if budget is None else budget
        self._of_pool = of_pool
        self._worths: dict[Portion, Resources] = {}  # a cache, as many queues ask for the same amount
        self.zero = self._metered(dict.fromkeys(self._resource_names(), 0))
        self.exact_gpus = self._percentages_in_gpus()
        self.whole_gpus = largest_remainder(self.exact_gpus)
        self.fixed = {key: self._fixed(key) for key, claim in claims.items() if not has_unit(claim, "rest")}
        self.rest = self._left_over()
        takers = sorted(claims.keys() - self.fixed.keys())
        # A budget that gets a spare GPU needs the CPU and memory that go with it.
        self.rest_follows_gpus = bool(self._gpus_in(self.rest)) and any(key.is_budget for key in takers)
        self.shares = self.fixed | self._split_rest(takers)

    def rounded_to_nothing(self, key: HolderKey) -> list[str]:
        """The kinds of GPU or slice of which a holder's percentage comes to less than one."""
        if not has_unit(self.claims[key], "%"):
            return []
        share = self.shares[key]
        return [name for name in filter(is_gpu, share) if self.whole.get(name) and not share[name]]

    def limit(self, claim: Claim) -> Resources | None:
        """A borrowing or lending limit. An empty map in the spec is no limit."""
        if isinstance(claim, dict):
            return claim or None
        if claim.unit == "zero":
            return {}
        return self.worth(claim)

    def worth(self, claim: Claim) -> Resources:
        """What one amount comes to by itself, rounded down."""
        if isinstance(claim, dict):
            return claim
        if self._of_pool and claim.unit in ("nodes", "gpus"):  # these are the same in every budget
            return self._of_pool.worth(claim)
        if claim not in self._worths:
            self._worths[claim] = self._metered(self._worth(claim))
        return self._worths[claim]

    def _worth(self, portion: Portion) -> Resources:
        if portion.unit == "zero":
            return self.zero
        if portion.unit == "rest":
            return scale(self.rest, 1, 1)  # rounds it down
        if portion.unit != "%" or self.budget is None:
            return self.pool.worth(portion)
        if gpus := self._gpus_in(self.budget):
            return self._part_of(self.budget, gpus * portion.number // 100)
        return self.zero | scale(self.budget, portion.number.numerator, 100 * portion.number.denominator)

    def _percentages_in_gpus(self) -> dict[HolderKey, Fraction]:
        """What each claim in percent comes to in GPUs, before rounding."""
        gpus = self._gpus_in(self.whole)
        if not self.pool.gpu or not self.pool.offer or (self.budget is not None and not gpus):
            return {}
        return {
            key: claim.number * gpus / 100
            for key, claim in self.claims.items()
            if isinstance(claim, Portion) and claim.unit == "%"
        }

    def _resource_names(self) -> list[str]:
        """The resources of the pool's nodes or, if those are unknown, those that the amounts name."""
        if self.pool.allocatable:
            return list(self.pool.allocatable)
        if self.budget is not None:
            return list(self.budget)
        return [resource for claim in self.claims.values() if isinstance(claim, dict) for resource in claim]

    def _fixed(self, key: HolderKey) -> Resources:
        claim = self.claims[key]
        if key in self.whole_gpus:
            gpus = self.whole_gpus[key]
            if self.budget is None:
                return self._metered(self.pool.with_gpus(gpus))
            return self._part_of(self.budget, gpus)
        share = self.worth(claim)
        gpus_of_node = self.pool.allocatable.get(self.pool.gpu or "", 0) // UNIT
        nodes = claim.number if isinstance(claim, Portion) and claim.unit == "nodes" else 0
        if key.is_budget and nodes * gpus_of_node % 1:  # a budget becomes whole GPUs first
            return self.worth(Portion("gpus", Fraction(self._gpus_in(share))))
        return share

    def _left_over(self) -> Resources:
        """What there is beyond the fixed claims."""
        left = dict(self.zero) if self.budget is not None else {}
        for resource, offered in self._metered(self.whole).items():
            taken = sum(share.get(resource, 0) for share in self.fixed.values())
            left[resource] = max(offered - taken, 0)
        return left

    def _split_rest(self, takers: list[HolderKey]) -> dict[HolderKey, Resources]:
        shares = {}
        for rank, key in enumerate(takers):
            share = shares[key] = scale(self.rest, 1, len(takers))
            for resource in filter(is_gpu, share):
                if rank < self.rest[resource] // UNIT % len(takers):
                    share[resource] += UNIT
        if self.rest_follows_gpus:
            return {key: self._part_of(self.rest, self._gpus_in(share)) for key, share in shares.items()}
        return shares

    def _part_of(self, whole: Resources, gpus: int) -> Resources:
        """Some of the GPUs in `whole`, with its other resources in proportion.

        Where `whole` has at least what its GPUs usually bring, only the surplus is scaled. So the result is
        not rounded twice, and 50% of a budget of 16 GPUs is exactly what `8 gpus` is.
        """
        all_gpus = self._gpus_in(whole)
        usual_for_all, usual = self.pool.with_gpus(all_gpus), self.pool.with_gpus(gpus)
        part = dict(self.zero)
        for resource, amount in self._metered(whole).items():
            surplus = amount - usual_for_all.get(resource, 0)
            if surplus < 0:
                part |= scale({resource: amount}, gpus, all_gpus)
            else:
                part[resource] = usual.get(resource, 0) + scale({resource: surplus}, gpus, all_gpus)[resource]
        return part

    def _gpus_in(self, resources: Resources) -> int:
        """The whole GPUs in an amount; 0 unless the pool has a known size and one kind of GPU."""
        if not self.pool.gpu or not self.pool.offer:
            return 0
        return resources.get(self.pool.gpu, 0) // UNIT

    def _metered(self, resources: Resources) -> Resources:
        return {resource: amount for resource, amount in resources.items() if resource not in self.unmetered}
