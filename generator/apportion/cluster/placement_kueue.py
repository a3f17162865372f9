"""How Kueue admits a job: it finds the job's queue, checks that the queue may take it, then runs its loop.

Follows pkg/controller/jobframework/reconciler.go of Kueue 0.19.2.
"""

from msgspec import to_builtins

from apportion.cluster.activity import admits_from, check_open
from apportion.cluster.admission_policies import denials
from apportion.cluster.decision import Placement, TurnedDown
from apportion.cluster.dispatch import dispatch
from apportion.cluster.integrations.webhooks import check_job
from apportion.cluster.jobs import PRIORITY_LABEL, QUEUE_LABEL, Job, PodSet
from apportion.cluster.loop.outcome import Started
from apportion.cluster.loop.shapes import Refusals
from apportion.cluster.loop.state import State
from apportion.cluster.loop.workloads import Workload
from apportion.cluster.queues import LocalQueue, Queue
from apportion.cluster.requests import over_resource_quota
from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube import kueue_features as features
from apportion.kube.fields import FieldPath
from apportion.kube.priorities import BUILT_IN_PRIORITIES
from apportion.kube.quantity import show
from apportion.kube.selectors import LONGEST_LABEL_VALUE, selects
from apportion.kube.words import listing, plural


def admit(cluster: Cluster, job: Job, placement: Placement) -> None:
    """Fill in where a job would run on an empty cluster, or raise TurnedDown."""
    workload = workload_for(cluster, job, placement)
    place_alone(cluster, workload, placement)
    if workload.queue in cluster.manager_queues:
        dispatch(cluster, job, workload.local_queue, placement)


def workload_for(cluster: Cluster, job: Job, placement: Placement) -> Workload:
    """The Workload that Kueue would make of a job. Names its queue in `placement`, or raises TurnedDown."""
    label = (*job.labels_at, QUEUE_LABEL)
    local: LocalQueue | None
    if job.by_any_name:
        local = local_queue_by_any_name(cluster, job)
    else:
        local = _local_queue_by_label(cluster, job, label)
    queue = _cluster_queue(cluster, job, local, label)
    namespace = local.namespace if local else job.namespace
    placement.queue = queue.name
    _check_managed(cluster, namespace, label)
    check_job(cluster, job)
    priority = priority_of(cluster, job)
    if local:
        _check_policies(cluster, job, local.namespace, local.name)
    check_open(cluster, queue, local, namespace, label)
    if local and len(local.name) > LONGEST_LABEL_VALUE:
        reason = f"the name of its LocalQueue is too long for the label {QUEUE_LABEL}"
        raise TurnedDown(reason, "queue", label)
    return Workload(job.ref, job.pod_sets, namespace, local, queue.name, priority)


def _cluster_queue(cluster: Cluster, job: Job, local: LocalQueue | None, label: FieldPath) -> Queue:
    """The ClusterQueue that the job's LocalQueue points to, or else the one that the job names itself."""
    name = local.queue if local else job.queue or ""
    if name in cluster.queues:
        return cluster.queues[name]
    if local:
        raise TurnedDown(
            f"LocalQueue {local.name} leads to queue {name}, which does not exist", "queue", label
        )
    raise TurnedDown.no_such("queue", name, cluster.queues, label)


