"""What a device plugin makes a node advertise."""

from apportion.kube.quantity import UNIT, Resources
from apportion.spec.model import Device

WORK_QUEUES_PER_DEVICE = 4


def advertised(node: Resources, device: Device) -> Resources:
    """A node's resources under the names and counts that the plugin gives them."""
    if device.plugin == "amd":
        return node
    if device.plugin == "nvidia":
        suffix = ".shared" if device.rename and device.share > 1 else ""
        shared = sliceable(node)
        return {
            resource + suffix * (resource in shared): amount * (device.share if resource in shared else 1)
            for resource, amount in node.items()
        }
    prefix = f"{device.plugin.removeprefix('intel-')}.intel.com/wq-user-"
    others = {resource: amount for resource, amount in node.items() if not resource.startswith(prefix)}
    queues = sum(node.values()) - sum(others.values())
    if device.per_node is not None:
        queues = device.per_node * WORK_QUEUES_PER_DEVICE * UNIT
    return others | {prefix + work_queue_mode(device): queues * device.share} if queues else others


def sliceable(node: Resources) -> list[str]:
    """The resources that NVIDIA's plugin can time-slice."""
    return [
        resource
        for resource in node
        if resource == "nvidia.com/gpu" or resource.startswith("nvidia.com/mig-")
    ]


def work_queue_mode(device: Device) -> str:
    """A dedicated queue counts once whatever `sharedDevNum` says, so sharing needs shared queues."""
    return "shared" if device.share > 1 else "dedicated"
