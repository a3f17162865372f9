"""What a pod requests once LimitRanges and its own limits have filled in the rest, as Kueue reckons it."""

from collections.abc import Callable, Iterator
from operator import add

from msgspec import Struct, field

from apportion.cluster.objects import Objects
from apportion.kube import kinds
from apportion.kube.fields import FieldPath, Json, dig
from apportion.kube.kinds import Kind
from apportion.kube.manifest import Manifest
from apportion.kube.quantity import MILLI, UNIT, Quantity, Resources, parse_resources, show

RUNTIME_CLASS = Kind("node.k8s.io", "RuntimeClass")


class Bounds(Struct):
    least: Resources = {}
    most: Resources = {}


class LimitRanges(Struct):
    """A namespace's LimitRanges taken together."""

    container: Bounds = field(default_factory=Bounds)
    pod: Bounds = field(default_factory=Bounds)
    default_limits: Resources = {}
    default_requests: Resources = {}
    sources: dict[str, tuple[Manifest, FieldPath]] = {}  # where each default request comes from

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


def read_limit_ranges(objects: Objects) -> dict[str, LimitRanges]:
    by_namespace: dict[str, LimitRanges] = {}
    for manifest in objects.typed(kinds.LIMIT_RANGE):
        by_namespace.setdefault(manifest.namespace, LimitRanges()).add(manifest)
    return by_namespace


def pod_requests(pod: Json, ranges: LimitRanges, objects: Objects) -> Resources:
    """The larger of what runs together and of each init container's moment, plus overhead."""
    sidecars: Resources = {}
    peak: Resources = {}
    for container in pod.get("initContainers") or ():
        moment = _combined(sidecars, _filled(container, ranges)[0], add)
        peak = _combined(peak, moment, max)
        if container.get("restartPolicy") == "Always":
            sidecars = moment
    running = sidecars
    for container in pod.get("containers") or ():
        running = _combined(running, _filled(container, ranges)[0], add)
    runtime = objects.get(RUNTIME_CLASS, pod.get("runtimeClassName") or "")
    overhead = pod.get("overhead") or (dig(runtime.data, "overhead", "podFixed") if runtime else None)
    requests = _combined(running, peak, max) | _filled(pod, LimitRanges())[0]
    return _combined(requests, parse_resources(overhead), add)


def violations(pod: Json, requests: Resources, ranges: LimitRanges) -> Iterator[str]:
    """Why Kueue refuses a pod whatever the quota."""
    for container in (*(pod.get("initContainers") or ()), *(pod.get("containers") or ())):
        asked, limits = _filled(container, ranges)
        who = f"container {container.get('name')}"
        for resource, amount in asked.items():
            if amount > (limit := limits.get(resource, amount)):
                filled = ", with the LimitRange's defaults" if resource in ranges.default_requests else ""
                yield _beyond(who, resource, amount, "above its limit", limit) + filled
        yield from _outside(
            who, _combined(asked, limits, min), _combined(asked, limits, max), ranges.container
        )
    yield from _outside("the pod", requests, requests, ranges.pod)


def over_resource_quota(objects: Objects, namespace: str, requests: Resources, count: int) -> Iterator[str]:
    """Kueue does not look at ResourceQuotas, which then refuse the pods. One with scopes may not apply."""
    for name in objects.names(kinds.RESOURCE_QUOTA, namespace):
        quota = objects.get(kinds.RESOURCE_QUOTA, name, namespace)
        spec = (quota and quota.data.get("spec")) or {}
        scoped = spec.get("scopes") or spec.get("scopeSelector")
        for key, most in parse_resources(None if scoped else spec.get("hard")).items():
            resource = key.removeprefix("requests.")
            if (amount := (requests | {"pods": UNIT}).get(resource, 0) * count) > most:
                yield _beyond("it", resource, amount, f"above ResourceQuota {name}'s limit", most)


def whole(resource: str, amount: Quantity) -> Quantity:
    """Kueue counts CPU in thousandths and all else in units, rounding up."""
    step = MILLI if resource == "cpu" else UNIT
    return -(-amount // step) * step


def _filled(container: Json, ranges: LimitRanges) -> tuple[Resources, Resources]:
    """Requests and limits. For Kueue, a default request comes before the container's own limit."""
    resources = container.get("resources") or {}
    limits = ranges.default_limits | parse_resources(resources.get("limits"))
    return limits | ranges.default_requests | parse_resources(resources.get("requests")), limits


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
    return one | {name: how(one[name], amount) if name in one else amount for name, amount in other.items()}