def place_alone(cluster: Cluster, workload: Workload, placement: Placement) -> None:
    """Run the admission loop with no other workload, and fill in a placement or raise TurnedDown."""
    refusals = workload.refusals = Refusals()
    placement.refusals, placement.shortfalls = refusals.reasons, refusals.shortfalls
    state = State(cluster)
    state.submit(workload)
    events = state.settle().events
    if not events:
        refusal = workload.refusal or refusals.last
        assert refusal
        raise refusal
    assert isinstance(events[0], Started)
    nomination, admission = events[0].nomination, events[0].admission
    used = dict.fromkeys(nomination.flavors)
    placement.pools, placement.borrows = admission.flavors, bool(borrowed_by(workload))
    placement.refusals = {pool: why for pool, why in refusals.reasons.items() if pool not in used}
    placement.shortfalls = {}
    for part, flavors, fit in nomination.shape.on_nodes(nomination.flavors):
        placement.misfits += over_resource_quota(
            cluster.objects, workload.namespace or "", part.per_pod, part.pod_set.count
        )
        if pending := fit.pending_reason():
            placement.misfits.append(pending.reason)
            placement.shortfalls.update(
                (flavor.name, pending.shortfall) for flavor in flavors if pending.shortfall
            )
    placement.reason = f"{nomination.queue.holder.title} admits it {describe_admission(workload)}"


def borrowed_by(workload: Workload) -> list[str]:
    """What a running workload takes beyond its queue's nominal quota, as in `8 nvidia.com/gpu`."""
    excess = ((account.pair[1], min(amount, -account.unused)) for account, amount in workload.charges)
    return [f"{show(resource, amount)} {resource}" for resource, amount in excess if amount > 0]


def describe_admission(workload: Workload) -> str:
    """Where and how a running workload was admitted, as in `on h100, within its own quota`."""
    assert workload.admission and workload.home
    used = workload.admission.pools
    clauses = [f"on {listing(used)}" if used else "with no flavor"]
    admitted, wanted = sum(workload.admission.counts), sum(pod_set.count for pod_set in workload.pod_sets)
    if admitted < wanted:
        clauses.append(f"with {admitted} of {plural(wanted, 'pod')}")
    if borrowed := borrowed_by(workload):
        clauses.append(f"borrowing {listing(borrowed)}")
    else:
        clauses.append("within its own quota")
    if checks := workload.home.holder.checks_on(used):
        clauses.append(f"once admission check {listing(checks)} passes")
    return ", ".join(clauses)


def _check_policies(cluster: Cluster, job: Job, namespace: str, local: str | None) -> None:
    if denial := next(denials(cluster, job.submitted(namespace, local), namespace), None):
        raise TurnedDown(denial, field=job.labels_at)


def _check_managed(cluster: Cluster, namespace: str | None, label: FieldPath) -> None:
    """Turn down a job in a namespace that Kueue is configured to ignore."""
    always = features.NAMESPACE_SELECTOR_ALWAYS_HOLDS.is_in(cluster.context.versions.kueue)
    if always and namespace and namespace in cluster.namespaces and not _is_managed(cluster, namespace):
        raise TurnedDown(f"Kueue's managedJobsNamespaceSelector leaves out {namespace}", "job", label)


def _is_managed(cluster: Cluster, namespace: str) -> bool:
    """Whether Kueue's `managedJobsNamespaceSelector` selects a namespace."""
    selector = cluster.configuration.managed_jobs_namespace_selector
    if selector is None:
        return namespace not in ("kube-system", "kueue-system")
    return selects(to_builtins(selector), cluster.labels_of(namespace))


def _local_queue_by_label(cluster: Cluster, job: Job, label: FieldPath) -> LocalQueue:
    """The LocalQueue that the job's label names, or else its namespace's LocalQueue `default`."""
    namespace = job.namespace or "default"
    if job.queue:
        if local := cluster.local_queues.get((namespace, job.queue)):
            return local
        known = cluster.objects.names(kinds.LOCAL_QUEUE, namespace)
        raise TurnedDown.no_such("LocalQueue", job.queue, known, label, f" in namespace {namespace}")
    managed = _is_managed(cluster, namespace)
    if managed and (local := cluster.local_queues.get((namespace, "default"))):
        return local
    _check_policies(cluster, job, namespace, None)
    if managed and cluster.configuration.manage_jobs_without_queue_name:
        raise TurnedDown("it names no queue, and manageJobsWithoutQueueName keeps it suspended", "job", label)
    raise TurnedDown(f"it has no {QUEUE_LABEL} label, so it runs outside all quota", "unqueued", label)


