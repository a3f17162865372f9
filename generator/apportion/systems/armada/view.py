"""Armada's priority classes, pools and queues, as its components load them over their built-in values.

Follows config/{scheduler,server,executor}/config.yaml of Armada v0.22.7.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Generic, TypeVar

from msgspec import Struct, ValidationError, convert

from apportion.cluster.pools import Pool, Terms
from apportion.cluster.view import Cluster
from apportion.kube.fields import FieldPath, Json, dig, merge_patch
from apportion.kube.kinds import Kind
from apportion.kube.manifest import Manifest
from apportion.kube.memo import per_object
from apportion.systems.armada.built_in import BUILT_IN_MAPS, RESERVATION_TAINT
from apportion.systems.armada.files import config_path, file_kind
from apportion.systems.armada.gate import defaults, load
from apportion.systems.armada.kinds import (
    ARMADA_EXECUTOR,
    ARMADA_QUEUE,
    ARMADA_SCHEDULER,
    ARMADA_SERVER,
)
from apportion.systems.armada.sections import (
    ArmadaPool,
    ArmadaQueue,
    Executor,
    Scheduling,
    Submission,
)

_ABSENCE = ("NotIn", "DoesNotExist")  # the operators that a node without the label meets
Settings = TypeVar("Settings")


class Loaded(Struct, Generic[Settings]):
    """One of Armada's files, with its settings once the built-in values are merged in."""

    manifest: Manifest
    settings: Settings
    root: FieldPath = ()  # where the settings stand in the file

    def path(self, *steps: str | int) -> FieldPath:
        """The path of a setting, with its keys in the case in which the file has them."""
        data, path = self.manifest.data, []
        for step in (*self.root, *steps):
            if isinstance(data, dict) and isinstance(step, str) and step not in data:
                step = next((key for key in data if key.lower() == step.lower()), step)
            path.append(step)
            data = dig(data, step)
        return tuple(path)

    def writes(self, *steps: str | int) -> bool:
        """Whether a setting is the file's own rather than built in."""
        return dig(self.manifest.data, *self.path(*steps)) is not None


class Armada(Struct, dict=True):
    """A component is None if its file is not among the inputs, or cannot be loaded."""

    scheduler: Loaded[Scheduling] | None
    server: Loaded[Submission] | None
    executors: list[Loaded[Executor]]  # one for each cluster
    queues: dict[str, Loaded[ArmadaQueue]]

    @cached_property
    def submission(self) -> Submission:
        """The server's settings; the built-in ones if its file is not among the inputs."""
        return self.server.settings if self.server else _built_in(ARMADA_SERVER, Submission)

    @cached_property
    def executor(self) -> Executor:
        """The first executor's settings; the built-in ones if no such file is among the inputs."""
        return self.executors[0].settings if self.executors else _built_in(ARMADA_EXECUTOR, Executor)

    def pool_of(self, nodes: Pool) -> str:
        """The Armada pool that some nodes belong to. Nodes with a reservation are in a pool apart."""
        name = nodes.labels.get(self.executor.node_pool_label, self.executor.pool)
        is_reserved = any(taint["key"] == RESERVATION_TAINT for taint in nodes.taints)
        if is_reserved and self.executor.reserved_node_pool_suffix:
            return f"{name}-reserved"
        return name

    def nodes_of(self, pool: ArmadaPool, pools: list[Pool]) -> list[Pool]:
        """The node pools on which an Armada pool schedules: its own, and those of its away pools."""
        return [nodes for nodes in pools if self.pool_of(nodes) in (pool.name, *pool.borrows_from)]

    def untolerated(self, taints: list[Json]) -> list[str]:
        """The keys of the taints for which the executor reports a node as unschedulable."""
        if not self.executors:
            return []
        known = {key for executor in self.executors for key in executor.settings.tolerated_taints}
        keys = [taint["key"] for taint in taints if taint.get("effect") == "NoSchedule"]
        return [key for key in keys if key not in known and key != RESERVATION_TAINT]

    def tracks(self, label: str) -> bool:
        """Whether an executor tells the scheduler of a node label."""
        executors = [executor.settings for executor in self.executors]
        return not executors or any(label in executor.tracked_node_labels for executor in executors)

    def untracked(self, terms: Terms) -> list[str]:
        """The labels that a pod needs, whichever term it meets, and that the scheduler never sees."""
        needed = ([need["key"] for need in term if need["operator"] not in _ABSENCE] for term in terms)
        return min(([key for key in keys if not self.tracks(key)] for keys in needed), key=len)

    def tolerations(self, priority_class: str, resources: Iterable[str]) -> list[Json]:
        """The tolerations that the server adds to a job at submission."""
        server = self.submission
        by_request = server.default_job_tolerations_by_resource_request
        requested = [toleration for resource in resources for toleration in by_request.get(resource, ())]
        by_class = server.default_job_tolerations_by_priority_class.get(priority_class, [])
        return [*server.default_job_tolerations, *by_class, *requested]


