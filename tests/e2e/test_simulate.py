"""`simulate` against the real Kueue, on short generated traces.

The trace's clock is not the wall's: each submission and each end of a job is one step, after which Kueue
settles. When a job ends follows from when Kueue admitted it, and never from what `simulate` says.
"""

import os
from collections import defaultdict
from statistics import median

import pytest
from e2e.lab import jobs, kueue
from e2e.load_scenarios import GPU, PRIORITY_CLASSES, Scenario
from e2e.test_load import AT_ONCE, CONCURRENCY, STRATEGIES, Probe, evictions_of, flavors_of, job_of, settle

CASES = int(os.environ.get("APPORTION_CASES", 30)) // 2  # half of them with fair sharing
SEED = os.environ.get("APPORTION_SEED", "0")
# The traces run side by side, so their length sets the time. Those of a default run are short and crowded.
IS_SHORT = "APPORTION_CASES" not in os.environ
JOBS = 3 if IS_SHORT else 8
HEAD = f"name,queue,submitted,duration,count,priority,cpu,{GPU}"
KEYS = ("jobs", "neverAdmitted", "waitMedian", "waitP95", "evictions", "gpuHours", "gpuHoursLost")


class TracedJob:
    """A Job of a scenario, less what a CSV cannot say, and what Kueue does with it."""

    def __init__(self, manifest, submitted, duration):
        manifest["metadata"].pop("annotations", None)
        pod = manifest["spec"]["template"]["spec"]
        pod.pop("nodeSelector", None)
        self.manifest, self.submitted, self.duration = manifest, submitted, duration
        self.name, self.queue = manifest["metadata"]["name"], manifest["metadata"]["namespace"]
        requests, count = pod["containers"][0]["resources"]["requests"], manifest["spec"]["parallelism"]
        priority = manifest["metadata"]["labels"][jobs.PRIORITY_LABEL]
        cells = self.name, self.queue, submitted, duration, count, priority, requests["cpu"], requests[GPU]
        self.row, self.gpus = ",".join(map(str, cells)), count * int(requests[GPU])
        self.is_submitted = self.has_finished = False
        self.running_since = self.wait = None
        self.evictions = self.lost_seconds = 0

    @property
    def next_event(self):
        if not self.is_submitted:
            return self.submitted
        return None if self.running_since is None else self.running_since + self.duration

    def take_step(self, api):
        if self.is_submitted:
            api.delete(self.manifest)
            self.has_finished, self.running_since = True, None
        else:
            api.create(self.manifest)
            self.is_submitted = True

    def observe(self, workload, now):
        if evictions_of(workload) > self.evictions and self.running_since is not None:
            self.lost_seconds += now - self.running_since
            self.running_since = None
        self.evictions = evictions_of(workload)
        if flavors_of(workload) and self.running_since is None:
            self.running_since = now
        if self.wait is None and (flavors_of(workload) or self.evictions):
            self.wait = now - self.submitted


def trace_of(scenario):
    if IS_SHORT:
        crowd(scenario)
    draw = scenario.random
    times = sorted(draw.sample(range(30_000), JOBS))
    pairs = zip(scenario.jobs, times, strict=False)
    return [TracedJob(manifest, time, draw.randrange(15_000, 60_000)) for manifest, time in pairs]


def crowd(scenario):
    """Make three Jobs contend: two of low priority in a queue that holds at most two, then an urgent one."""
    spec = scenario.queues[0]["spec"]
    flavors = spec["resourceGroups"][0]["flavors"]
    del flavors[1:]
    quota = next(entry for entry in flavors[0]["resources"] if entry["name"] == GPU)
    if "cohortName" in spec:
        quota["borrowingLimit"] = scenario.random.choice([0, quota["nominalQuota"]])
    first, second = (queue["metadata"]["name"] for queue in scenario.queues[:2])
    plan = [(first, "low"), (first, "low"), (scenario.random.choice([first, first, second]), "high")]
    for job, (queue, priority) in zip(scenario.jobs, plan, strict=False):
        job["metadata"]["namespace"] = queue
        job["metadata"]["labels"][jobs.PRIORITY_LABEL] = priority
        job["spec"]["parallelism"] = job["spec"]["completions"] = quota["nominalQuota"]
        [container] = job["spec"]["template"]["spec"]["containers"]
        container["resources"] = {"requests": {"cpu": "1", GPU: 1}, "limits": {GPU: 1}}


