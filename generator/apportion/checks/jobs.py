"""Jobs that could not run even on an empty cluster: those among the inputs, and the entries of `expect`."""

from collections import Counter
from collections.abc import Iterator

from msgspec import structs

from apportion.checks import rules
from apportion.checks.job_caveats import not_modelled, shared_gpus
from apportion.checks.kueue.misplaced import misplaced
from apportion.checks.wording import define_or_correct
from apportion.cluster.context import Expectation
from apportion.cluster.decision import Placement
from apportion.cluster.integrations.reader import JobReader
from apportion.cluster.jobs import QUEUE_LABEL, Job, described, has_pods
from apportion.cluster.placement import place
from apportion.cluster.requests import LimitRanges, pod_requests
from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube.fields import FieldPath
from apportion.kube.findings import Finding, Rule, Severity, suggest
from apportion.kube.quantity import UNIT, is_gpu
from apportion.kube.words import listing


def judge(cluster: Cluster, job: Job, placement: Placement) -> Iterator[Finding]:
    """The findings of `place`: a job's faults, and what the answer leaves out if it is admitted."""
    yield from _faults(cluster, job, placement)
    if not placement.admitted:
        return
    parts = not_modelled(cluster, job)
    if placement.unknown_workers:
        parts.append(f"whether worker {listing(placement.unknown_workers, 'or')} would admit it")
    if parts:
        message = f"the answer for {job.ref} leaves out {'; '.join(parts)}"
        yield _finding(rules.JOB_NOT_MODELLED, job, (), message, "check those on the cluster")


def _faults(cluster: Cluster, job: Job, placement: Placement) -> Iterator[Finding]:
    """The findings for a job that bypasses Kueue, is turned down, or does not get the nodes that it needs."""
    who = job.ref if job.manifest else "the job"
    if placement.cause == "unqueued":
        hint = placement.hint or f"label it {QUEUE_LABEL}: NAME, or add a LocalQueue named default"
        yield _finding(rules.JOB_BYPASSES_QUOTA, job, placement.field, f"{who}: {placement.reason}", hint)
    elif not placement.admitted:
        by_pool = placement.cause == "pools"
        message = f"{who} is never admitted: {placement.reason}"
        finding = _finding(rules.JOB_NOT_ADMITTED, job, placement.field, message, _hint(placement))
        notes = tuple(f"{pool}: {why}" for pool, why in placement.refusals.items() if by_pool)
        yield structs.replace(
            finding, notes=notes, about=_obstacle(placement), extent=_extent(cluster, job, placement)
        )
    for misfit in placement.misfits:
        path = (*job.pod_sets[0].path, "spec")
        hint = "change the pods to fit, or steer the job to another pool with a node selector"
        finding = _finding(rules.POD_FITS_NO_NODE, job, path, f"quota admits {who}, but {misfit}", hint)
        yield structs.replace(finding, extent=_extent(cluster, job, placement))
    if not placement.misfits:
        yield from _on_shared_gpus(cluster, job, placement)


def _on_shared_gpus(cluster: Cluster, job: Job, placement: Placement) -> Iterator[Finding]:
    """A pod that asks for several GPUs expects whole ones. One that asks for one may well mean a slice."""
    for resource, flavor, replicas in shared_gpus(cluster, placement):
        requests = (pod_requests(pod_set.spec, LimitRanges(), cluster.objects) for pod_set in job.pod_sets)
        severity: Severity = "warning" if any(each.get(resource, 0) > UNIT for each in requests) else "note"
        who = job.ref if job.manifest else "the job"
        message = f"{who} gets slices and not whole GPUs: on {flavor}, {replicas} {resource} share each GPU"
        hint = f"select another pool's nodes, or advertise the slices as {resource}.shared"
        finding = _finding(rules.JOB_GETS_SHARED_GPUS, job, (), message, hint, severity)
        yield structs.replace(finding, about=(flavor, resource))


def jobs_among_inputs(cluster: Cluster) -> Iterator[Finding]:
    """Place each job among the inputs. A broken queue has its own finding, so its jobs get none."""
    by_kind = cluster.objects.by_kind
    verdicts = [verdict for kind in filter(has_pods, by_kind) for verdict in by_kind[kind].values()]
    if not verdicts or not cluster.scheduler.uses_kueue:
        return
    reader = JobReader(cluster)
    served = {namespace for namespace, _ in cluster.local_queues}
    for job in reader.read_all(verdicts):
        assert job.manifest
        if not job.queue and (job.manifest.type != kinds.JOB or job.namespace not in served):
            continue
        if not job.queue and misplaced(cluster, job.manifest, QUEUE_LABEL):
            continue  # misplaced-setting reports the cause
        placement = place(cluster, job)
        if placement.cause == "reference":
            yield from _dangling(cluster, job, placement)
            continue
        if placement.cause == "queue" or (placement.cause == "unqueued" and not _uses_gpus(cluster, job)):
            continue
        # The mappings of its claims may well be in a Configuration that is kept elsewhere.
        has_claims = any(pod_set.claims for pod_set in job.pod_sets)
        is_mild = placement.cause == "held" or (has_claims and not cluster.configuration.is_known)
        for finding in _faults(cluster, job, placement):
            if is_mild and finding.severity == "error":
                finding = structs.replace(finding, severity="warning")
            yield finding
    for verdict, why in reader.unreadable:
        if why.problem and cluster.queues:
            yield rules.JOB_NOT_MODELLED.on(
                verdict.manifest, why.field, why.about(verdict.manifest), why.hint
            )


