"""Seeded scenarios of a cluster under load: queues, the Jobs that fill them, and one event.

They are tuned towards preemption and waiting, and made without regard to what `place` says of them.
"""

import copy
import random

from e2e.lab import jobs
from e2e.lab.client import ref
from e2e.lab.kueue import API, GROUP

GPU = "nvidia.com/gpu"
POOL_LABEL = "example.com/pool"
PRIORITIES = {"low": 10, "normal": 50, "high": 100}
PRIORITY_CLASSES = [
    ref(API, "WorkloadPriorityClass", name) | {"value": value} for name, value in PRIORITIES.items()
]


class Scenario:
    """Every name in it starts with `name`, so that many scenarios can share a cluster.

    A contended one has more Jobs for fewer queues, all of which preempt, and its event is an urgent Job.
    """

    def __init__(self, seed, name, is_contended=False):
        self.name, self.random = name, random.Random(f"{seed}/{name}")
        self.is_contended = is_contended
        draw = self.random
        self.flavors = [f"{name}-f{index}" for index in range(draw.choice([1, 1, 2, 2, 3]))]
        self.cohorts = self._cohorts()
        queues = draw.randint(2, 3 if is_contended else 5)
        self.queues = [self._queue(f"{name}-q{index}") for index in range(queues)]
        # Jobs crowd into some queues, which then borrow, and the last job is likelier to be urgent.
        crowded = self.queues + self.queues[:2] * 2
        self.jobs = [
            self._job(f"j{index}", crowded, ["low", "low", "normal", "high"])
            for index in range(draw.randint(10, 12) if is_contended else draw.randint(6, 10))
        ]
        self.event = "submit" if is_contended else draw.choice(["submit"] * 3 + ["change", "finish"])
        self.job = self._job("new", self.queues, ["high"] if is_contended else ["normal", "high", "high"])
        self.changed = self._changed(draw.choice(self.queues))

    @property
    def objects(self):
        found = [
            ref(API, "ResourceFlavor", name) | {"spec": {"nodeLabels": {POOL_LABEL: name}}}
            for name in self.flavors
        ]
        found += [*self.cohorts, *self.queues]
        for queue in self.queues:
            name = queue["metadata"]["name"]
            local = ref(API, "LocalQueue", "main", name) | {"spec": {"clusterQueue": name}}
            found += [ref("v1", "Namespace", name), local]
        return found

    def owns(self, manifest):
        metadata = manifest["metadata"]
        return (metadata.get("namespace") or metadata["name"]).startswith(f"{self.name}-")

    def _sometimes(self, chance):
        return self.random.random() < chance

    def _cohorts(self):
        cohorts = [ref(API, "Cohort", f"{self.name}-root") | {"spec": {}}]
        for index in range(self.random.choice([0, 0, 2, 3])):
            parent = self.random.choice([cohorts[0], *cohorts])["metadata"]["name"]
            spec = {"parentName": parent} | self._weight()
            cohorts.append(ref(API, "Cohort", f"{self.name}-c{index}") | {"spec": spec})
        for cohort in cohorts:
            if self._sometimes(0.25):
                cohort["spec"]["resourceGroups"] = self._quota(self.flavors, "parentName" in cohort["spec"])
        return cohorts

    def _weight(self):
        if self._sometimes(0.4):
            return {"fairSharing": {"weight": self.random.choice(["0", "500m", "2", "3"])}}
        return {}

    def _quota(self, flavors, has_parent):
        entries = []
        for flavor in flavors:
            nominal = self.random.randint(1, 4 // len(self.flavors) + 1)
            gpus = {"name": GPU, "nominalQuota": nominal}
            if has_parent and self._sometimes(0.25):
                gpus["borrowingLimit"] = self.random.randint(0, 6)
            if has_parent and self._sometimes(0.2):
                gpus["lendingLimit"] = self.random.randint(0, nominal)
            cpus = {"name": "cpu", "nominalQuota": self.random.randint(6, 36)}
            entries.append({"name": flavor, "resources": [cpus, gpus]})
        return [{"coveredResources": ["cpu", GPU], "flavors": entries}]

    def _queue(self, name):
        draw = self.random
        spec = {
            "namespaceSelector": {},
            "queueingStrategy": draw.choice(["BestEffortFIFO"] * 3 + ["StrictFIFO"]),
            "preemption": self._preemption(),
            "flavorFungibility": self._fungibility(),
        }
        if self._sometimes(0.95):
            spec["cohortName"] = draw.choice(self.cohorts)["metadata"]["name"]
        flavors = draw.sample(self.flavors, len(self.flavors))
        spec["resourceGroups"] = self._quota(flavors, "cohortName" in spec)
        return ref(API, "ClusterQueue", name) | {"spec": spec | self._weight()}

    def _preemption(self):
        draw = self.random
        never = [] if self.is_contended else ["Never"]
        preemption = {
            "withinClusterQueue": draw.choice([*never, *["LowerPriority"] * 2, "LowerOrNewerEqualPriority"]),
            "reclaimWithinCohort": draw.choice([*never, "LowerPriority", "Any", "Any"]),
        }
        if preemption["reclaimWithinCohort"] != "Never" and self._sometimes(0.35):
            threshold = {"maxPriorityThreshold": draw.choice([10, 50])} if self._sometimes(0.5) else {}
            preemption["borrowWithinCohort"] = {"policy": "LowerPriority"} | threshold
        return preemption

    def _fungibility(self):
        policies = ["MayStopSearch", "TryNextFlavor"]
        fungibility = {key: self.random.choice(policies) for key in ("whenCanBorrow", "whenCanPreempt")}
        if set(fungibility.values()) == {"TryNextFlavor"} and self._sometimes(0.6):
            fungibility["preference"] = self.random.choice(
                ["BorrowingOverPreemption", "PreemptionOverBorrowing"]
            )
        return fungibility

    def _job(self, name, queues, priorities):
        draw = self.random
        gpus, count = draw.choice([(1, 1), (1, 1), (2, 1), (2, 1), (1, 2), (1, 3), (2, 2)])
        requests = {"cpu": draw.choice(["1", "2", "2500m", "4", "6"]), GPU: gpus}
        pod = {"containers": [jobs.container("main", requests=requests, limits={GPU: gpus})]}
        if self._sometimes(0.1):
            pod["nodeSelector"] = {POOL_LABEL: draw.choice(self.flavors)}
        labels = {jobs.QUEUE_LABEL: "main", jobs.PRIORITY_LABEL: draw.choice(priorities)}
        namespace = draw.choice(queues)["metadata"]["name"]
        job = jobs.job(name, namespace, labels, pod, parallelism=count, completions=count)
        if count > 1 and self._sometimes(0.15):
            job["metadata"]["annotations"] = {f"{GROUP}/job-min-parallelism": "1"}
        return job

    def _changed(self, queue):
        """A queue with other quota, other policies, or drained."""
        changed = copy.deepcopy(queue)
        spec, kind = changed["spec"], self.random.choice(["quota", "quota", "quota", "policies", "drain"])
        if kind == "quota":
            flavors = [flavor["name"] for flavor in spec["resourceGroups"][0]["flavors"]]
            spec["resourceGroups"] = self._quota(flavors, "cohortName" in spec)
        elif kind == "policies":
            spec["preemption"] = self._preemption()
        else:
            spec["stopPolicy"] = "HoldAndDrain"
        return changed
