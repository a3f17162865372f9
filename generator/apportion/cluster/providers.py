"""What node providers put on their nodes, and the sizes of known instance types."""

from typing import NamedTuple

from apportion.kube.quantity import UNIT, Resources

POOL_LABELS = {
    "coreweave": "compute.coreweave.com/node-pool",
    "karpenter": "karpenter.sh/nodepool",
    "gke": "cloud.google.com/gke-nodepool",
    "eks": "eks.amazonaws.com/nodegroup",
    "aks": "kubernetes.azure.com/agentpool",
}
INSTANCE_TYPE_LABEL = "node.kubernetes.io/instance-type"

# CoreWeave taints every node with one of these. Pods that ask for no GPU are given the first's toleration.
COREWEAVE_CPU_TAINT = {"key": "is_cpu_compute", "effect": "NoSchedule"}
COREWEAVE_GPU_TAINT = {"key": "is_gpu", "value": "true", "effect": "PreferNoSchedule"}
NODES_PER_RACK = 18
# Labels that CoreWeave sets itself. Under its domains it drops any label that a NodePool asks for.
COREWEAVE_LABELS = frozenset(
    [
        *(f"backend.coreweave.cloud/{name}" for name in ("fabric", "flavor", "leafgroup", "superpod")),
        *(f"node.coreweave.cloud/{name}" for name in ("rack", "reserved", "state")),
        "ds.coreweave.com/nvlink.domain",
    ]
)

_GIB = 2**30 * UNIT


class InstanceType(NamedTuple):
    gpus: int
    cpus: int
    memory_gib: int
    rack: bool = False

    @property
    def capacity(self) -> Resources:
        gpus = {"nvidia.com/gpu": self.gpus * UNIT} if self.gpus else {}
        return {"cpu": self.cpus * UNIT, "memory": self.memory_gib * _GIB} | gpus

    @property
    def reserved(self) -> Resources:
        """CoreWeave does not publish what is allocatable, so keep back 1/32 of each, rounded up."""
        return {"cpu": -(-self.cpus // 32) * UNIT, "memory": -(-self.memory_gib // 32) * _GIB}

    @property
    def offered(self) -> Resources:
        reserved = self.reserved
        return {resource: amount - reserved.get(resource, 0) for resource, amount in self.capacity.items()}


# Memory is what nodes report. Where that is not published, it is 97.5% of the advertised figure.
COREWEAVE_TYPES = {
    "gd-8xh100ib-i128": InstanceType(8, 128, 2014),
    "gd-8xh200ib-i128": InstanceType(8, 128, 2014),
    "gd-8xa100-i128": InstanceType(8, 128, 2014),
    "b200-8x": InstanceType(8, 128, 2014),
    "b300-8x": InstanceType(8, 192, 3993),
    "gd-8xl40-i128": InstanceType(8, 128, 1006),
    "gd-8xl40s-i128": InstanceType(8, 128, 1006),
    "rtxp6000-8x": InstanceType(8, 128, 1006),
    "rtxp6000-8x-v2": InstanceType(8, 128, 499),
    "gd-1xgh200": InstanceType(1, 72, 572),
    "gb200-4x": InstanceType(4, 144, 936, rack=True),
    "gb300-4x": InstanceType(4, 144, 936, rack=True),
    "gb300-4x-e": InstanceType(4, 144, 936, rack=True),
    "cd-hp-a96-genoa": InstanceType(0, 96, 754),
    "cd-gp-a192-genoa": InstanceType(0, 192, 1510),
    "cd-gp-l-a192-genoa": InstanceType(0, 192, 1510),
    "cd-hc-a384-genoa": InstanceType(0, 384, 1510),
    "cd-hc-a384ib-genoa": InstanceType(0, 384, 1510),
    "turin-gp": InstanceType(0, 192, 1509),
    "turin-gp-l": InstanceType(0, 192, 1509),
    "turin-gp-v2": InstanceType(0, 192, 748),
    "cd-gp-i64-erapids": InstanceType(0, 64, 502),
    "cd-gp-i64-erapids-v2": InstanceType(0, 64, 249),
    "cd-gp-i96-icelake": InstanceType(0, 96, 375),
}
