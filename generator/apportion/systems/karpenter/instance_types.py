"""The common GPU instance types of AWS, Azure and Google Cloud, and the labels that Karpenter gives them.

An AWS family is listed with all of its sizes, since a NodePool may ask for a whole family. The labels follow
the instance type reference of Karpenter's AWS provider, as of August 2026. Azure's sizes follow
articles/virtual-machines/sizes/gpu-accelerated of MicrosoftDocs/azure-compute-docs.
"""

import math
import re
from collections.abc import Iterator

from apportion.cluster.providers import INSTANCE_TYPE_LABEL, InstanceType

AWS = "karpenter.k8s.aws/"
FAMILY_LABEL = f"{AWS}instance-family"
CATEGORY_LABEL = f"{AWS}instance-category"
AZURE_NAME_LABEL = "karpenter.azure.com/sku-name"
VM_OVERHEAD = 0.075  # the share of a machine's memory that Karpenter expects its node not to have

Size = tuple[int, int, int]  # GPUs, CPUs and GiB of memory


def _g_sizes(gib_per_cpu: int, **gpus: int) -> dict[str, Size]:
    """The sizes of a G family: one GPU up to 16xlarge, and `gpus` for further sizes, such as `x12=4`."""
    counts = dict.fromkeys((1, 2, 4, 8, 16), 1) | {int(size[1:]): count for size, count in gpus.items()}
    return {
        "xlarge" if size == 1 else f"{size}xlarge": (count, 4 * size, 4 * size * gib_per_cpu)
        for size, count in counts.items()
    }


# By family: the GPU's name, and the sizes.
_AWS_FAMILIES: dict[str, tuple[str, dict[str, Size]]] = {
    "g4ad": ("radeon-pro-v520", _g_sizes(4, x8=2, x16=4)),
    "g4dn": ("t4", _g_sizes(4, x12=4) | {"metal": (8, 96, 384)}),
    "g5": ("a10g", _g_sizes(4, x12=4, x24=4, x48=8)),
    "g5g": ("t4g", _g_sizes(2, x16=2) | {"metal": (2, 64, 128)}),
    "g6": ("l4", _g_sizes(4, x12=4, x24=4, x48=8)),
    "g6e": ("l40s", _g_sizes(8, x12=4, x24=4, x48=8)),
    "gr6": ("l4", {"4xlarge": (1, 16, 128), "8xlarge": (1, 32, 256)}),
    "p3dn": ("v100", {"24xlarge": (8, 96, 768)}),
    "p4d": ("a100", {"24xlarge": (8, 96, 1152)}),
    "p4de": ("a100", {"24xlarge": (8, 96, 1152)}),
    "p5": ("h100", {"4xlarge": (1, 16, 256), "48xlarge": (8, 192, 2048)}),
    "p5e": ("h200", {"48xlarge": (8, 192, 2048)}),
    "p5en": ("h200", {"48xlarge": (8, 192, 2048)}),
    "p6-b200": ("b200", {"48xlarge": (8, 192, 2048)}),
    "p6-b300": ("b300", {"48xlarge": (8, 192, 4096)}),
}
_AMD_FAMILY, _ARM_FAMILY = "g4ad", "g5g"

_AZURE_AND_GOOGLE: dict[str, Size] = {
    "Standard_NC4as_T4_v3": (1, 4, 28),
    "Standard_NC8as_T4_v3": (1, 8, 56),
    "Standard_NC16as_T4_v3": (1, 16, 110),
    "Standard_NC64as_T4_v3": (4, 64, 440),
    "Standard_NV36ads_A10_v5": (1, 36, 440),
    "Standard_NV72ads_A10_v5": (2, 72, 880),
    **{f"Standard_NC{24 * gpus}ads_A100_v4": (gpus, 24 * gpus, 220 * gpus) for gpus in (1, 2, 4)},
    "Standard_NC40ads_H100_v5": (1, 40, 320),
    "Standard_NC80adis_H100_v5": (2, 80, 640),
    "Standard_ND96asr_v4": (8, 96, 900),
    "Standard_ND96amsr_A100_v4": (8, 96, 1900),
    "Standard_ND96isr_H100_v5": (8, 96, 1900),
    "Standard_ND96isr_H200_v5": (8, 96, 1850),
    **{f"g2-standard-{cpus}": (1, cpus, 4 * cpus) for cpus in (4, 8, 12, 16, 32)},
    **{f"g2-standard-{12 * gpus}": (gpus, 12 * gpus, 48 * gpus) for gpus in (2, 4, 8)},
    **{f"a2-highgpu-{gpus}g": (gpus, 12 * gpus, 85 * gpus) for gpus in (1, 2, 4, 8)},
    **{f"a2-ultragpu-{gpus}g": (gpus, 12 * gpus, 170 * gpus) for gpus in (1, 2, 4, 8)},
    **{f"a3-highgpu-{gpus}g": (gpus, 26 * gpus, 234 * gpus) for gpus in (1, 2, 4, 8)},
    "a3-megagpu-8g": (8, 208, 1872),
    "a3-ultragpu-8g": (8, 224, 2952),
    "a4-highgpu-8g": (8, 224, 3968),
}


def _sized(size: Size, vendor: str = "nvidia") -> InstanceType:
    """Besides the machine's overhead, the kubelet keeps back up to an eighth of memory, or 17 GiB."""
    gpus, cpus, memory = size
    reserved = math.ceil(memory * VM_OVERHEAD + min(memory / 8, 17))
    return InstanceType(gpus, cpus, memory, gpu_resource=f"{vendor}.com/gpu", reserved_gib=reserved)


def _types() -> Iterator[tuple[str, InstanceType, dict[str, str]]]:
    for family, (gpu_name, sizes) in _AWS_FAMILIES.items():
        vendor = "amd" if family == _AMD_FAMILY else "nvidia"
        category, generation = re.findall(r"^(\D+)(\d)", family)[0]
        for size, (gpus, cpus, memory) in sizes.items():
            labels = {
                "kubernetes.io/arch": "arm64" if family == _ARM_FAMILY else "amd64",
                FAMILY_LABEL: family,
                CATEGORY_LABEL: category,
                f"{AWS}instance-generation": generation,
                f"{AWS}instance-size": size,
                f"{AWS}instance-cpu": str(cpus),
                f"{AWS}instance-memory": str(memory * 1024),
                f"{AWS}instance-gpu-count": str(gpus),
                f"{AWS}instance-gpu-name": gpu_name,
                f"{AWS}instance-gpu-manufacturer": vendor,
            }
            yield f"{family}.{size}", _sized((gpus, cpus, memory), vendor), labels
    for name, figures in _AZURE_AND_GOOGLE.items():
        yield name, _sized(figures), {"kubernetes.io/arch": "amd64", AZURE_NAME_LABEL: name}


_TYPES = list(_types())
CLOUD_TYPES = {name: instance_type for name, instance_type, _ in _TYPES}
# By instance type. A node has further labels, of which nothing is known.
TYPE_LABELS = {name: labels | {INSTANCE_TYPE_LABEL: name} for name, _, labels in _TYPES}
