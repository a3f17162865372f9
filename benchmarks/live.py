"""A snapshot of a busy cluster at rest, for the generated repositories."""

import json
import random
from contextlib import chdir
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from apportion.cluster.loop.state import State
from apportion.cluster.loop.workloads import Admission
from apportion.cluster.queues import LocalQueue
from apportion.cluster.view import Cluster
from apportion.kube.fields import Json
from apportion.kube.quantity import gpus_first, spell
from apportion.live.restore import workload_of
from apportion.live.workloads import LiveWorkload
from apportion.pipeline.examine import admit
from apportion.pipeline.reading import read_paths

_START = datetime(2026, 1, 1, tzinfo=UTC).timestamp()


def write_snapshot(
    file: Path, root: Path, environment: str, workloads: int, seed: int, all_differ: bool = False
) -> None:
    """Submit jobs one by one, to some queues many more than to others, and let the model settle.

    With `all_differ`, no two jobs ask for the same memory, so that none can be handled as a group.
    """
    with chdir(root):
        inputs = read_paths([f"out/{environment}"])
    cluster, chance = admit(inputs).cluster, random.Random(seed)
    queues = list(cluster.local_queues.values())
    items = [
        _workload(cluster, queues[int(len(queues) * chance.random() ** 1.3)], number, chance, all_differ)
        for number in range(workloads)
    ]
    state = State(cluster)
    submitted = [workload_of(cluster, record) for record in msgspec.convert(items, list[LiveWorkload])]
    for workload in submitted:
        state.submit(workload)
        state.settle(workload.created)
    for item, workload in zip(items, submitted, strict=True):
        item["status"] = _status(item, workload.admission)
    objects = [manifest.data for manifest in inputs.manifests]
    file.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects + items}))


def _workload(
    cluster: Cluster, local: LocalQueue, number: int, chance: random.Random, all_differ: bool
) -> Json:
    """With only the fields that `snapshot` keeps, so that parsing it is as quick as it can be."""
    quotas = cluster.queues[local.queue].quotas.values()
    device = min((resource for quota in quotas for resource in quota), key=gpus_first)
    size = chance.choice([1, 2, 4, 8])
    memory = f"{32 * 1024 * size + number}Mi" if all_differ else f"{32 * size}Gi"
    requests = {"cpu": str(4 * size), "memory": memory, device: str(size)}
    pod = {"containers": [{"name": "main", "resources": {"requests": requests}}]}
    pod_set = {"template": {"spec": pod | {"tolerations": [{"operator": "Exists"}]}}}
    return {
        "apiVersion": "kueue.x-k8s.io/v1beta2",
        "kind": "Workload",
        "metadata": {
            "name": f"job-train-{number}",
            "namespace": local.namespace,
            "uid": f"{chance.getrandbits(128):032x}",
            "creationTimestamp": datetime.fromtimestamp(_START + number, UTC).isoformat(),
            "ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "name": f"train-{number}"}],
        },
        "spec": {
            "queueName": local.name,
            "priority": chance.choice([0, 10, 100]),
            "podSets": [pod_set | {"name": "main", "count": chance.choice([1, 1, 2])}],
        },
    }


def _status(item: Json, admission: Admission | None) -> Json:
    since = {"lastTransitionTime": item["metadata"]["creationTimestamp"]}
    if not admission:
        return {"conditions": [since | {"type": "QuotaReserved", "status": "False", "reason": "Pending"}]}
    usage = {resource: spell(resource, amount) for (_, resource), amount in admission.usage.items()}
    assignment = {"flavors": admission.flavors, "resourceUsage": usage, "count": admission.counts[0]}
    return {
        "admission": {"clusterQueue": admission.queue, "podSetAssignments": [assignment]},
        "conditions": [
            since | {"type": name, "status": "True", "reason": name} for name in ("QuotaReserved", "Admitted")
        ],
    }
