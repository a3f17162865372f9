"""Armada's configuration as its components load it: keys in lower case, laid over the built-in values."""

from collections.abc import Iterable
from typing import Any, Generic, TypeVar

from msgspec import Struct, ValidationError, convert, field

from apportion.cluster.pools import Pool, Terms
from apportion.kube import kinds
from apportion.kube.armada import config_path
from apportion.kube.fields import FieldPath, Json, dig, merge_patch
from apportion.kube.manifest import Manifest, of_kind

Fractions = dict[str, float]  # by resource
Tolerations = dict[str, list[Json]]  # by class or resource

_RESOURCES = ("memory", "cpu", "ephemeral-storage", "nvidia.com/gpu")
BUILT_IN_CLASSES: Json = {
    "armada-default": {"priority": 1000, "maximumresourcefractionperqueue": {"memory": 1.0, "cpu": 1.0}},
    "armada-preemptible": {"priority": 1000, "preemptible": True},
}
BUILT_IN_ALLOWED = {"armada-default": True, "armada-preemptible": True, "armada-resilient": True}


def _own_toleration(name: str) -> list[Json]:
    return [{"key": f"armadaproject.io/{name}", "value": "true", "effect": "NoSchedule"}]


class Section(Struct, kw_only=True, rename=lambda name: name.replace("_", "")):
    """A map of the configuration. Fields are named as Armada's keys, and defaults are its built-in values."""


class Named(Section):
    name: str = ""


class Condition(Section):
    resource: str = ""
    operator: str = ""
    value: str | int | float = 0


class AwayItem(Named):
    conditions: list[Condition] = []


class Away(Section):
    priority: int = 0
    well_known_node_type_name: str = ""
    node_types: list[AwayItem] = []


class PriorityClass(Section):
    priority: int = 0
    preemptible: bool = False
    maximum_resource_fraction_per_queue: Fractions = {}
    maximum_resource_fraction_per_queue_by_pool: dict[str, Fractions] = {}
    away_node_types: list[Away] = []


class NodeType(Named):
    taints: list[Json] = []


class JobDefaults(Section):
    tolerations: list[Json] = []


class ArmadaPool(Named):
    away_pools: list[str | Named] = []
    disable_home_scheduling: bool = False
    disable_away_scheduling: bool = False
    disable_gang_away_scheduling: bool = False
    job_defaults: JobDefaults = field(default_factory=JobDefaults)

    @property
    def borrows_from(self) -> list[str]:
        return [pool if isinstance(pool, str) else pool.name for pool in self.away_pools]


class ResourceType(Named):
    resolution: str | int | float = "1m"


class Scheduling(Section):
    priority_classes: dict[str, PriorityClass] = {}
    default_priority_class_name: str = "armada-default"
    priority_class_name_override: str = "armada-default"
    well_known_node_types: list[NodeType] = []
    pools: list[ArmadaPool] = field(default_factory=lambda: [ArmadaPool(name="default")])
    supported_resource_types: list[ResourceType] = field(
        default_factory=lambda: [
            ResourceType(name=name, resolution="1m" if name == "cpu" else 1) for name in _RESOURCES
        ]
    )
    floating_resources: list[Named] = []
    node_id_label: str = "kubernetes.io/hostname"

    @property
    def resources(self) -> list[str]:
        return [kind.name for kind in (*self.supported_resource_types, *self.floating_resources)]

    def tolerations_of(self, node_types: set[str]) -> list[Json]:
        """What a job is given when it goes away to some node types."""
        return [
            taint | {"operator": "Exists"} if taint.get("value") == "*" else taint
            for node_type in self.well_known_node_types
            if node_type.name in node_types
            for taint in node_type.taints
        ]


class Submission(Section):
    allowed_priority_class_names: dict[str, bool] = {}
    default_priority_class_name: str = "armada-default"
    default_job_tolerations: list[Json] = field(default_factory=lambda: _own_toleration("armada"))
    default_job_tolerations_by_priority_class: Tolerations = {}
    default_job_tolerations_by_resource_request: Tolerations | list[Tolerations] = field(
        default_factory=lambda: {"nvidia.com/gpu": _own_toleration("gpu")}
    )


class Executor(Section):
    tracked_node_labels: list[str] = field(default_factory=lambda: ["kubernetes.io/hostname"])
    tolerated_taints: list[str] = []
    node_pool_label: str = "armadaproject.io/pool"
    pool: str = "default"


class PoolLimit(Struct, rename="camel"):
    maximum_resource_fraction: Fractions = {}


class QueueLimit(PoolLimit, rename="camel"):
    maximum_resource_fraction_by_pool: dict[str, PoolLimit] = {}


