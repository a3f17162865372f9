"""Seeded Kueue configurations, each with one Job. They know nothing of what Kueue will decide.

Amounts are small, so that requests often land exactly on a limit. Every name starts with the scenario's, so
many can share a cluster.
"""

from random import Random

from e2e.lab.client import ref
from e2e.lab.jobs import PRIORITY_LABEL, QUEUE_LABEL, container, job, node
from e2e.lab.kueue import API, GROUP

GPU = "nvidia.com/gpu"
GROUPINGS = [
    [["cpu", "memory", GPU]],
    [["cpu", "memory", GPU]],
    [["cpu", "memory", GPU, "pods"]],
    [[GPU, "memory", "cpu", "ephemeral-storage"]],
    [["cpu", "memory"], [GPU]],
    [["cpu", "memory"], [GPU]],
    [["cpu", "pods"], ["memory", GPU]],
]
LABELS = {"zone": ["a", "b"], "tier": ["spot", "reserved"], "generation": ["3", "5"]}
EFFECTS = ["NoSchedule", "NoSchedule", "NoExecute", "PreferNoSchedule"]
LEVELS = ["example.com/block", "example.com/rack", "kubernetes.io/hostname"]


class Scenario(Random):
    def __init__(self, seed, number):
        super().__init__(f"{seed}/{number}")
        self.name = f"s{number}"
        self.objects = []
        self.topology = self.choice([LEVELS, LEVELS[:2], LEVELS[1:]]) if self.chance(0.15) else None
        self.groups = [
            (resources, [self.flavor(f"{group}{index}") for index in range(self.randint(1, 3))])
            for group, resources in enumerate(self.choice(GROUPINGS[:4] if self.topology else GROUPINGS))
        ]
        self.namespace()
        cohorts = self.cohorts()
        for name in ["main", *(f"peer{index}" for index in range(self.randint(0, 3) if cohorts else 0))]:
            self.cluster_queue(name, self.choice(cohorts) if cohorts else None)
        self.job = self.submission()

    def chance(self, probability):
        return self.random() < probability

    def maybe(self, probability, **fields):
        """The fields, or nothing."""
        return fields if self.chance(probability) else {}

    def some(self, items, probability):
        return [item for item in items if self.chance(probability)]

    def add(self, kind, name, api=API, namespaced=False, missing=0.0, **body):
        """Add an object, unless it goes `missing`, and return its name."""
        name = f"{self.name}-{name}"
        if not self.chance(missing):
            self.objects.append(ref(api, kind, name, self.name if namespaced else None) | body)
        return name

    def amount(self, resource, units):
        """One of the ways to spell `units`; for CPU and memory a unit is half a core or gibibyte."""
        if resource == "cpu":
            return self.choice([f"{units * 500}m", str(units / 2), f"{units * 5}e-1"])
        if resource in ("memory", "ephemeral-storage"):
            return self.choice([f"{units * 512}Mi", f"{units / 2}Gi", units << 29, f"{units * 537}M"])
        return self.choice([units, str(units)])

    def amounts(self, resources, *units):
        return {resource: self.amount(resource, self.choice(units)) for resource in resources}

    # The cluster

    def namespace(self):
        manifest = ref("v1", "Namespace", self.name)
        manifest["metadata"]["labels"] = {"team": "ml"}
        self.objects.append(manifest)
        for name in self.some(["limits", "more-limits"], 0.1):
            # Where two ranges default one resource, Kueue takes either.
            resources = (
                ["cpu"] if name == "limits" else [self.choice(["memory", "memory", "ephemeral-storage"])]
            )
            bounds = {"min": (1,), "defaultRequest": (2, 3), "default": (4, 5), "max": (7, 8)}
            kind = self.choice(["Container", "Container", "Pod"])
            keys = self.some(bounds if kind == "Container" else ["min", "max"], 0.5)
            limit = {"type": kind} | {key: self.amounts(resources, *bounds[key]) for key in keys}
            self.add("LimitRange", name, "v1", namespaced=True, spec={"limits": [limit]})

    def flavor(self, name):
        labels = {key: self.choice(LABELS[key]) for key in self.some(LABELS, 0.5)}
        taints = [
            {"key": key, "effect": self.choice(EFFECTS)} | self.maybe(0.7, value=self.choice("ab"))
            for key in self.some(["dedicated", GPU], 0.2)
        ]
        spec = {"nodeLabels": labels, "nodeTaints": taints, "tolerations": self.tolerations(0.12)}
        if self.topology and self.chance(0.85):
            labels["pool"] = f"{self.name}-{name}"
            levels = [{"nodeLabel": level} for level in self.topology]
            spec["topologyName"] = self.add("Topology", name, missing=0.01, spec={"levels": levels})
            for index in range(self.randint(1, 5)):
                place = {LEVELS[0]: f"b{index // 4}", LEVELS[1]: f"r{index // 2}"}
                size = self.amounts(["cpu", "memory", GPU, "ephemeral-storage"], 4, 8, 16) | {"pods": "110"}
                self.objects.append(node(f"{labels['pool']}-{index}", labels | place, size, taints))
        return self.add("ResourceFlavor", name, missing=0.004, spec=spec)

    def tolerations(self, probability):
        return [
            self.choice(
                [
                    {"key": key, "operator": "Exists"},
                    {"key": key, "operator": "Exists"},
                    {"key": key, "operator": "Equal", "value": self.choice("ab")},
                    {"key": key, "operator": "Equal"},
                    {"operator": "Exists"},
                ]
            )
            | self.maybe(0.4, effect=self.choice(EFFECTS))
            for key in self.some(["dedicated", GPU], probability)
        ]

    def cohorts(self):
        names = [f"{self.name}-cohort{index}" for index in range(self.choice([0, 1, 1, 2, 3, 4]))]
        for index, name in enumerate(names):
            parents = names if self.chance(0.02) else names[:index]  # sometimes a cycle
            spec = {"parentName": self.choice(parents)} if parents else {}
            spec |= self.maybe(0.4, resourceGroups=self.resource_groups(limits=bool(parents)))
            self.add("Cohort", name.removeprefix(f"{self.name}-"), missing=0.15, spec=spec)
        return names

    def resource_groups(self, limits):
        def quota(resource):
            nominal = self.choice([0, 4, 6, 8, 12, 16, 24, 32, 48])
            line = {"name": resource, "nominalQuota": self.amount(resource, nominal)}
            if limits:
                line |= self.maybe(0.25, borrowingLimit=self.amount(resource, self.choice([0, 2, 4, 8])))
                line |= self.maybe(
                    0.25, lendingLimit=self.amount(resource, nominal // self.choice([2, 3, 99]))
                )
            return line

        return [
            {
                "coveredResources": resources,
                "flavors": [
                    {"name": flavor, "resources": [quota(resource) for resource in resources]}
                    for flavor in self.sample(flavors, max(1, len(flavors) - self.chance(0.2)))
                ],
            }
            for resources, flavors in self.groups
        ]

    def cluster_queue(self, name, cohort):
        old = self.chance(0.15)
        spec = {"resourceGroups": self.resource_groups(limits=bool(cohort))}
        spec |= {"cohort" if old else "cohortName": cohort} if cohort else {}
        spec |= self.maybe(0.99, namespaceSelector=self.selector() if self.chance(0.08) else {})
        spec |= self.maybe(0.01 if name == "main" else 0.2, stopPolicy=self.choice(["Hold", "HoldAndDrain"]))
        spec |= self.maybe(0.2, queueingStrategy="StrictFIFO")
        spec |= self.maybe(0.3, preemption={"reclaimWithinCohort": "Any"})
        spec |= self.maybe(0.005, admissionChecksStrategy={"admissionChecks": [{"name": "absent"}]})
        if self.chance(0.5):
            first = "Borrow" if old else "MayStopSearch"
            fungibility = {"whenCanBorrow": self.choice([first, "TryNextFlavor", "TryNextFlavor"])}
            if fungibility["whenCanBorrow"] == "TryNextFlavor":
                preference = self.choice(["BorrowingOverPreemption", "PreemptionOverBorrowing"])
                fungibility |= self.maybe(0.4, preference=preference)
            else:
                fungibility |= self.maybe(0.3, whenCanPreempt="Preempt" if old else "MayStopSearch")
            spec["flavorFungibility"] = fungibility
        self.add("ClusterQueue", name, f"{GROUP}/v1beta1" if old else API, missing=0.004, spec=spec)

    def selector(self):
        key, value = self.choice(
            [("team", "ml"), ("team", "web"), ("kubernetes.io/metadata.name", self.name)]
        )
        if self.chance(0.5):
            return {"matchLabels": {key: value}}
        return {
            "matchExpressions": [self.requirement(key, [value], ["In", "NotIn", "Exists", "DoesNotExist"])]
        }

    def requirement(self, key, values, operators):
        operator = self.choice(operators)
        operands = {"In": values, "NotIn": values, "Gt": ["4"], "Lt": ["4"]}.get(operator)
        return {"key": key, "operator": operator} | ({"values": operands} if operands else {})

    # The Job

    def submission(self):
        spec = {"clusterQueue": f"{self.name}-main"} | self.maybe(0.01, stopPolicy="Hold")
        if self.chance(0.05):
            self.objects.append(ref(API, "LocalQueue", "default", self.name) | {"spec": spec})
            labels = {}
        else:
            labels = {QUEUE_LABEL: self.add("LocalQueue", "jobs", namespaced=True, missing=0.004, spec=spec)}
        if self.chance(0.15):
            labels[PRIORITY_LABEL] = self.add("WorkloadPriorityClass", "high", missing=0.15, value=100)
        count = self.choice([1, 1, 2, 2, 3, 4, 6])
        counts = self.maybe(0.9, parallelism=count) | self.maybe(0.2, completions=self.randint(1, 6))
        manifest = job(self.name, self.name, labels, self.pod(), **counts)
        if counts.get("parallelism", 1) > 1 and self.chance(0.1):
            minimum = str(self.randint(1, count - 1))
            manifest["metadata"]["annotations"] = {f"{GROUP}/job-min-parallelism": minimum}
        if self.chance(0.7 if self.topology else 0.01):
            mode = self.choice(["required", "required", "preferred", "unconstrained"])
            level = "true" if mode == "unconstrained" else self.choice(LEVELS + (self.topology or []) * 3)
            manifest["spec"]["template"]["metadata"] = {
                "annotations": {f"{GROUP}/podset-{mode}-topology": level}
            }
        return manifest

    def pod(self):
        pod = {
            "containers": [self.container(f"main{index}") for index in range(self.choice([1, 1, 1, 2]))],
            "initContainers": [
                self.container(f"init{index}") | self.maybe(0.5, restartPolicy="Always")
                for index in range(self.choice([0, 0, 0, 1, 2, 3]))
            ],
            "tolerations": self.tolerations(0.45),
            "nodeSelector": {key: self.choice(LABELS[key]) for key in self.some(LABELS, 0.1)},
        }
        if self.chance(0.25):
            terms = [self.affinity_term() for _ in range(self.randint(1, 2))]
            required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
            pod["affinity"] = {"nodeAffinity": required}
        if self.chance(0.08):
            overhead = {"podFixed": self.amounts(self.choice([["cpu"], ["cpu", "memory"]]), 1, 2)}
            pod["runtimeClassName"] = self.add(
                "RuntimeClass", "sandbox", "node.k8s.io/v1", handler="sandbox", overhead=overhead
            )
        if self.chance(0.08):
            key = self.choice(["requests", "requests", "limits"])
            pod["resources"] = {key: self.amounts(self.choice([["cpu"], ["cpu", "memory"]]), 4, 6, 8, 12)}
        if self.chance(0.08):
            pod["priorityClassName"] = self.add(
                "PriorityClass", "pods", "scheduling.k8s.io/v1", missing=0.2, value=10
            )
        return pod

    def affinity_term(self):
        operators = ["In", "In", "In", "NotIn", "Exists", "DoesNotExist"]
        expressions = [
            self.requirement(
                key, [self.choice(LABELS[key])], operators + ["Gt", "Lt"] * (key == "generation")
            )
            for key in self.sample(sorted(LABELS), self.randint(1, 2))
        ]
        by_name = self.requirement("metadata.name", ["some-node"], ["In", "NotIn"])
        return {"matchExpressions": expressions} | self.maybe(0.1, matchFields=[by_name])

    def container(self, name):
        asked = self.some(["cpu", "memory"], 0.8) + self.some(["ephemeral-storage"], 0.015)
        requests = self.amounts(self.some(asked, 0.8), 0, 1, 1, 2, 2, 4)
        limited = [resource for resource in asked if resource not in requests or self.chance(0.15)]
        limits = self.amounts(limited, 5, 6) | self.amounts(self.some([GPU], 0.35), 0, 1, 2, 4)
        return container(name, requests=requests, limits=limits)
