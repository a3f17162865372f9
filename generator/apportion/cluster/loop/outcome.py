"""What Kueue does until it has nothing more to do: the workloads that it starts and evicts."""

from msgspec import Struct

from apportion.cluster.loop.nomination import Nomination
from apportion.cluster.loop.workloads import Admission, Workload


class Started(Struct):
    workload: Workload
    admission: Admission
    nomination: Nomination


class Evicted(Struct):
    workload: Workload
    admission: Admission  # what it lost
    by: Workload | None  # the preemptor; None where a stopPolicy drains its queue


class Outcome(Struct):
    events: list[Started | Evicted] = []  # in order
    endless: list[Workload] = []  # those that evict one another without end, until the model stops them

    @property
    def evicted(self) -> list[Workload]:
        """The workloads that ran before and were evicted, even if they started again."""
        first = {event.workload: event for event in reversed(self.events)}
        return [workload for workload, event in first.items() if isinstance(event, Evicted)][::-1]

    @property
    def started(self) -> list[Workload]:
        """The workloads that waited before and run now."""
        first = {event.workload: event for event in reversed(self.events)}
        began = (workload for workload, event in first.items() if isinstance(event, Started))
        return [workload for workload in began if workload.admission][::-1]