@per_object
def armada_of(cluster: Cluster) -> Armada | None:
    """Armada's settings, if any of its files is among the inputs. A component's later file wins."""
    files: dict[Kind, list[Manifest]] = {}
    for verdict in cluster.verdicts:
        if kind := file_kind(verdict.manifest.type, verdict.manifest.data):
            files.setdefault(kind, []).append(verdict.manifest)
    if not files:
        return None
    schedulers = [_load(file, Scheduling, "scheduling") for file in files.get(ARMADA_SCHEDULER, ())]
    servers = [_load(file, Submission, "submission") for file in files.get(ARMADA_SERVER, ())]
    executors = [_executor(file) for file in files.get(ARMADA_EXECUTOR, ())]
    queues = [_load(file, ArmadaQueue) for file in files.get(ARMADA_QUEUE, ())]
    return Armada(
        next(reversed(schedulers), None),
        next(reversed(servers), None),
        [executor for executor in executors if executor],
        {queue.settings.name: queue for queue in queues if queue},
    )


def _executor(manifest: Manifest) -> Loaded[Executor] | None:
    executor = _load(manifest, Executor, "kubernetes")
    application = (*config_path(manifest.data), "application")
    if executor and (pool := dig(manifest.data, *application, "pool")):
        executor.settings.pool = str(pool)
    if executor and dig(manifest.data, *application, "reservedNodePoolSuffix") == "":
        executor.settings.reserved_node_pool_suffix = ""
    return executor


def _built_in(kind: Kind, shape: type[Settings]) -> Settings:
    return convert(BUILT_IN_MAPS[kind] | defaults(kind.name), shape)


def _load(manifest: Manifest, shape: type[Settings], section: str = "") -> Loaded[Settings] | None:
    """One section of a file over its built-in values. None if it is malformed, which the gate reports."""
    kind = file_kind(manifest.type, manifest.data)
    if not kind or (data := load(kind, manifest.data)) is None:
        return None
    root: FieldPath = ()
    if section:
        root = (*config_path(manifest.data), section)
        data = _with_lower_case_names(data)
    try:
        return Loaded(manifest, convert(merge_patch(BUILT_IN_MAPS.get(kind), data), shape), root)
    except ValidationError:
        return None


def _with_lower_case_names(section: Json) -> Json:
    """Armada's loader lower-cases the names that are map keys, and drops a priority class that is empty."""

    def lower_keys(table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        return {key.lower(): lower_keys(value) for key, value in table.items()}

    lowered = {key: lower_keys(value) for key, value in section.items()}
    if classes := section.get("priorityClasses"):
        lowered["priorityClasses"] = {
            name.lower(): {key: lower_keys(value) for key, value in fields.items()}
            for name, fields in classes.items()
            if fields
        }
    return lowered
