"""What a pod is charged, once the devices that it claims through dynamic resource allocation are counted.

Follows claims.go and extended_resources.go in pkg/dra of Kueue 0.19.2.
"""

from collections import Counter
from collections.abc import Iterator

from apportion.cluster.decision import TurnedDown
from apportion.cluster.jobs import Claim, PodSet
from apportion.cluster.view import Cluster
from apportion.kube import kueue_features as features
from apportion.kube.fields import FieldPath, Json, dig
from apportion.kube.kinds import Kind
from apportion.kube.memo import per_object
from apportion.kube.quantity import UNIT, Resources

DEVICE_CLASS = Kind("resource.k8s.io", "DeviceClass")


def charges(cluster: Cluster, pod_set: PodSet, requests: Resources) -> Resources:
    """What one pod with these requests counts as against quota. Raises TurnedDown.

    Devices are added last, so no exclusion or transformation applies to them.
    """
    configuration = cluster.configuration
    devices = claimed_devices(cluster, pod_set)
    plain = dict(requests)
    for resource, device_class in backed_resources(cluster).items():
        if not plain.get(resource):
            continue
        mapping = next(iter(configuration.mappings_of(device_class)), None)
        if mapping and mapping.sources:
            reason = f"{resource} comes from DeviceClass {device_class}, whose mapping has sources"
            raise TurnedDown(f"{reason} and so takes only claims", field=(*pod_set.path, "spec"))
        name = mapping.name if mapping else resource
        devices[name] = devices.get(name, 0) + plain.pop(resource)
    charged = configuration.charged(plain)
    return charged | {name: charged.get(name, 0) + amount for name, amount in devices.items()}


def counts_claims(cluster: Cluster) -> bool:
    """Whether Kueue charges for claims. The gate for that was renamed in 0.18."""
    gate = cluster.configuration.gate
    return gate("KueueDRAIntegration") or gate("DynamicResourceAllocation")


def claimed_devices(cluster: Cluster, pod_set: PodSet) -> Resources:
    """The devices that one pod claims, by the names that their classes are mapped to. Raises TurnedDown."""
    if not pod_set.claims:
        return {}
    claims_at = (*pod_set.path, "spec", "resourceClaims")
    if not counts_claims(cluster):
        if cluster.configuration.gate("KueueDRARejectWorkloadsWhenDRADisabled"):
            raise TurnedDown(
                "it has resourceClaims, and the gate KueueDRAIntegration is off", field=claims_at
            )
        return {}
    devices: Counter[str] = Counter()
    for index, claim in enumerate(pod_set.claims):
        for resource, count in _devices_of(cluster, claim, (*claims_at, index)):
            devices[resource] += count * UNIT
    return dict(devices)


def exact_requests(pod_set: PodSet) -> Iterator[Json]:
    """Each request for devices of one class among a pod's claims."""
    return (_exactly(request) for claim in pod_set.claims for request in claim.requests or ())


@per_object
def backed_resources(cluster: Cluster) -> dict[str, str]:
    """The DeviceClass that serves each extended resource: of several, the newest, then the first by name."""
    gate = cluster.configuration.gate
    is_on = gate("KueueDRAIntegrationExtendedResource") or gate("DRAExtendedResources")
    if not is_on or not counts_claims(cluster):
        return {}
    classes = sorted(cluster.objects.typed(DEVICE_CLASS), key=lambda found: found.name, reverse=True)
    classes.sort(key=lambda found: str(dig(found.data, "metadata", "creationTimestamp") or ""))
    named = ((dig(found.data, "spec", "extendedResourceName"), found.name) for found in classes)
    return {resource: name for resource, name in named if resource}


def _exactly(request: Json) -> Json:
    """Before resource.k8s.io/v1beta2, the fields of `exactly` stood in the request itself."""
    return request.get("exactly") or request


def _devices_of(cluster: Cluster, claim: Claim, field: FieldPath) -> Iterator[tuple[str, int]]:
    if not claim.template:
        raise TurnedDown("Kueue takes no shared ResourceClaim, only a resourceClaimTemplateName", field=field)
    if claim.requests is None:
        name_at = (*field, "resourceClaimTemplateName")
        missing = TurnedDown.no_such("ResourceClaimTemplate", claim.template, (), name_at, " in the inputs")
        missing.hint = "put the template, or the object that it is made from, beside the job"
        raise missing
    admin_is_free = features.ADMIN_ACCESS_IS_FREE.is_in(cluster.context.versions.kueue)
    for request in claim.requests:
        exactly = _exactly(request)
        if exactly.get("adminAccess") and admin_is_free:
            continue
        if unsupported := _unsupported(request):
            reason = f"ResourceClaimTemplate {claim.template} has {unsupported}, which Kueue cannot count"
            raise TurnedDown(reason, field=field)
        device_class = exactly.get("deviceClassName") or ""
        mappings = cluster.configuration.mappings_of(device_class)
        if not mappings:
            reason = f"it claims devices of class {device_class}, which no deviceClassMappings entry names"
            entry = f"{device_class}: {{as: example.com/device, perNode: 1}}"
            hint = f"give its pool `deviceClasses: {{{entry}}}`, or add Kueue's Configuration to the inputs"
            raise TurnedDown(reason, field=field, hint=hint)
        if not mappings[0].sources:  # otherwise the charge depends on ResourceSlices, and is not modelled
            yield mappings[0].name, exactly.get("count") or 1


def _unsupported(request: Json) -> str | None:
    if request.get("firstAvailable"):
        return "firstAvailable"
    if _exactly(request).get("allocationMode") == "All":
        return "allocationMode: All"
    if _exactly(request).get("adminAccess"):
        return "adminAccess"
    return None
