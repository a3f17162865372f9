"""A job as a scheduler sees it: sets of identical pods, a queue and a priority.

`integrations/reader.py` makes jobs of manifests.
"""

from types import ModuleType
from typing import Any

from msgspec import Struct

from apportion import systems
from apportion.cluster.context import Expectation
from apportion.cluster.decision import TurnedDown
from apportion.gate.admission import Gate
from apportion.kube import job_kinds, kinds
from apportion.kube.fields import FieldPath, Json, merge_patch
from apportion.kube.kinds import Kind
from apportion.kube.manifest import Manifest

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
PRIORITY_LABEL = "kueue.x-k8s.io/priority-class"
REQUIRED_TOPOLOGY = "kueue.x-k8s.io/podset-required-topology"
PREFERRED_TOPOLOGY = "kueue.x-k8s.io/podset-preferred-topology"
ANY_TOPOLOGY = "kueue.x-k8s.io/podset-unconstrained-topology"
SLICE_TOPOLOGY = "kueue.x-k8s.io/podset-slice-required-topology"
SLICE_SIZE = "kueue.x-k8s.io/podset-slice-size"
POD_SET_GROUP = "kueue.x-k8s.io/podset-group-name"
MIN_PARALLELISM = "kueue.x-k8s.io/job-min-parallelism"
ELASTIC = "kueue.x-k8s.io/elastic-job"

CRON_JOB = Kind("batch", "CronJob")
POD = Kind("", "Pod")
STATEFUL_SET = Kind("apps", "StatefulSet")
# Where each built-in workload keeps its pod template.
TEMPLATES: dict[tuple[str, str], FieldPath] = {
    kinds.JOB: ("spec", "template"),
    CRON_JOB: ("spec", "jobTemplate", "spec", "template"),
    POD: (),
    kinds.DEPLOYMENT: ("spec", "template"),
    STATEFUL_SET: ("spec", "template"),
    kinds.DAEMON_SET: ("spec", "template"),
}
_MOST_DIGITS = 10  # of a number in a label or annotation, which Kueue reads into 32 bits


class Claim(Struct):
    """An entry of a pod's `resourceClaims`, with the requests for devices that its template makes."""

    template: str | None  # None for a claim that is shared, and so names no template
    requests: list[Json] | None  # None if the template is not among the inputs


class PodSet(Struct):
    """The pods that are made from one template."""

    count: int
    spec: Json
    annotations: dict[str, str] = {}
    path: FieldPath = ()  # of the template
    least: int | None = None  # the fewest pods that it accepts, if it takes fewer than `count`
    claims: list[Claim] = []


class Job(Struct):
    ref: str
    pod_sets: list[PodSet]
    namespace: str | None = None  # None where any namespace of the queue will do
    queue: str | None = None  # the LocalQueue, or the queue of a scheduler that has none
    priority: str | None = None
    manifest: Manifest | None = None  # None for a job that is only described
    labels_at: FieldPath = ("metadata", "labels")  # where the labels for its queue and priority stand
    by_any_name: bool = False  # whether `queue` may also be the name of a ClusterQueue
    queued_as: tuple[str, str] | None = None  # the kind whose integration Kueue needs, if it needs one
    obstacle: TurnedDown | None = None  # what keeps it from being queued, whatever the queue
    unmodelled: list[str] = []  # what reading it had to leave out

    def submitted(self, namespace: str, local_queue: str | None) -> Json:
        """The object that the API server would be sent."""
        template = {"spec": self.pod_sets[0].spec}
        plain = {"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": template}}
        patch: Json = {QUEUE_LABEL: local_queue, PRIORITY_LABEL: self.priority}
        for key in reversed(self.labels_at):
            patch = {str(key): patch}
        labelled = merge_patch(self.manifest.data if self.manifest else plain, patch)
        return dict(merge_patch(labelled, {"metadata": {"namespace": namespace}}))


class Unreadable(Exception):
    """Raised for a job whose pods cannot be worked out. The arguments are empty if its shape is wrong."""

    def __init__(self, problem: str = "", field: FieldPath = ("kind",), hint: str = "") -> None:
        super().__init__(problem)
        self.problem, self.field, self.hint = problem, field, hint

    def about(self, manifest: Manifest) -> str:
        """The message of a finding on the job."""
        return ": ".join(filter(None, [f"cannot read the pods of {manifest.ref}", self.problem]))


def whole_number(text: Any) -> int | None:
    """The number in a label or annotation, or None if it holds no number from 0 up."""
    digits = str(text).removeprefix("+")
    if digits.isascii() and digits.isdecimal() and len(digits) <= _MOST_DIGITS:
        return int(digits)
    return None


def described(ref: str, expectation: Expectation, namespace: str | None = None) -> Job:
    """The job that an expectation describes."""
    spec = {
        "containers": [
            {"name": "main", "resources": {"requests": expectation.requests, "limits": expectation.requests}}
        ],
        "nodeSelector": expectation.node_selector,
        "tolerations": [_toleration(text) for text in expectation.tolerations],
    }
    annotations = {REQUIRED_TOPOLOGY: expectation.topology} if expectation.topology else {}
    return Job(
        ref,
        [PodSet(expectation.count, spec, annotations)],
        namespace,
        expectation.queue,
        expectation.priority,
        by_any_name=True,
    )


def is_template(template: Any, owner: Manifest, gate: Gate) -> bool:
    """Whether a pod template of a kind whose schema we lack passes that of a PodTemplate."""
    data = {"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "pods"}, "template": template}
    return isinstance(template, dict) and gate.admit(Manifest.of(data, owner.origin)).typed


def _toleration(text: str) -> Json:
    """A toleration written as `key=value:Effect`, where the value and the effect are optional."""
    pair, _, effect = text.partition(":")
    key, equals, value = pair.partition("=")
    if equals:
        return {"key": key, "effect": effect, "value": value}
    return {"key": key, "effect": effect, "operator": "Exists"}


def has_pods(kind: tuple[str, str]) -> bool:
    """Whether objects of a group and kind are jobs that users write."""
    return kind in TEMPLATES or kind in job_kinds.JOBS or system_reader(kind) is not None


def system_reader(kind: tuple[str, str]) -> ModuleType | None:
    """The `jobs` part of the optional system whose kind of job this is."""
    part = systems.part(systems.of_group(kind[0]), "jobs")
    return part if part and kind in part.KINDS else None
