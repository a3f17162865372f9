"""Makes jobs of manifests, with the help of the objects that they refer to.

An optional system adds kinds of job in its `jobs` part, which holds `KINDS` and `read(manifest, reader)`. One
whose operator makes ResourceClaimTemplates has a `claims` part, with `MAKER` and `template_of(manifest)`.
"""

from collections.abc import Iterable
from functools import cached_property

from apportion import systems
from apportion.cluster.decision import TurnedDown
from apportion.cluster.integrations.pod_groups import with_pods_grouped
from apportion.cluster.integrations.pod_templates import Template, entries, number, templates
from apportion.cluster.integrations.train_jobs import runtime_of, train_job_templates
from apportion.cluster.jobs import (
    CRON_JOB,
    MIN_PARALLELISM,
    POD,
    PRIORITY_LABEL,
    QUEUE_LABEL,
    TEMPLATES,
    Claim,
    Job,
    PodSet,
    Unreadable,
    is_template,
    system_reader,
    whole_number,
)
from apportion.cluster.objects import Key, Objects
from apportion.cluster.view import Cluster
from apportion.gate.verdict import Verdict
from apportion.kube import job_kinds, kinds
from apportion.kube.fields import FieldPath, Json, dig, merge_patch
from apportion.kube.kinds import Kind
from apportion.kube.manifest import Manifest

CLAIM_TEMPLATE = Kind("resource.k8s.io", "ResourceClaimTemplate")
KUBEFLOW_PRIORITY = ("spec", "runPolicy", "schedulingPolicy", "priorityClass")


class JobReader:
    """Reads jobs for one cluster. An object that stands `beside` the jobs wins over the cluster's own."""

    def __init__(self, cluster: Cluster, beside: Iterable[Verdict] = ()) -> None:
        self.cluster = cluster
        self._sources = (cluster.objects, Objects(beside))
        self.unreadable: list[tuple[Verdict, Unreadable]] = []

    def read_all(self, verdicts: Iterable[Verdict]) -> list[Job]:
        """The jobs in some objects. Those whose pods cannot be worked out are added to `unreadable`."""
        jobs = []
        for verdict in verdicts:
            try:
                jobs.append(self.read(verdict))
            except Unreadable as fault:
                self.unreadable.append((verdict, fault))
        return with_pods_grouped(jobs)

    def read(self, verdict: Verdict) -> Job:
        """The job in one object. Raises Unreadable."""
        manifest = verdict.stored
        if manifest.type in TEMPLATES and not verdict.typed:
            raise Unreadable
        if system := system_reader(manifest.type):
            job: Job = system.read(manifest, self)
            return job
        if manifest.type == job_kinds.TRAIN_JOB:
            return self.job_of(manifest, train_job_templates(manifest, self.find(*runtime_of(manifest))))
        if manifest.kind == "RayJob" and not dig(manifest.data, "spec", "rayClusterSpec"):
            return self._ray_job_without_cluster(manifest)
        job = self.job_of(manifest, templates(manifest.type, manifest.data))
        _apply_rules_of_kind(job, manifest)
        return job

    def find(self, kind: Kind, name: str, namespace: str = "") -> Manifest | None:
        """An object that a job refers to."""
        verdicts = (objects.find(kind, name, namespace) for objects in reversed(self._sources))
        return next((verdict.stored for verdict in verdicts if verdict), None)

    def job_of(self, manifest: Manifest, found: Iterable[Template]) -> Job:
        """A job with these templates, and with the queue and priority that its labels name."""
        namespace = manifest.namespace or "default"
        pod_sets = [self._pod_set(manifest, namespace, template) for template in found]
        if not pod_sets:
            raise Unreadable
        job = Job(manifest.ref, pod_sets, namespace, manifest=manifest, queued_as=manifest.type)
        job.labels_at = _labels_at(manifest)
        if queue := dig(manifest.data, *job.labels_at, QUEUE_LABEL):
            job.queue = str(queue)
        if priority := dig(manifest.data, *job.labels_at, PRIORITY_LABEL):
            job.priority = str(priority)
        return job

    def _pod_set(self, manifest: Manifest, namespace: str, template: Template) -> PodSet:
        body = template.body
        if manifest.type not in TEMPLATES:  # no schema of ours has vouched for its types
            body = {key: dig(body, key) for key in ("metadata", "spec") if dig(body, key)}
            if not is_template(body or None, manifest, self.cluster.gate):
                raise Unreadable
        spec, annotations = dig(body, "spec") or {}, dig(body, "metadata", "annotations") or {}
        claims = []
        for entry in spec.get("resourceClaims") or ():
            name = entry.get("resourceClaimTemplateName")
            claims.append(Claim(name, self._claim_templates.get((namespace, name))))
        return PodSet(template.pods, spec, annotations, template.path, template.least, claims)

    @cached_property
    def _claim_templates(self) -> dict[Key, list[Json]]:
        """The requests for devices of each ResourceClaimTemplate, also of those that an operator makes."""
        found = {}
        for objects in self._sources:
            for part in systems.parts("claims"):
                for verdict in objects.verdicts(part.MAKER):
                    name, requests = part.template_of(verdict.stored)
                    found[verdict.stored.namespace or "default", name] = requests
            for template in objects.typed(CLAIM_TEMPLATE):
                written = entries(dig(template.data, "spec", "spec", "devices", "requests"))
                found[template.namespace or "default", template.name] = [request for _, request in written]
        return found

    def _ray_job_without_cluster(self, manifest: Manifest) -> Job:
        if not dig(manifest.data, "spec", "clusterSelector"):
            raise Unreadable
        job = self.job_of(manifest, [Template(("spec",), 0, {"spec": {"containers": []}})])
        reason = "it runs on a RayCluster that exists already, so Kueue does not queue it"
        job.obstacle = TurnedDown(reason, "unqueued", ("spec", "clusterSelector"), "queue that RayCluster")
        return job