def play(probe, traces):
    """Take all traces to their ends, side by side. Returns the scenarios in which Kueue never settles."""
    restless = set()
    while True:
        times = {}
        for scenario, trace in traces.items():
            due = [job for job in trace if job.next_event is not None]
            if all(job.has_finished or job.running_since is not None for job in trace):
                for job in due:  # nothing is left for Kueue to decide
                    job.take_step(probe.cluster.api)
            elif due and scenario not in restless:
                job = min(due, key=lambda job: job.next_event)
                times[scenario] = job.next_event
                job.take_step(probe.cluster.api)
        if not times:
            return restless
        settled = settle(probe, list(times))
        restless |= times.keys() - settled.keys()
        for scenario, workloads in settled.items():
            by_name = {job_of(workload)["metadata"]["name"]: workload for workload in workloads}
            for job in traces[scenario]:
                if job.is_submitted and not job.has_finished:
                    job.observe(by_name[job.name], times[scenario])


def observed(trace):
    by_queue = defaultdict(list)
    for job in trace:
        by_queue[job.queue].append(job)
    figures = {}
    for queue, own in by_queue.items():
        waits = [job.wait for job in own if job.wait is not None]
        figures[queue] = (
            len(own),
            len(own) - len(waits),
            median(waits) if waits else None,
            max(waits, default=None),  # the 95th percentile of fewer than twenty
            sum(job.evictions for job in own),
            round(sum(job.gpus * job.duration for job in own if job.has_finished) / 3600, 6),
            round(sum(job.gpus * job.lost_seconds for job in own) / 3600, 6),
        )
    return figures


def simulated(repo, objects, trace):
    repo.write("cluster.yaml", objects)
    repo.write("trace.csv", "\n".join([HEAD, *(job.row for job in trace)]))
    result = repo.report("simulate", "trace.csv", "--in", "cluster.yaml")
    if "never-settles" in result.rules():
        return "never-settles"
    return {row["queue"]: tuple(row[key] for key in KEYS) for row in result.json["queues"]}


@pytest.mark.parametrize("mode", ["classical", "fair"])
def test_replays_agree_with_kueue(new_cluster, repo, mode):
    settings = {"fairSharing": {"preemptionStrategies": STRATEGIES}} if mode == "fair" else {}
    shared = [{"apiVersion": f"config.{kueue.API}", "kind": "Configuration"} | settings, *PRIORITY_CLASSES]
    scenarios = [Scenario(SEED, f"{mode}{number}", is_contended=not IS_SHORT) for number in range(CASES)]
    traces = {scenario: trace_of(scenario) for scenario in scenarios}
    restless = set()
    with new_cluster() as cluster:
        kueue.start(cluster, configuration=settings | CONCURRENCY)
        cluster.install(PRIORITY_CLASSES)
        probe = Probe(cluster)
        for first in range(0, CASES, AT_ONCE):
            batch = scenarios[first : first + AT_ONCE]
            cluster.install([manifest for scenario in batch for manifest in scenario.objects])
            restless |= play(probe, {scenario: traces[scenario] for scenario in batch})

    wrong = {}
    for scenario, trace in traces.items():
        real = "never-settles" if scenario in restless else observed(trace)
        if (ours := simulated(repo, [*shared, *scenario.objects], trace)) != real:
            wrong[scenario.name] = {"simulate": ours, "Kueue": real}
    waiting = sum(any(job.wait for job in trace) for trace in traces.values())
    evicting = sum(any(job.evictions for job in trace) for trace in traces.values())
    print(f"{CASES - len(wrong)} of {CASES} agree; jobs waited in {waiting}, and were evicted in {evicting}")
    # Kueue itself decides about one trace in fifty differently from run to run.
    tolerated = 1 if IS_SHORT else 2 + CASES * 0.05
    assert waiting, "the traces no longer fill their queues"
    if IS_SHORT:
        assert min(waiting, evicting) > tolerated, "a model with no waits or no evictions would pass"
    assert len(wrong) <= tolerated, wrong