def expectations(cluster: Cluster) -> Iterator[Finding]:
    """Place the job that each entry of `expect` describes, and compare the outcome with the entry."""
    for name, expected in cluster.context.expect.items():
        job = described(name, expected)
        placement = place(cluster, job)
        failure = _failure(expected, placement)
        if not failure:
            continue
        field, problem = failure
        hint = f"undo the change that causes this, or update expect.{name} if the change is intended"
        location = cluster.locate("expect", name, field)
        finding = rules.EXPECTATION.at(location, f"expectation {name} fails: {problem}", hint)
        pools = cluster.context.pools
        wanted = [expected.pool] if expected.pool else placement.shortfalls  # those with too little quota
        stopped = next((pool for pool in wanted if pool in pools and pools[pool].draining), None)
        if expected.admitted and stopped:
            message = f"expectation {name} is suspended while pool {stopped} is {pools[stopped].state}"
            hint = "" if pools[stopped].held else "set its `pool` to the one that takes over"
            finding = structs.replace(finding, severity="note", message=message, hint=hint)
        if expected.admitted and field != "pool":
            finding = structs.replace(finding, extent=_extent(cluster, job, placement))
        yield structs.replace(finding, object=f"Expectation/{name}", about=(field, *_obstacle(placement)))


def _failure(expected: Expectation, placement: Placement) -> tuple[str, str] | None:
    """The key of an expectation that a placement contradicts, and how it does."""
    if expected.admitted and not placement.admitted:
        return "queue", f"its job is turned down: {placement.full_reason}"
    if not expected.admitted and placement.cause == "reference":
        return "queue", f"it proves nothing: {placement.reason}"
    is_undecided = placement.unknown_workers and not placement.admitting_workers
    if not expected.admitted and placement.admitted and not is_undecided:
        return "admitted", f"its job must be turned down, but {placement.reason}"
    pools = sorted(set(placement.pools.values()))
    if placement.admitted and expected.pool and expected.pool not in pools:
        problem = f"its job lands on {listing(pools) or 'no pool'}, not {expected.pool}"
        if refusal := placement.refusals.get(expected.pool):
            problem += f"; {expected.pool} turns it down: {refusal}"
        return "pool", problem
    if placement.misfits:
        return "requests", f"quota admits its job, but {placement.misfits[0]}"
    return None


def _dangling(cluster: Cluster, job: Job, placement: Placement) -> Iterator[Finding]:
    """A job that names a queue or priority class which is not among the inputs."""
    assert job.manifest
    is_about_queue = placement.field[-1] == QUEUE_LABEL
    if is_about_queue and cluster.exists(kinds.LOCAL_QUEUE, job.queue or "", job.namespace or ""):
        return  # the LocalQueue is there, and the gate has reported its fault
    if is_about_queue and job.by_any_name:
        return  # it is of a system's own kind, and that system's checks report its queue
    written = cluster.objects.find(kinds.Kind(*job.manifest.type), job.manifest.name, job.manifest.namespace)
    # Kueue's objects may all be kept elsewhere, or the job may get its namespace when it is applied.
    # An operator that we do not know may make a ResourceClaimTemplate.
    is_about_claim = "resourceClaims" in placement.field
    is_certain = cluster.queues and written and written.manifest.namespace and not is_about_claim
    severity: Severity = "error" if is_certain else "warning"
    finding = _finding(
        rules.MISSING_REFERENCE, job, placement.field, placement.reason, _hint(placement), severity
    )
    yield structs.replace(finding, about=_obstacle(placement))


def _obstacle(placement: Placement) -> tuple[str, ...]:
    """What stops a job: the kind and name of what is missing, or else the cause and the queue."""
    if unknown := placement.unknown:
        return unknown.kind, unknown.name
    return placement.cause or "", placement.queue or ""


def _extent(cluster: Cluster, job: Job, placement: Placement) -> tuple[tuple[str, float], ...]:
    """How far a job is from running, so that `diff` can tell when the fault grows."""
    if placement.shortfalls:
        return (("shortfall", min(placement.shortfalls.values())),)
    if placement.cause != "job" and not placement.misfits:
        return ()
    demand: Counter[str] = Counter()
    for pod_set in job.pod_sets:
        for resource, amount in pod_requests(pod_set.spec, LimitRanges(), cluster.objects).items():
            demand[resource] += amount * pod_set.count
    return tuple(sorted(demand.items()))


def _hint(placement: Placement) -> str:
    if placement.hint:
        return placement.hint
    if placement.cause in ("job", "pools"):
        return "change what the job asks for, or what the queue allows"
    if placement.cause == "reference":
        if not placement.unknown:
            return "name a queue and a priority class that exist"
        kind, name, known = placement.unknown
        return suggest(name, known, define_or_correct(kind, name))
    if placement.cause == "held":
        return "set the queue's stopPolicy to None, or send the job to another queue"
    return (
        "`apportion validate` shows the line that makes the queue unusable; or send the job to another queue"
    )


def _uses_gpus(cluster: Cluster, job: Job) -> bool:
    requests = (pod_requests(pod_set.spec, LimitRanges(), cluster.objects) for pod_set in job.pod_sets)
    has_claims = any(pod_set.claims for pod_set in job.pod_sets)
    return has_claims or any(amount and is_gpu(name) for each in requests for name, amount in each.items())


def _finding(
    rule: Rule, job: Job, path: FieldPath, message: str, hint: str, severity: Severity | None = None
) -> Finding:
    """A finding on a job's manifest. A job that is described on the command line has none."""
    if job.manifest:
        return rule.on(job.manifest, path, message, hint, severity=severity)
    return rule.at(None, message, hint, severity=severity)