def _labels_at(manifest: Manifest) -> FieldPath:
    """Where the labels that name a job's queue and priority stand."""
    own = ("metadata", "labels")
    if manifest.type == CRON_JOB:
        return ("spec", "jobTemplate", *own)
    if manifest.type == kinds.DEPLOYMENT and not dig(manifest.data, *own, QUEUE_LABEL):
        of_pods = ("spec", "template", *own)
        if dig(manifest.data, *of_pods, QUEUE_LABEL):  # Kueue's pod integration queues each pod
            return of_pods
    return own


def _apply_rules_of_kind(job: Job, manifest: Manifest) -> None:
    """Add what a kind says outside its pod templates and labels."""
    data, first = manifest.data, job.pod_sets[0]
    if manifest.type in (kinds.JOB, CRON_JOB):
        job.queued_as = kinds.JOB
        first.least = whole_number(dig(data, *job.labels_at[:-1], "annotations", MIN_PARALLELISM)) or None
    if manifest.type in (POD, kinds.DEPLOYMENT):
        first.spec = _as_created(first.spec)
    if manifest.type == kinds.DEPLOYMENT and job.labels_at != ("metadata", "labels"):
        job.queued_as = POD
    is_replicated = manifest.type in (kinds.DEPLOYMENT, job_kinds.LEADER_WORKER_SET)
    if is_replicated and (replicas := number(data.get("spec"), "replicas")) > 1:
        job.unmodelled = [f"all but one of its {replicas} replicas, each of which is admitted by itself"]
    if manifest.type in job_kinds.KUBEFLOW_JOBS and (priority := dig(data, *KUBEFLOW_PRIORITY)):
        first.spec = first.spec | {"priorityClassName": str(priority)}
    if manifest.type == kinds.WORKLOAD:
        _read_workload(job, data["spec"])


def _as_created(pod: Json) -> Json:
    """A pod as the API server stores it before Kueue looks: a limit stands in for a missing request."""

    def with_requests(container: Json) -> Json:
        resources = container.get("resources") or {}
        requests = (resources.get("limits") or {}) | (resources.get("requests") or {})
        return dict(merge_patch(container, {"resources": {"requests": requests}}))

    keys = (key for key in ("containers", "initContainers") if pod.get(key))
    return pod | {key: [with_requests(container) for container in pod[key]] for key in keys}


def _read_workload(job: Job, spec: Json) -> None:
    """A Workload names its queue in its spec, needs no integration, and carries its priority as a number."""
    job.queued_as, job.priority = None, None
    job.queue = str(spec.get("queueName") or "") or None
    for pod_set in job.pod_sets:
        pod_set.spec = merge_patch(pod_set.spec, {"priorityClassName": None})
    if spec.get("active") is False:
        job.obstacle = TurnedDown("it is deactivated", field=("spec", "active"))