class ArmadaQueue(Struct, rename="camel"):
    """An armadactl file, whose keys keep their case."""

    name: str = ""
    priority_factor: float = 1
    cordoned: bool = False
    resource_limits_by_priority_class_name: dict[str, QueueLimit] = {}

    @property
    def weight(self) -> float:
        return 1 / max(self.priority_factor, 1)


Settings = TypeVar("Settings")


class Loaded(Struct, Generic[Settings]):
    """A file and what it comes to."""

    manifest: Manifest
    settings: Settings
    root: FieldPath = ()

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


class Armada(Struct):
    """A component is None if its file is not among the inputs, or cannot be loaded."""

    scheduler: Loaded[Scheduling] | None
    server: Loaded[Submission] | None
    executors: list[Loaded[Executor]]  # one for each cluster
    queues: dict[str, Loaded[ArmadaQueue]]

    def pool_of(self, nodes: Pool) -> str:
        """The Armada pool that some nodes belong to."""
        executor = self.executors[0].settings if self.executors else Executor()
        return nodes.labels.get(executor.node_pool_label, executor.pool)

    def nodes_of(self, pool: ArmadaPool, pools: list[Pool]) -> list[Pool]:
        return [nodes for nodes in pools if self.pool_of(nodes) in (pool.name, *pool.borrows_from)]

    def untolerated(self, taints: list[Json]) -> list[str]:
        """The keys of the taints for which the executor reports a node as unschedulable."""
        known = {key for executor in self.executors for key in executor.settings.tolerated_taints}
        keys = [taint["key"] for taint in taints if taint.get("effect") == "NoSchedule" and self.executors]
        return [key for key in keys if key not in known and key != "armadaproject.io/reservation"]

    def untracked(self, terms: Terms) -> list[str]:
        """The labels that a pod needs, whichever term it meets, and that the scheduler never sees."""
        seen = {key for executor in self.executors for key in executor.settings.tracked_node_labels}
        needed = ([need["key"] for need in term if need["operator"] in ("In", "Exists")] for term in terms)
        return (
            min(([key for key in keys if key not in seen] for keys in needed), key=len)
            if self.executors
            else []
        )

    def tolerations(self, priority_class: str, resources: Iterable[str]) -> list[Json]:
        """What the server adds to a job at submission."""
        server = self.server.settings if self.server else Submission()
        by_request = server.default_job_tolerations_by_resource_request
        requested = [
            toleration
            for table in (by_request if isinstance(by_request, list) else [by_request])
            for resource in resources
            for toleration in table.get(resource, ())
        ]
        by_class = server.default_job_tolerations_by_priority_class.get(priority_class, [])
        return [*server.default_job_tolerations, *by_class, *requested]


def read_armada(files: list[Manifest]) -> Armada:
    schedulers, servers = of_kind(files, kinds.ARMADA_SCHEDULER), of_kind(files, kinds.ARMADA_SERVER)
    classes = {"priorityclasses": BUILT_IN_CLASSES}
    submission = {
        "allowedpriorityclassnames": BUILT_IN_ALLOWED,
        "defaultjobtolerationsbypriorityclass": {
            name: _own_toleration(f"pc-{name}") for name in BUILT_IN_CLASSES
        },
    }
    queues = (_load(file, file.data, ArmadaQueue, ()) for file in of_kind(files, kinds.ARMADA_QUEUE))
    return Armada(
        _component(schedulers[-1], "scheduling", Scheduling, classes) if schedulers else None,
        _component(servers[-1], "submission", Submission, submission) if servers else None,
        [loaded for file in of_kind(files, kinds.ARMADA_EXECUTOR) if (loaded := _executor(file))],
        {queue.settings.name: queue for queue in queues if queue},
    )


def _executor(manifest: Manifest) -> Loaded[Executor] | None:
    pool = dig(_lowered(dig(manifest.data, *config_path(manifest.data))), "application", "pool")
    return _component(manifest, "kubernetes", Executor, {"pool": pool} if pool else {})


def _component(
    manifest: Manifest, section: str, shape: type[Settings], base: Json
) -> Loaded[Settings] | None:
    root = (*config_path(manifest.data), section)
    return _load(manifest, merge_patch(base, _lowered(dig(manifest.data, *root))), shape, root)


def _load(manifest: Manifest, data: Any, shape: type[Settings], root: FieldPath) -> Loaded[Settings] | None:
    try:
        return Loaded(manifest, convert(data, shape, strict=False), root)
    except ValidationError:
        return None  # the gate says what is wrong with it


def _lowered(data: Any) -> Any:
    """Every key in lower case. Nulls and empty maps vanish."""
    if isinstance(data, dict):
        return {key.lower(): _lowered(value) for key, value in data.items() if value not in (None, {})}
    return [_lowered(item) for item in data] if isinstance(data, list) else data
