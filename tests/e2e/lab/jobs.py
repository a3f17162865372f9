"""Submitting Jobs to the real Kueue, and reading its decisions."""

import time
from typing import NamedTuple

from e2e.lab.client import ref
from e2e.lab.cluster import condition
from e2e.lab.kueue import API

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
PRIORITY_LABEL = "kueue.x-k8s.io/priority-class"


class Decision(NamedTuple):
    admitted: bool
    pools: dict
    message: str


def job(name, namespace, labels, pod, **spec):
    manifest = ref("batch/v1", "Job", name, namespace)
    manifest["metadata"]["labels"] = labels
    template = {"spec": {"restartPolicy": "Never"} | pod}
    return manifest | {"spec": {"suspend": True, "template": template} | spec}


def container(name, **resources):
    return {"name": name, "image": "example.com/work:1", "resources": resources}


def node(name, labels, allocatable, taints=()):
    """A Node as its kubelet would register it."""
    manifest = ref("v1", "Node", name) | {"spec": {"taints": list(taints)}}
    manifest["metadata"]["labels"] = labels | {"kubernetes.io/hostname": name}
    ready = {"type": "Ready", "status": "True"}
    return manifest | {"status": {"capacity": allocatable, "allocatable": allocatable, "conditions": [ready]}}


def active(queue):
    """A queue's Active condition, once Kueue has judged its latest spec."""
    found = condition(queue, "Active")
    assert found.get("observedGeneration") == queue["metadata"]["generation"], queue["metadata"]["name"]
    return found


def wait_for_queues(cluster, quiet=3):
    def conditions():
        return [
            active(queue) for kind in ("ClusterQueue", "LocalQueue") for queue in cluster.api.list(API, kind)
        ]

    return _settled(cluster, conditions, quiet)


def decisions(cluster, jobs, quiet=5):
    """What Kueue decided for each Job. One that never gets a Workload is held."""
    found = _settled(cluster, lambda: _decisions(cluster), quiet)
    return [found.get(job["metadata"]["name"], Decision(False, {}, "no Workload")) for job in jobs]


def decide_alone(cluster, job):
    """Submit a Job to an idle cluster, and leave it idle again."""
    name = cluster.api.create(job)["metadata"]["name"]

    def decided():
        found = _decisions(cluster)
        assert name in found
        return found[name]

    def idle():
        assert not cluster.api.list(API, "Workload")
        for queue in cluster.api.list(API, "ClusterQueue"):
            assert not queue["status"].get("reservingWorkloads")

    decision = cluster.eventually(decided)
    cluster.api.delete(job)
    cluster.eventually(idle)
    return decision


def _decisions(cluster):
    found = {}
    for workload in cluster.api.list(API, "Workload"):
        reserved = condition(workload, "QuotaReserved")
        assert reserved, f"{workload['metadata']['name']} is undecided"
        assignments = workload["status"].get("admission", {}).get("podSetAssignments", [{}])
        admitted = condition(workload, "Admitted").get("status") == "True"
        owner = workload["metadata"]["ownerReferences"][0]["name"]
        found[owner] = Decision(admitted, assignments[0].get("flavors", {}), reserved["message"])
    return found


def _settled(cluster, read, quiet):
    """Kueue never says that it has finished, so wait until two readings `quiet` seconds apart agree."""

    def twice():
        first = read()
        time.sleep(quiet)
        assert read() == first, "still changing"
        return first

    return cluster.eventually(twice, timeout=600)
