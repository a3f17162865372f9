"""A cluster and traces of generated jobs, for timing `simulate`."""

import csv
from pathlib import Path
from random import Random
from typing import Any

import yaml

GPUS_PER_QUEUE = 16
POOLS = ["h100", "a100"]
QUEUES_PER_COHORT = 25
SIZES = [(1, 1), (2, 1), (4, 1), (8, 1), (8, 2)]  # GPUs of a pod, and pods
PRIORITIES = [0, 10, 50]
MEAN_DURATION = 3600


def write_spec(
    root: Path,
    queues: int,
    fair_sharing: bool,
    *,
    per_cohort: int = QUEUES_PER_COHORT,
    nodes: int = 1,
    reclaim: str = "Any",
) -> None:
    """Queues in cohorts, each with so many nodes of each pool. Those that reclaim also preempt their own."""
    within_queue = "Never" if reclaim == "Never" else "LowerPriority"
    spec: dict[str, Any] = {
        "version": 1,
        "provider": "coreweave",
        "pools": {
            "h100": {"instanceType": "gd-8xh100ib-i128", "nodes": nodes * queues},
            "a100": {"instanceType": "gd-8xa100-i128", "nodes": nodes * queues},
        },
        "cohorts": {f"division-{number // per_cohort}": {} for number in range(queues)},
        "queues": {
            f"team-{number}": {
                "namespaces": [f"team-{number}"],
                "cohort": f"division-{number // per_cohort}",
                "quota": dict.fromkeys(POOLS, f"{nodes} nodes"),
                "preemption": {"reclaimWithinCohort": reclaim, "withinClusterQueue": within_queue},
            }
            for number in range(queues)
        },
    }
    if fair_sharing:
        spec["kueue"] = {"fairSharing": True}
    (root / "environments").mkdir(parents=True, exist_ok=True)
    (root / "environments/cluster.yaml").write_text(yaml.safe_dump(spec))


def write_trace(file: Path, jobs: int, queues: int, load: float, seed: int) -> None:
    """Jobs that ask for `load` times the GPUs that there are, in some queues far more than in others."""
    random, now = Random(seed), 0.0
    mean_gpus = sum(gpus * pods for gpus, pods in SIZES) / len(SIZES)
    gap = mean_gpus * MEAN_DURATION / (queues * GPUS_PER_QUEUE * load)
    order = random.sample(range(queues), queues)
    with file.open("w", newline="") as opened:
        writer = csv.writer(opened)
        writer.writerow(
            ["queue", "submitted", "duration", "count", "priority", "nvidia.com/gpu", "cpu", "memory"]
        )
        for _ in range(jobs):
            now += random.expovariate(1 / gap)
            queue = order[int(queues * random.random() ** 1.5)]
            gpus, pods = random.choice(SIZES)
            duration = 1 + round(random.expovariate(1 / MEAN_DURATION))
            row = [f"team-{queue}", round(now), duration, pods, random.choice(PRIORITIES)]
            writer.writerow([*row, gpus, 8 * gpus, f"{64 * gpus}Gi"])
