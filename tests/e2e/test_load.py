"""The model of Kueue's admission loop against the real Kueue, on generated clusters under load.

Each run leaves its cases in `cases.jsonl` in its temporary folder, in the form of tests/cases/load.jsonl.xz.
"""

import itertools
import json
import os
import time

import pytest
from cases.load import NEVER_SETTLES, job_outcome, predicted
from e2e.lab import jobs, kueue
from e2e.lab.client import ref
from e2e.lab.cluster import condition
from e2e.load_scenarios import PRIORITY_CLASSES, Scenario

CASES = int(os.environ.get("APPORTION_CASES", 30)) // 2  # half of them with fair sharing
SEED = os.environ.get("APPORTION_SEED", "0")
AT_ONCE = 15  # scenarios in one batch. More of them slow down Kueue's cycles for one another
QUIET = 3  # rounds of the probe without a change that count as settled
PATIENCE = 15  # rounds of the probe after which a scenario that still changes never settles
CONCURRENCY = {"controller": {"groupKindConcurrency": {"Job.batch": 5, f"Workload.{kueue.GROUP}": 10}}}
STRATEGIES = ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]
KINDS = ["ResourceFlavor", "Cohort", "ClusterQueue", "LocalQueue", "Workload"]


def name_of(workload):
    return f"{workload['metadata']['namespace']}/{workload['metadata']['name']}"


def flavors_of(workload):
    admission = workload.get("status", {}).get("admission")
    return admission and admission["podSetAssignments"][0]["flavors"]


def evictions_of(workload):
    evictions = workload.get("status", {}).get("schedulingStats", {}).get("evictions", ())
    return sum(entry["count"] for entry in evictions)


def job_of(workload):
    owner = workload["metadata"]["ownerReferences"][0]
    return ref("batch/v1", "Job", owner["name"], workload["metadata"]["namespace"])


class Probe:
    """A queue for one Job at a time. Its rounds keep time at Kueue's pace, however busy the machine is."""

    def __init__(self, cluster):
        self.cluster, self.numbers, self.running = cluster, itertools.count(), None
        flavors = [{"name": "probe", "resources": [{"name": "cpu", "nominalQuota": 1}]}]
        spec = {
            "namespaceSelector": {},
            "resourceGroups": [{"coveredResources": ["cpu"], "flavors": flavors}],
        }
        local = ref(kueue.API, "LocalQueue", "main", "default") | {"spec": {"clusterQueue": "probe"}}
        queue = ref(kueue.API, "ClusterQueue", "probe") | {"spec": spec}
        cluster.install([ref(kueue.API, "ResourceFlavor", "probe"), queue, local])

    def round(self):
        """Have a Job wait, be parked, and start at the wake-up that follows its predecessor's end."""
        api, pod = self.cluster.api, {"containers": [jobs.container("main", requests={"cpu": 1})]}
        job = api.create(jobs.job(f"probe{next(self.numbers)}", "default", {jobs.QUEUE_LABEL: "main"}, pod))

        def is_judged():
            found = api.request("GET", f"/apis/{kueue.API}/namespaces/default/workloads")["items"]
            assert any(
                job_of(each)["metadata"]["name"] == job["metadata"]["name"]
                and condition(each, "QuotaReserved")
                for each in found
            )

        def has_started():
            assert not api.get(job)["spec"]["suspend"]

        self.cluster.eventually(is_judged)
        if self.running:
            api.delete(self.running)
        self.cluster.eventually(has_started)
        self.running = job


def settle(probe, scenarios):
    """The Workloads of each scenario that settles. The Jobs of the others are deleted, to end their loops."""
    api, states, changed_in = probe.cluster.api, {}, {}
    for number in range(PATIENCE):
        probe.round()
        workloads = api.list(kueue.API, "Workload")
        found = {scenario: list(filter(scenario.owns, workloads)) for scenario in scenarios}
        for scenario, own in found.items():
            state = [(name_of(workload), flavors_of(workload), evictions_of(workload)) for workload in own]
            if state != states.get(scenario):
                states[scenario], changed_in[scenario] = state, number
        restless = [scenario for scenario in scenarios if number - changed_in[scenario] < QUIET]
        if not restless:
            break
    for scenario in restless:
        for workload in found.pop(scenario):
            api.delete(job_of(workload))
    return found


