"""Armada's files for a CPU pool, and a tainted GPU pool to which CPU work may go away."""

from checks.parts import GPU, POOL, TAINT

from apportion.kube.fields import merge_patch

POOLS = {
    "cpu": {"nodes": 2, "node": {"cpu": 16}, "labels": {POOL: "cpu"}},
    "gpu": {
        "nodes": 2,
        "node": {"cpu": 64, GPU: 8},
        "labels": {POOL: "gpu"},
        "taints": ["dedicated=ml:NoSchedule"],
    },
}


def away(resource=GPU, operator="==", value="0"):
    condition = {"resource": resource, "operator": operator, "value": value}
    return {"awayNodeTypes": [{"priority": 50, "nodeTypes": [{"name": "gpu", "conditions": [condition]}]}]}


def files(scheduling=None, submission=None, kubernetes=None, queue=None):
    classes = {
        "batch": {"priority": 100, "preemptible": True, **away()},
        "train": {"priority": 500, "maximumResourceFractionPerQueue": {GPU: 0.5}},
    }
    scheduler = {"priorityClasses": classes, "wellKnownNodeTypes": [{"name": "gpu", "taints": [TAINT]}]}
    server = {
        "allowedPriorityClassNames": dict.fromkeys(classes, True),
        "defaultJobTolerationsByPriorityClass": {"train": [TAINT]},
    }
    executor = {"toleratedTaints": [TAINT["key"]]}
    team = {"apiVersion": "armadaproject.io/v1beta1", "kind": "Queue", "name": "team", "priorityFactor": 1}
    return [
        {"scheduler": {"applicationConfig": {"scheduling": merge_patch(scheduler, scheduling or {})}}},
        {"applicationConfig": {"submission": merge_patch(server, submission or {})}},
        {"applicationConfig": {"kubernetes": merge_patch(executor, kubernetes or {})}},
        team | (queue or {}),
    ]
