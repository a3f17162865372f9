"""A workload in the admission loop, and the quota that it holds once admitted."""

from typing import TYPE_CHECKING, Any

from msgspec import Struct

from apportion.cluster.decision import TurnedDown
from apportion.cluster.jobs import PodSet
from apportion.cluster.loop.accounts import Pair
from apportion.cluster.loop.accounts import Usage as Charges
from apportion.cluster.queues import LocalQueue
from apportion.kube.quantity import Quantity, is_gpu

if TYPE_CHECKING:
    from apportion.cluster.loop.queues import QueueState
    from apportion.cluster.loop.shapes import Refusals, Shape


class Admission(Struct):
    """The quota that a workload holds."""

    queue: str  # the ClusterQueue
    usage: dict[Pair, Quantity]  # of all its pods, by flavor and resource
    counts: list[int]  # the pods admitted of each pod set
    time: float  # of the reservation, in seconds

    @property
    def flavors(self) -> dict[str, str]:
        """The flavor of each resource. Where pod sets differ, that of the later one."""
        return {resource: flavor for flavor, resource in self.usage}

    @property
    def pools(self) -> list[str]:
        return list(dict.fromkeys(flavor for flavor, _ in self.usage))

    @property
    def main_usage(self) -> dict[Pair, Quantity]:
        """The part of `usage` by which people size a job: its GPUs, or else its CPUs."""
        gpus = {pair: amount for pair, amount in self.usage.items() if amount and is_gpu(pair[1])}
        return gpus or {pair: amount for pair, amount in self.usage.items() if pair[1] == "cpu"}


class Workload(Struct, eq=False):
    """One job. A State writes to it, so each State needs Workloads of its own."""

    name: str
    pod_sets: list[PodSet]
    namespace: str | None = None  # None where any namespace of the queue will do
    local_queue: LocalQueue | None = None
    queue: str | None = None  # the ClusterQueue; that of `local_queue` if left out
    priority: int = 0
    created: float = 0.0  # its place in the queue, in seconds
    uid: str = ""  # breaks ties, before the order of submission does
    returns: bool = True  # whether it queues again after an eviction; a bare Pod is deleted instead
    may_preempt: bool = True  # if not, it only takes quota that is free
    source: Any = None  # the caller's own record of it

    # What the State has made of it.
    admission: Admission | None = None  # while it holds quota
    refusal: TurnedDown | None = None  # why it is in no queue, and so cannot start whatever else finishes
    refusals: "Refusals | None" = None  # set this to learn why flavors turn it down

    # The loop's own bookkeeping.
    serial: int = 0
    home: "QueueState | None" = None  # where it waits or runs
    shape: "Shape | None" = None
    demands: int = 0  # its bits in its queue's `Asks`, while it waits
    charges: Charges = []  # `admission.usage`, in its queue's accounts
    victim_rank: tuple[int, float, int, str, int] = (0, 0.0, 0, "", 0)  # the lowest is evicted first
    loops_with: frozenset["Workload"] = frozenset()  # those that it has evicted again and again