def local_queue_by_any_name(cluster: Cluster, job: Job) -> LocalQueue | None:
    """The LocalQueue for a job whose `queue` may name either a LocalQueue or a ClusterQueue."""
    name, namespace = job.queue or "", job.namespace
    if namespace and (local := cluster.local_queues.get((namespace, name))):
        return local
    if name in cluster.queues:
        return _best_local_queue(cluster, cluster.queues[name], namespace)
    if namespace:
        return None
    namesakes = [local for local in cluster.local_queues.values() if local.name == name]
    if len({local.queue for local in namesakes}) > 1:
        namespaces = listing(local.namespace for local in namesakes)
        raise TurnedDown(f"{namespaces} each have a LocalQueue {name}; name the namespace", "reference")
    return next(iter(namesakes), None)


def _best_local_queue(cluster: Cluster, queue: Queue, namespace: str | None) -> LocalQueue | None:
    """Of the LocalQueues that point to a queue, the one through which a job is likeliest to be admitted."""

    def obstacles(local: LocalQueue) -> tuple[bool, bool, bool]:
        is_unselected = admits_from(cluster, queue, local.namespace) is False
        return is_unselected, len(local.name) > LONGEST_LABEL_VALUE, local.stopped

    local_queues = cluster.local_queues_to.get(queue.name, [])
    if namespace is not None:
        local_queues = [local for local in local_queues if local.namespace == namespace]
    if local_queues:
        return min(local_queues, key=obstacles)

    # LocalQueues may be kept in another repository, or made by the scheduler's operator.
    all_are_known = (cluster.local_queues or cluster.is_rendered) and not cluster.scheduler.makes_local_queues
    if not all_are_known:
        return None
    if namespace:
        raise TurnedDown(f"no LocalQueue in namespace {namespace} leads to {queue.title}", "queue")
    if queue.selector != {}:  # anyone may add a LocalQueue for a queue that is open to all namespaces
        raise TurnedDown(f"no LocalQueue leads to {queue.title}", "queue")
    return None


def priority_of(cluster: Cluster, job: Job) -> int:
    """A job's priority, or TurnedDown if its class is missing. Kueue's label overrides the pods' class."""
    if job.priority:
        if not cluster.exists(kinds.WORKLOAD_PRIORITY_CLASS, job.priority):
            field = (*job.labels_at, PRIORITY_LABEL)
            raise TurnedDown.no_such("WorkloadPriorityClass", job.priority, cluster.priorities, field)
        if len(job.priority) > LONGEST_LABEL_VALUE:
            raise TurnedDown(f"the name of its priority class is too long for the label {PRIORITY_LABEL}")
        return cluster.priorities[job.priority].value if job.priority in cluster.priorities else 0
    named = [pod_set for pod_set in job.pod_sets if pod_set.spec.get("priorityClassName")]
    values = [_pod_priority(cluster, pod_set) for pod_set in named]
    if values:
        return values[0]
    classes = (found.data for found in cluster.objects.typed(kinds.PRIORITY_CLASS))
    return min((found.get("value") or 0 for found in classes if found.get("globalDefault")), default=0)


def _pod_priority(cluster: Cluster, pod_set: PodSet) -> int:
    name = pod_set.spec["priorityClassName"]
    if name in BUILT_IN_PRIORITIES:
        return BUILT_IN_PRIORITIES[name]
    if not cluster.exists(kinds.PRIORITY_CLASS, name):
        field = (*pod_set.path, "spec", "priorityClassName")
        raise TurnedDown.no_such("PriorityClass", name, cluster.objects.names(kinds.PRIORITY_CLASS), field)
    found = cluster.objects.get(kinds.PRIORITY_CLASS, name)
    return (found.data.get("value") or 0) if found else 0
