"""Kueue's way from a job to a queue, and what it checks before it looks for flavors."""

from msgspec import structs, to_builtins

from apportion.cluster.activity import admits_from, defects
from apportion.cluster.decision import Placement, TurnedDown
from apportion.cluster.flavor_choice import Assignment
from apportion.cluster.jobs import PRIORITY_LABEL, QUEUE_LABEL, Job, PodSet
from apportion.cluster.queues import LocalQueue, Queue
from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube.fields import FieldPath
from apportion.kube.selectors import NAMESPACE_NAME_LABEL, selects
from apportion.kube.words import listing, plural

BUILT_IN_PRIORITIES = ("system-cluster-critical", "system-node-critical")


def admit(cluster: Cluster, job: Job, placement: Placement) -> None:
    """Fill in a placement, or raise TurnedDown."""
    label = (*job.labels_at, QUEUE_LABEL)
    queue, local = _route(cluster, job, label)
    placement.queue, namespace = queue.name, local.namespace if local else job.namespace
    _check_priority(cluster, job)
    if defect := next(defects(cluster, queue), None):
        raise TurnedDown(f"queue {queue.name} is inactive: {defect}", "queue", label)
    if queue.selector is None:
        raise TurnedDown(
            f"queue {queue.name} has no namespaceSelector, so it selects no namespace", "queue", label
        )
    if namespace and admits_from(cluster, queue, namespace) is False:
        raise TurnedDown(f"queue {queue.name} does not select namespace {namespace}", "queue", label)
    if queue.stopped or (local and local.stopped):
        held = (
            f"LocalQueue {local.namespace}/{local.name}" if local and local.stopped else f"queue {queue.name}"
        )
        raise TurnedDown(f"{held} is held by its stopPolicy", "held", label)

    def attempt(pod_sets: list[PodSet]) -> Assignment:
        assignment = Assignment(cluster, queue, namespace)
        placement.refusals = assignment.refusals
        for pod_set in pod_sets:
            assignment.add(pod_set)
        return assignment

    first, partly = job.pod_sets[0], ""
    if first.least and first.least < first.count:  # partial admission takes the most pods that fit
        fits, too_many = first.least, first.count + 1
        while too_many - fits > 1:
            middle = (fits + too_many) // 2
            try:
                attempt([structs.replace(first, count=middle)])
                fits = middle
            except TurnedDown:
                too_many = middle
        partly = f", with {fits} of {plural(first.count, 'pod')}" if fits < first.count else ""
        first = structs.replace(first, count=fits)
    assignment = attempt([first, *job.pod_sets[1:]])

    placement.pools, placement.misfits = assignment.flavors, assignment.misfits
    placement.borrows = bool(assignment.borrowed)
    used = dict.fromkeys(flavor for flavor, _ in assignment.usage)
    where = f" on {listing(used)}" if used else " with no flavor, as it requests nothing that counts"
    how = (
        f", borrowing {listing(assignment.borrowed)}"
        if assignment.borrowed
        else ", within its own quota" * bool(used)
    )
    checks = [check["name"] for check in queue.checks if used.keys() & (check.get("onFlavors") or used)]
    pending = f", once admission check {listing(checks)} passes" if checks else ""
    placement.reason = f"queue {queue.name} admits it{where}{partly}{how}{pending}"


def is_managed(cluster: Cluster, namespace: str) -> bool:
    """Whether Kueue looks at jobs that name no queue in a namespace."""
    selector = cluster.configuration.managed_jobs_namespace_selector
    if selector is None:
        return namespace not in ("kube-system", "kueue-system")
    return selects(
        to_builtins(selector), cluster.namespaces.get(namespace, {NAMESPACE_NAME_LABEL: namespace})
    )


def _route(cluster: Cluster, job: Job, label: FieldPath) -> tuple[Queue, LocalQueue | None]:
    local = _described_entrance(cluster, job) if job.by_any_name else _entrance(cluster, job, label)
    name = local.queue if local else job.queue or ""
    if name not in cluster.queues:
        raise TurnedDown(f"queue {name} does not exist", "queue" if local else "reference", label)
    return cluster.queues[name], local


def _entrance(cluster: Cluster, job: Job, label: FieldPath) -> LocalQueue:
    namespace = job.namespace or "default"
    if job.queue:
        if local := cluster.local_queues.get((namespace, job.queue)):
            return local
        raise TurnedDown(f"LocalQueue {namespace}/{job.queue} does not exist", "reference", label)
    managed = is_managed(cluster, namespace)
    if managed and (local := cluster.local_queues.get((namespace, "default"))):
        return local
    if managed and cluster.configuration.manage_jobs_without_queue_name:
        raise TurnedDown("it names no queue, and manageJobsWithoutQueueName keeps it suspended", "job", label)
    raise TurnedDown(f"it has no {QUEUE_LABEL} label, so it runs outside all quota", "unqueued", label)


def _described_entrance(cluster: Cluster, job: Job) -> LocalQueue | None:
    """The best LocalQueue that leads to the named queue, or that has that name."""
    queue = cluster.queues.get(job.queue or "")
    if job.namespace and (named := cluster.local_queues.get((job.namespace, job.queue or ""))):
        return named
    if queue is None:
        namesakes = [local for local in cluster.local_queues.values() if local.name == job.queue]
        if not job.namespace and len({local.queue for local in namesakes}) > 1:
            spaces = listing(local.namespace for local in namesakes)
            raise TurnedDown(
                f"there is a LocalQueue {job.queue} in each of {spaces}; name the namespace", "reference"
            )
        return namesakes[0] if namesakes and not job.namespace else None
    entrances = [
        local for local in cluster.entrances.get(queue.name, ()) if job.namespace in (None, local.namespace)
    ]
    if not entrances and (cluster.local_queues or cluster.context.scheduler) and not cluster.kaiwo:
        where = f" in namespace {job.namespace}" if job.namespace else ""
        if (
            job.namespace or queue.selector != {}
        ):  # anyone may add a LocalQueue for a queue that is open to all
            raise TurnedDown(f"no LocalQueue{where} leads to queue {queue.name}", "queue")
    return min(
        entrances,
        key=lambda local: (admits_from(cluster, queue, local.namespace) is False, local.stopped),
        default=None,
    )


def _check_priority(cluster: Cluster, job: Job) -> None:
    if job.priority:
        if not cluster.exists(kinds.WORKLOAD_PRIORITY_CLASS, job.priority):
            field = (*job.labels_at, PRIORITY_LABEL)
            raise TurnedDown(f"WorkloadPriorityClass {job.priority} does not exist", "reference", field)
        return
    for pod_set in job.pod_sets:
        name = pod_set.spec.get("priorityClassName")
        if name and name not in BUILT_IN_PRIORITIES and not cluster.exists(kinds.PRIORITY_CLASS, name):
            field = (*pod_set.path, "spec", "priorityClassName")
            raise TurnedDown(f"PriorityClass {name} does not exist", "reference", field)
