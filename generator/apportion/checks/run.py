"""Every check, in the order in which it runs."""

from collections.abc import Callable, Iterable

from apportion.checks import capacity
from apportion.cluster.view import Cluster
from apportion.kube.findings import Finding

Check = Callable[[Cluster], Iterable[Finding]]

CHECKS: tuple[Check, ...] = (capacity.quota_over_capacity,)


def run_checks(cluster: Cluster) -> list[Finding]:
    return [finding for check in CHECKS for finding in check(cluster)]
