"""What a pod requests, as Kueue reckons it once LimitRanges and the pod's own limits have filled the gaps.

Follows pkg/workload/resources.go and pkg/util/limitrange/limitrange.go of Kueue 0.19.2.
"""

from collections.abc import Callable, Iterator
from operator import add
from typing import NamedTuple

from msgspec import Struct, field

from apportion.cluster.objects import Objects
from apportion.kube import kinds
from apportion.kube import kueue_features as features
from apportion.kube.fields import FieldPath, Json, dig
from apportion.kube.kinds import Kind
from apportion.kube.manifest import Manifest
from apportion.kube.quantity import MILLI, UNIT, Quantity, Resources, parse_resources, show

RUNTIME_CLASS = Kind("node.k8s.io", "RuntimeClass")


class _Requirements(NamedTuple):
    requests: Resources
    limits: Resources


class Bounds(Struct):
    """The `min` and `max` of a LimitRange."""

    least: Resources = {}
    most: Resources = {}


class LimitRanges(Struct):
    """A namespace's LimitRanges taken together."""

    container: Bounds = field(default_factory=Bounds)
    pod: Bounds = field(default_factory=Bounds)
    default_limits: Resources = {}
    default_requests: Resources = {}
    sources: dict[str, tuple[Manifest, FieldPath]] = {}  # where each default request comes from
    limit_comes_first: bool = False  # whether a container's own limit, as its request, beats a default one

    def add(self, manifest: Manifest) -> None:
        for index, item in enumerate(dig(manifest.data, "spec", "limits") or ()):
            bounds = {"Container": self.container, "Pod": self.pod}.get(item["type"], Bounds())
            bounds.least = _combined(bounds.least, parse_resources(item.get("min")), max)
            bounds.most = _combined(bounds.most, parse_resources(item.get("max")), min)
            if item["type"] == "Container":
                # The API server completes each default from the next of these that has it.
                for key in ("default", "max"):
                    self.default_limits = parse_resources(item.get(key)) | self.default_limits
                for key in ("defaultRequest", "default", "max", "min"):
                    for resource, amount in parse_resources(item.get(key)).items():
                        self.default_requests.setdefault(resource, amount)
                        self.sources.setdefault(
                            resource, (manifest, ("spec", "limits", index, key, resource))
                        )


def read_limit_ranges(objects: Objects, kueue: str) -> dict[str, LimitRanges]:
    """The LimitRanges of each namespace, as a release of Kueue applies them."""
    limit_comes_first = features.LIMIT_BEATS_DEFAULT_REQUEST.is_in(kueue)
    by_namespace: dict[str, LimitRanges] = {}
    for manifest in objects.typed(kinds.LIMIT_RANGE):
        ranges = by_namespace.setdefault(manifest.namespace, LimitRanges(limit_comes_first=limit_comes_first))
        ranges.add(manifest)
    return by_namespace


def pod_requests(pod: Json, ranges: LimitRanges, objects: Objects) -> Resources:
    """A pod's effective requests.

    They are the larger of what its containers and sidecars need together, and of what any init container
    needs beside the sidecars started before it. Pod-level requests replace that, and overhead is added.
    """
    sidecars: Resources = {}
    peak: Resources = {}
    for container in pod.get("initContainers") or ():
        while_starting = _combined(sidecars, _with_defaults(container, ranges).requests, add)
        peak = _combined(peak, while_starting, max)
        if container.get("restartPolicy") == "Always":
            sidecars = while_starting
    running = sidecars
    for container in pod.get("containers") or ():
        running = _combined(running, _with_defaults(container, ranges).requests, add)
    overhead = pod.get("overhead")
    if not overhead and (runtime := objects.get(RUNTIME_CLASS, pod.get("runtimeClassName") or "")):
        overhead = dig(runtime.data, "overhead", "podFixed")
    requests = _combined(running, peak, max)
    if "resources" in pod:
        requests |= _with_defaults(pod, LimitRanges()).requests
    return _combined(requests, parse_resources(overhead), add)


def violations(pod: Json, requests: Resources, ranges: LimitRanges) -> Iterator[str]:
    """Why Kueue refuses a pod whatever the quota."""
    for container in (*(pod.get("initContainers") or ()), *(pod.get("containers") or ())):
        asked, limits = _with_defaults(container, ranges)
        who = f"container {container.get('name')}"
        for resource, amount in asked.items():
            if amount > (limit := limits.get(resource, amount)):
                message = _beyond(who, resource, amount, "above its limit", limit)
                if resource in ranges.default_requests:
                    message += ", with the LimitRange's defaults"
                yield message
        yield from _outside(
            who, _combined(asked, limits, min), _combined(asked, limits, max), ranges.container
        )
    yield from _outside("the pod", requests, requests, ranges.pod)


def over_resource_quota(objects: Objects, namespace: str, requests: Resources, count: int) -> Iterator[str]:
    """The ResourceQuota limits that the pods exceed. Kueue admits such a job, and its pods are refused."""
    for name in objects.names(kinds.RESOURCE_QUOTA, namespace):
        quota = objects.get(kinds.RESOURCE_QUOTA, name, namespace)
        spec = (quota and quota.data.get("spec")) or {}
        if spec.get("scopes") or spec.get("scopeSelector"):
            continue  # it may not apply to these pods
        for key, most in parse_resources(spec.get("hard")).items():
            resource = key.removeprefix("requests.")
            if (amount := (requests | {"pods": UNIT}).get(resource, 0) * count) > most:
                yield _beyond("it", resource, amount, f"above ResourceQuota {name}'s limit", most)


def whole(resource: str, amount: Quantity) -> Quantity:
    """Kueue counts CPU in thousandths and all else in units, rounding up."""
    step = MILLI if resource == "cpu" else UNIT
    return -(-amount // step) * step


def _with_defaults(container: Json, ranges: LimitRanges) -> _Requirements:
    """Requests and limits, with what the LimitRanges and the limits fill in."""
    resources = container.get("resources") or {}
    own_limits = parse_resources(resources.get("limits"))
    limits = ranges.default_limits | own_limits
    defaults = limits | ranges.default_requests
    if ranges.limit_comes_first:
        defaults |= own_limits
    return _Requirements(defaults | parse_resources(resources.get("requests")), limits)


def _outside(who: str, low: Resources, high: Resources, bounds: Bounds) -> Iterator[str]:
    for resource, most in bounds.most.items():
        if high.get(resource, most) > most:
            yield _beyond(who, resource, high[resource], "above the LimitRange's maximum", most)
    for resource, least in bounds.least.items():
        if low.get(resource, least) < least:
            yield _beyond(who, resource, low[resource], "below the LimitRange's minimum", least)


def _beyond(who: str, resource: str, amount: Quantity, relation: str, bound: Quantity) -> str:
    return f"{who} asks for {show(resource, amount)} {resource}, {relation} of {show(resource, bound)}"


def _combined(one: Resources, other: Resources, how: Callable[[int, int], int]) -> Resources:
    """The resources of both. `how` combines the amounts of a resource that both have."""
    if not one or not other:
        return one | other
    in_both = {name: how(one[name], amount) for name, amount in other.items() if name in one}
    return one | other | in_both
