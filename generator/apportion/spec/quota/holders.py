"""The holders of quota, which are queues and cohorts, and the tree that they form."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from apportion.kube.fields import FieldPath
from apportion.spec import model


class HolderKey(NamedTuple):
    """A queue, a cohort, or the budget of a cohort. Keys sort by name."""

    name: str
    section: str  # `queues`, `cohorts` or `budgets`

    @property
    def is_budget(self) -> bool:
        return self.section == "budgets"

    @property
    def path(self) -> FieldPath:
        """The holder's entry in the spec."""
        return ("cohorts" if self.is_budget else self.section, self.name)

    @property
    def title(self) -> str:
        """The holder's name in a message."""
        if self.is_budget:
            return f"the budget of {self.name}"
        return f"cohort {self.name}" if self.section == "cohorts" else self.name

    def amount_path(self, pool: str) -> FieldPath:
        """The key of the spec that gives the holder's share of a pool."""
        if self.is_budget:
            return (*self.path, "budget", pool)
        return (*self.path, "quota", pool, "nominal")


def budget_key(cohort: str) -> HolderKey:
    return HolderKey(cohort, "budgets")


def holders(spec: model.Spec) -> Iterator[tuple[HolderKey, model.Holder]]:
    """Every queue, then every cohort."""
    for name, queue in spec.queues.items():
        yield HolderKey(name, "queues"), queue
    for name, cohort in spec.cohorts.items():
        yield HolderKey(name, "cohorts"), cohort


def quotas_by_pool(spec: model.Spec) -> dict[str, dict[HolderKey, model.Quota]]:
    quotas: dict[str, dict[HolderKey, model.Quota]] = {}
    for key, holder in holders(spec):
        for pool, quota in holder.quota.items():
            quotas.setdefault(pool, {})[key] = quota
    return quotas


def lineage(cohort: str | None, parent_of: Callable[[str], str | None]) -> list[str]:
    """A cohort and those above it, nearest first. Parents that lead into a cycle are left to the checks."""
    names: dict[str, None] = {}
    while cohort is not None:
        if cohort in names:
            return list(names)[:1]
        names[cohort] = None
        cohort = parent_of(cohort)
    return list(names)


class BudgetTree:
    """Finds the budget that a holder's share of a pool counts against."""

    def __init__(self, spec: model.Spec) -> None:
        self.spec = spec
        self.cohorts_by_pool: dict[str, dict[str, model.Amount]] = {}
        for name, cohort in spec.cohorts.items():
            for pool, amount in cohort.budget.items():
                self.cohorts_by_pool.setdefault(pool, {})[name] = amount
        self._lineages: dict[str | None, list[str]] = {}

    def on(self, pool: str) -> dict[str, model.Amount]:
        """The budgets on a pool as written, by cohort."""
        return self.cohorts_by_pool.get(pool, {})

    def above(self, key: HolderKey, pool: str) -> str | None:
        """The nearest cohort with a budget on the pool. A cohort's own quota is within its own budget."""
        budgets = self.cohorts_by_pool.get(pool)
        if not budgets:
            return None
        cohort = self.spec.queues[key.name].cohort if key.section == "queues" else key.name
        if cohort in budgets and not key.is_budget:
            return cohort
        if cohort not in self._lineages:
            self._lineages[cohort] = lineage(cohort, self._parent_of)
        candidates = self._lineages[cohort][1:] if key.is_budget else self._lineages[cohort]
        return next((name for name in candidates if name in budgets), None)

    def _parent_of(self, name: str) -> str | None:
        cohort = self.spec.cohorts.get(name)
        return cohort.parent if cohort else None
