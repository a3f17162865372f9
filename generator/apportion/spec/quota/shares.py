"""Each holder's share of one pool: the pool is divided first, and then each budget on it, from the top down.

To those outside it, a budget is one fixed claim. That is why nothing within a budget can move them.
"""

from msgspec import Struct

from apportion.kube.findings import has_errors
from apportion.kube.quantity import Resources
from apportion.kube.words import listing
from apportion.spec import model, rules
from apportion.spec.pools import ResolvedPool
from apportion.spec.quota.division import Claim, Division, has_unit
from apportion.spec.quota.holders import BudgetTree, HolderKey, budget_key
from apportion.spec.values import Values

__all__ = ["Grant", "HolderKey", "Share", "Shares"]


class Share(Struct):
    """A holder's part of a pool, or a budget's, before any loan."""

    written: model.Amount
    within: str | None  # the cohort whose budget it is a part of; None for a part of the pool itself
    resources: Resources


class Grant(Struct):
    """A holder's quantities on one pool. A limit of None is no limit; an empty one is zero of everything."""

    nominal: Resources
    borrow: Resources | None = None
    lend: Resources | None = None
    at_least: Resources = {}


class Shares:
    """One pool, divided. `shares` has the budgets too, and `grants` only queues and cohorts."""

    def __init__(
        self, pool: ResolvedPool, quotas: dict[HolderKey, model.Quota], tree: BudgetTree, values: Values
    ) -> None:
        self.pool, self._values = pool, values
        written = {key: quota.nominal for key, quota in quotas.items()}
        written |= {budget_key(cohort): amount for cohort, amount in tree.on(pool.name).items()}
        reported_before = len(values.findings)
        claims = {
            key: pool.read_amount(values, key.amount_path(pool.name), amount)
            for key, amount in written.items()
        }
        self.is_valid = not has_errors(values.findings[reported_before:])
        self.divisions = _divide(pool, claims, tree)  # by the cohort of the budget; None for the pool's
        self.shares = {
            key: Share(written[key], within, resources)
            for within, division in self.divisions.items()
            for key, resources in division.shares.items()
        }
        self.grants = {key: self._grant(key, quota) for key, quota in quotas.items()}
        if self.is_valid and not pool.draining:
            for key in written:
                self._warn_if_rounded_to_nothing(key)

    def _grant(self, key: HolderKey, quota: model.Quota) -> Grant:
        path = (*key.path, "quota", self.pool.name)
        grant = Grant(self.shares[key].resources)
        of_pool = self.divisions[None]
        if quota.borrow is not None:
            grant.borrow = of_pool.limit(self.pool.read_amount(self._values, (*path, "borrow"), quota.borrow))
        if quota.lend is not None:
            grant.lend = of_pool.limit(self.pool.read_amount(self._values, (*path, "lend"), quota.lend))
        if quota.at_least is not None:
            grant.at_least = self._minimum(key, quota.at_least)
        if self.is_valid and not (grant.nominal or grant.borrow):
            message = f"nothing says which resources pool {self.pool.name} has"
            self._values.report(rules.UNKNOWN_SIZE, path, message, "name them, as in {cpu: 0, memory: 0}")
        return grant

    def _minimum(self, key: HolderKey, written: model.Amount) -> Resources:
        """What `atLeast` asks for. On a pool of GPUs, only a map asks for anything but the GPUs."""
        path = (*key.path, "quota", self.pool.name, "atLeast")
        claim = self.pool.read_amount(self._values, path, written)
        if has_unit(claim, "rest"):
            self._values.report(rules.BAD_VALUE, path, "`rest` is no minimum", "write one such as `2 nodes`")
            return {}
        minimum = self.divisions[self.shares[key].within].worth(claim)
        if self.pool.gpu and not isinstance(claim, dict):
            return {self.pool.gpu: minimum.get(self.pool.gpu, 0)}
        return minimum

    def _warn_if_rounded_to_nothing(self, key: HolderKey) -> None:
        share = self.shares[key]
        lost = self.divisions[share.within].rounded_to_nothing(key)
        if not lost:
            return
        whole = f"{share.within}'s budget on {self.pool.name}" if share.within else f"pool {self.pool.name}"
        if self.pool.gpu:
            unit, hint = "GPU", "write `1 gpu`, or 0 if it should only borrow"
        else:
            unit, hint = listing(lost, "or"), f"raise the percentage, or write a map with `{lost[0]}: 1`"
        name = key.title if key.is_budget else key.name
        message = f"{share.written} of {whole} is no whole {unit}, so {name} gets none of it"
        self._values.report(rules.NO_EFFECT, key.amount_path(self.pool.name), message, hint)


def _divide(
    pool: ResolvedPool, claims: dict[HolderKey, Claim], tree: BudgetTree
) -> dict[str | None, Division]:
    """The division of the pool, then that of each budget after the division which gives it its size."""
    members: dict[str | None, dict[HolderKey, Claim]] = {}
    for key, claim in claims.items():
        members.setdefault(tree.above(key, pool.name), {})[key] = claim
    divisions: dict[str | None, Division] = {}
    pending: list[tuple[str | None, Resources | None]] = [(None, None)]
    for cohort, budget in pending:
        division = Division(pool, members.get(cohort, {}), tree.spec.unmetered, budget, divisions.get(None))
        divisions[cohort] = division
        pending += ((key.name, share) for key, share in division.shares.items() if key.is_budget)
    return divisions
