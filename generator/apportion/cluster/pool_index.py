"""Pools by their labels, so that matching many flavors to many pools does not try every pair."""

from collections.abc import Iterable

from apportion.cluster.pools import KUBELET_LABELS, Pool
from apportion.kube.selectors import Labels, carries

_FEW = 16  # pools that are quicker to judge than to narrow down


class PoolIndex:
    """Every answer keeps the order in which the pools were given."""

    def __init__(self, pools: Iterable[Pool]) -> None:
        self._position = {pool: position for position, pool in enumerate(pools)}
        self._declared = [pool for pool in self._position if not pool.observed]
        self._by_label: dict[tuple[str, str], list[Pool]] = {}
        self._values: dict[str, list[str]] = {}
        self._without_key: dict[str, list[Pool]] = {}
        self._by_required_key: dict[str, list[Pool]] = {}
        for pool in self._position:
            for label in pool.labels.items():
                self._by_label.setdefault(label, []).append(pool)
            for requirement in pool.requirements:
                self._by_required_key.setdefault(requirement["key"], []).append(pool)

    def carrying(self, labels: Labels) -> list[Pool]:
        """The pools that are known to have all of these labels."""
        with_each = (self._by_label.get(label, []) for label in labels.items())
        fewest = min(with_each, key=len) if labels else self._position
        return [pool for pool in fewest if carries(pool.labels, labels)]

    def may_carry(self, labels: Labels) -> list[Pool]:
        """The pools that one of the labels does not rule out, which the caller must still judge."""
        if not labels:
            return list(self._position)
        candidates = [(self._by_label.get(label, []), self._lacking(label[0])) for label in labels.items()]
        known, unknown = min(candidates, key=lambda pools: sum(map(len, pools)))
        return sorted(known + unknown, key=self._position.__getitem__)

    def may_be_meant_by(self, labels: Labels) -> list[Pool]:
        """Of the pools that may carry the labels, at least those that state or require one of them."""
        groups = [self._by_label.get(label, []) for label in labels.items()]
        groups += (self._by_required_key.get(key, []) for key in labels)
        if not labels or sum(map(len, groups)) > _FEW:
            return self.may_carry(labels)
        return sorted({pool for group in groups for pool in group}, key=self._position.__getitem__)

    def values_of(self, key: str) -> list[str]:
        """The values that a label has among the pools, sorted."""
        if key not in self._values:
            self._values[key] = sorted(value for name, value in self._by_label if name == key)
        return self._values[key]

    def keys_with(self, value: str) -> set[str]:
        """The labels that have a value in some pool."""
        return {key for key, text in self._by_label if text == value}

    def _lacking(self, key: str) -> list[Pool]:
        """The pools that do not state a label, and whose nodes may have it all the same."""
        if key not in self._without_key:
            unsure = self._position if key in KUBELET_LABELS else self._declared
            self._without_key[key] = [pool for pool in unsure if key not in pool.labels]
        return self._without_key[key]