def fill(cluster, scenarios):
    """Submit each scenario's Jobs over a second apart, as Kueue orders them by whole seconds."""
    cluster.install([manifest for scenario in scenarios for manifest in scenario.objects])
    submitted = 0

    def all_have_workloads():
        workloads = cluster.api.list(kueue.API, "Workload")
        assert sum(scenario.owns(workload) for scenario in scenarios for workload in workloads) == submitted

    for index in range(max(len(scenario.jobs) for scenario in scenarios)):
        for job in (job for scenario in scenarios for job in scenario.jobs[index : index + 1]):
            cluster.api.create(job)
            submitted += 1
        cluster.eventually(all_have_workloads)
        time.sleep(1)


def start_event(cluster, scenario, workloads):
    running = sorted(filter(flavors_of, workloads), key=name_of)
    if scenario.event == "change":
        cluster.api.update(scenario.changed)
        return {"event": "change", "changed": [scenario.changed]}
    if scenario.event == "finish" and running:
        finished = scenario.random.choice(running)
        cluster.api.delete(job_of(finished))
        return {"event": "finish", "finished": name_of(finished)}
    cluster.api.create(scenario.job)
    return {"event": "submit", "job": scenario.job}


def outcome_of(before, after):
    earlier = {name_of(workload): workload for workload in before}
    later = {name_of(workload): workload for workload in after if name_of(workload) in earlier}
    pools = {name: flavors_of(workload) for name, workload in later.items() if flavors_of(workload)}
    evicted = sorted(name for name in later if evictions_of(later[name]) > evictions_of(earlier[name]))
    outcome = {
        "evicted": [name for name in evicted if flavors_of(earlier[name])],
        "started": sorted(name for name in pools if not flavors_of(earlier[name])),
        "running": sorted(pools),
        "pools": pools,
    }
    for workload in after:
        if name_of(workload) not in earlier:
            outcome |= job_outcome(flavors_of(workload), outcome["evicted"])
    return outcome


def record(probe, scenarios, shared_objects):
    """A case for each scenario that settles once it is filled."""
    cluster = probe.cluster
    fill(cluster, scenarios)
    before = settle(probe, scenarios)
    objects = [manifest for kind in KINDS for manifest in cluster.api.list(kueue.API, kind)]
    for manifest in objects:
        manifest["metadata"].pop("managedFields", None)
    cases = {}
    for scenario, workloads in before.items():
        items = [*shared_objects, *filter(scenario.owns, objects)]
        cases[scenario] = {
            "id": scenario.name,
            "snapshot": {"apiVersion": "v1", "kind": "List", "items": items},
        }
        cases[scenario] |= start_event(cluster, scenario, workloads)
        time.sleep(0.1)  # so that no scenario's evictions wait for another's
    after = settle(probe, list(before))
    for scenario, case in cases.items():
        case["outcome"] = (
            outcome_of(before[scenario], after[scenario]) if scenario in after else NEVER_SETTLES
        )
    for workload in (workload for workloads in after.values() for workload in workloads):
        cluster.api.delete(job_of(workload))  # Kueue would try the heads of StrictFIFO queues for ever
    return list(cases.values())


@pytest.mark.parametrize("mode", ["classical", "fair"])
def test_the_loop_agrees_with_kueue(new_cluster, tmp_path, mode):
    settings = {"fairSharing": {"preemptionStrategies": STRATEGIES}} if mode == "fair" else {}
    configuration = {"apiVersion": f"config.{kueue.API}", "kind": "Configuration"} | settings
    cases = []
    with new_cluster() as cluster:
        kueue.start(cluster, configuration=settings | CONCURRENCY)
        cluster.install(PRIORITY_CLASSES)
        probe = Probe(cluster)
        for first in range(0, CASES, AT_ONCE):
            scenarios = [
                Scenario(SEED, f"{mode}{number}", is_contended=number % 3 > 0)
                for number in range(CASES)[first : first + AT_ONCE]
            ]
            cases += record(probe, scenarios, [configuration, *PRIORITY_CLASSES])
            (tmp_path / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))

    wrong = [case["id"] for case in cases if predicted(case, tmp_path) != case["outcome"]]
    evicting = sum(bool(case["outcome"].get("evicted")) for case in cases)
    print(f"{len(cases) - len(wrong)} of {len(cases)} agree; Kueue evicted in {evicting}; see {tmp_path}")
    assert len(cases) > CASES * 0.7, "the scenarios no longer settle"
    assert evicting or CASES < 50, "the scenarios no longer preempt"
    # Kueue itself decides about one case in fifty differently from run to run.
    assert len(wrong) <= 2 + len(cases) * 0.02, wrong
