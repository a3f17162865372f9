"""Typed views of Kueue's ResourceFlavor, ClusterQueue, Cohort and LocalQueue, read in their v1beta2 form."""

from collections.abc import Collection, Iterator
from typing import Any, Self

from msgspec import Struct

from apportion.kube import kinds
from apportion.kube.fields import FieldPath, Json
from apportion.kube.manifest import Manifest
from apportion.kube.memo import by_value
from apportion.kube.quantity import Quantity, parse

PROVISIONING_CONTROLLER = "kueue.x-k8s.io/provisioning-request"
WEIGHT_AT = ("spec", "fairSharing", "weight")  # of a ClusterQueue, Cohort or LocalQueue
MULTIKUEUE_CONTROLLER = "kueue.x-k8s.io/multikueue"
# By controller, the kind that an admission check must name as its parameters.
CHECK_PARAMETERS: dict[str | None, kinds.Kind] = {
    PROVISIONING_CONTROLLER: kinds.PROVISIONING_REQUEST_CONFIG,
    MULTIKUEUE_CONTROLLER: kinds.MULTIKUEUE_CONFIG,
}


class Flavor(Struct):
    """A ResourceFlavor."""

    name: str
    manifest: Manifest
    labels: dict[str, str]
    taints: list[Json]
    tolerations: list[Json]
    topology: str | None

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        spec = manifest.data.get("spec") or {}
        return cls(
            manifest.name,
            manifest,
            spec.get("nodeLabels") or {},
            spec.get("nodeTaints") or [],
            spec.get("tolerations") or [],
            spec.get("topologyName"),
        )


class Quota(Struct, frozen=True, gc=False):
    """One resource in one flavor. A limit of None is no limit."""

    nominal: Quantity
    borrow: Quantity | None = None
    lend: Quantity | None = None

    @property
    def lent(self) -> Quantity:
        """The part of a queue's nominal quota that others may borrow."""
        if self.lend is None:
            return self.nominal
        return min(self.nominal, self.lend)


class FlavorQuota(dict[str, Quota]):
    """A holder's quota in one flavor, by resource. Holders with equal lines share one: never change it."""

    __slots__ = ("lines", "views")

    def __init__(self, lines: list[Json]) -> None:
        self.lines = lines  # the flavor's `resources`, as written
        self.views: dict[object, Any] = {}  # see `per_object`
        for line in lines:
            borrow, lend = line.get("borrowingLimit"), line.get("lendingLimit")
            self[line["name"]] = Quota(
                parse(line["nominalQuota"]),
                None if borrow is None else parse(borrow),
                None if lend is None else parse(lend),
            )


NO_QUOTA = FlavorQuota([])  # in a flavor that a holder does not list
_flavor_quota = by_value(FlavorQuota)


class ResourceGroup(Struct):
    """Resources that a pod set gets from one and the same flavor."""

    resources: list[str]
    flavors: list[str]  # in order of preference


class Holder(Struct, eq=False):
    """What holds quota: a queue or a cohort."""

    name: str
    manifest: Manifest | None
    spec: Json
    parent: str | None  # the cohort that it belongs to
    groups: list[ResourceGroup]
    quotas: dict[str, FlavorQuota]  # by flavor

    @property
    def title(self) -> str:
        return f"{type(self).__name__.lower()} {self.name}"

    def lines(self) -> Iterator[tuple[str, FieldPath, Json]]:
        """Each flavor's entry as written: its name, its path and its content."""
        for group_index, group in enumerate(self.spec.get("resourceGroups") or ()):
            for flavor_index, flavor in enumerate(group["flavors"]):
                yield flavor["name"], ("spec", "resourceGroups", group_index, "flavors", flavor_index), flavor

    def path(self, flavor: str, resource: str | None = None) -> FieldPath:
        """Where a flavor is named, or where its nominal quota of a resource stands."""
        for name, path, entry in self.lines():
            if name == flavor:
                if resource is None:
                    return (*path, "name")
                for index, line in enumerate(entry["resources"]):
                    if line["name"] == resource:
                        return (*path, "resources", index, "nominalQuota")
        return ("spec", "resourceGroups")


class Cohort(Holder):
    """A cohort. It has no manifest if it exists only because its members name it."""

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        spec = manifest.data.get("spec") or {}
        return cls(manifest.name, manifest, spec, spec.get("parentName") or None, *_read_quota(spec))


class Queue(Holder):
    """A ClusterQueue."""

    manifest: Manifest

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        spec = manifest.data.get("spec") or {}
        return cls(manifest.name, manifest, spec, spec.get("cohortName") or None, *_read_quota(spec))

    @property
    def selector(self) -> Json | None:
        """The namespace selector. None selects no namespace."""
        return self.spec.get("namespaceSelector")

    @property
    def stopped(self) -> bool:
        return is_stopped(self.spec)

    @property
    def drains(self) -> bool:
        return is_draining(self.spec)

    @property
    def checks(self) -> list[Json]:
        """Its admission checks, each a `name` and perhaps `onFlavors`."""
        return (self.spec.get("admissionChecksStrategy") or {}).get("admissionChecks") or []

    def checks_on(self, flavors: Collection[str]) -> list[str]:
        """The names of the admission checks that apply to a workload with any of these flavors."""
        return [
            check["name"] for check in self.checks if set(flavors) & set(check.get("onFlavors") or flavors)
        ]

    def covers(self, resource: str) -> bool:
        return any(resource in group.resources for group in self.groups)


class LocalQueue(Struct):
    namespace: str
    name: str
    manifest: Manifest
    queue: str  # the ClusterQueue that it points to
    stopped: bool

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        spec = manifest.data.get("spec") or {}
        queue = spec.get("clusterQueue") or ""
        return cls(manifest.namespace, manifest.name, manifest, queue, is_stopped(spec))

    @property
    def drains(self) -> bool:
        return is_draining(self.manifest.data.get("spec") or {})


def is_draining(spec: Json) -> bool:
    """Whether a queue's stopPolicy also evicts what runs in it."""
    return spec.get("stopPolicy") == "HoldAndDrain"


def is_stopped(spec: Json) -> bool:
    return spec.get("stopPolicy") in ("Hold", "HoldAndDrain")


def _read_quota(spec: Json) -> tuple[list[ResourceGroup], dict[str, FlavorQuota]]:
    groups = []
    quotas: dict[str, FlavorQuota] = {}
    for written in spec.get("resourceGroups") or ():
        groups.append(group := ResourceGroup(written["coveredResources"], []))
        for entry in written["flavors"]:
            flavor, lines = entry["name"], entry["resources"]
            if flavor in quotas:  # in two groups, which the webhook reports
                lines = quotas[flavor].lines + lines
            quotas[flavor] = _flavor_quota(lines)
            group.flavors.append(flavor)
    return groups, quotas
