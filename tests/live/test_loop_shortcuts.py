"""The bounds that spare the loop its vain tries change no outcome, and its work grows with the events."""

import itertools
import json
import math
import random

import pytest
from cases import labelled
from live.dumps import GPU, dump, pod, queue

from apportion.cluster.jobs import PodSet
from apportion.cluster.loop.nomination import Nominator
from apportion.cluster.loop.skipping import Tries
from apportion.cluster.loop.state import State
from apportion.cluster.loop.workloads import Workload
from apportion.kube.quantity import UNIT
from apportion.live.dump import read_dump
from apportion.pipeline.examine import admit


def cluster_of(snapshot, folder):
    (folder / "dump.json").write_text(json.dumps(snapshot))
    return admit(read_dump(str(folder / "dump.json")).inputs()).cluster


def history(cluster, seed, steps, burst=1):
    """Every start and eviction in a random run of arrivals and ends, of which `burst` come at once."""
    draw, state, present, events = random.Random(seed), State(cluster), [], []
    for now in range(steps):
        running = [workload for workload in present if workload.admission]
        if running and draw.random() < 0.35:
            present.remove(finished := draw.choice(running))
            state.finish(finished)
        else:
            requests = {GPU: draw.choice([1, 1, 2, 3]), "cpu": draw.choice([1, 4, 7])}
            spec = {"containers": [{"name": "main", "resources": {"requests": requests}}]}
            pod_sets = [PodSet(draw.choice([1, 1, 2]), spec, least=draw.choice([None, None, None, 1]))]
            name, priority = draw.choice(list(cluster.queues)), draw.choice([10, 49, 50, 100])
            present.append(Workload(f"w{now}", pod_sets, queue=name, priority=priority, created=now))
            state.submit(present[-1])
        if present and draw.random() < 0.1:
            state.stop_preempting(draw.choice(present))
        if (now + 1) % burst:
            continue
        for event in state.settle(now).events:
            events.append((now, type(event).__name__, event.workload.name, event.admission.usage))
    return events


def assert_that_shortcuts_change_nothing(histories, monkeypatch):
    loop, quick = "apportion.cluster.loop", histories()
    monkeypatch.setattr(f"{loop}.backlog._SHORT_SEARCH", 0)
    monkeypatch.setattr(f"{loop}.asks.Asks.kinds_waiting", lambda _: 0)
    assert histories() == quick
    monkeypatch.setattr(f"{loop}.asks.Asks.is_stale", lambda _: True)
    monkeypatch.setattr(f"{loop}.asks._MOST_INDEXED", 3)
    assert histories() == quick
    for shortcut, turned_off in {
        "backlog.Backlog._keeps_sides": False,
        "fair_victims._likeness": None,
        "nomination._fit_wins": False,
        "prospects.Prospects.is_out_of_reach": False,
        "queues.QueueState.highest_final_share": math.inf,
        "victims._can_only_evict_its_own": False,
        "victims._own_victims_first": [],
        "victims.Claim.hinges_on_one_amount": False,
    }.items():
        monkeypatch.setattr(f"{loop}.{shortcut}", lambda *_, answer=turned_off: answer)
    monkeypatch.setattr(f"{loop}.state.skip_vain_tries", lambda awake, *_: Tries(0, awake))
    assert histories() == quick
    return [kind for events in quick for _, kind, _, _ in events]


def test_the_bounds_change_no_outcome(tmp_path, monkeypatch):
    clusters = [cluster_of(case["snapshot"], tmp_path) for case in labelled("load")[::10]]
    kinds = assert_that_shortcuts_change_nothing(
        lambda: [history(cluster, seed, 50) for seed, cluster in enumerate(clusters)], monkeypatch
    )
    assert kinds.count("Evicted") > 100


@pytest.mark.parametrize("reclaim", ["Any", "LowerPriority", "Never"])
@pytest.mark.parametrize("settings", [{}, {"fairSharing": {}}], ids=["classical", "fair"])
def test_nor_do_they_where_many_queues_compete_at_once(tmp_path, monkeypatch, reclaim, settings):
    preemption = {"reclaimWithinCohort": reclaim, "withinClusterQueue": "LowerPriority"}
    queues = [queue_with_ample_cpu(f"q{n}", n % 5, preemption=preemption) for n in range(20)]
    cluster = cluster_of(dump(*queues, settings=settings), tmp_path)
    kinds = assert_that_shortcuts_change_nothing(
        lambda: [history(cluster, seed, 300, burst=30) for seed in range(4)], monkeypatch
    )
    assert "Evicted" in kinds


@pytest.mark.parametrize("settings", [{}, {"fairSharing": {}}], ids=["classical", "fair"])
def test_the_room_that_an_amount_needs_is_the_least_that_reaches_it(tmp_path, settings):
    preemption = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}
    snapshot = dump(queue("bio", 4, preemption=preemption), queue("chem", 20), settings=settings)
    bio = State(cluster_of(snapshot, tmp_path)).queue("bio")
    account = bio.account(("h100", GPU))
    for amount, evictable in itertools.product(range(UNIT, 9 * UNIT, UNIT), repeat=2):
        room = bio.room_needed(account, amount, evictable)
        assert bio.reach(account, room - 1, evictable) < amount <= bio.reach(account, room, evictable)


def queue_with_ample_cpu(name, gpus=8, **spec):
    objects = queue(name, gpus, **spec)
    [group] = objects[0]["spec"]["resourceGroups"]
    group["coveredResources"].append("cpu")
    group["flavors"][0]["resources"].append({"name": "cpu", "nominalQuota": 1000})
    return objects


@pytest.mark.parametrize("jobs", [200, 2000])
@pytest.mark.parametrize("all_differ", [False, True])
def test_a_deep_backlog_costs_no_more_tries_for_each_job(tmp_path, monkeypatch, jobs, all_differ):
    monkeypatch.setattr("apportion.cluster.loop.asks._MOST_INDEXED", 20)  # only what is scarce may count
    tries = []
    nominate = Nominator.nominate
    monkeypatch.setattr(Nominator, "nominate", lambda *arguments: tries.append(1) or nominate(*arguments))
    state = State(cluster_of(dump(queue_with_ample_cpu("bio"), queue_with_ample_cpu("chem")), tmp_path))
    for number in range(jobs):
        spec = pod(1 + number % 5)
        spec["containers"][0]["resources"]["limits"]["cpu"] = f"{1000 + number * all_differ}m"
        pod_sets = [PodSet(1, spec)]
        state.submit(Workload(f"w{number}", pod_sets, queue=["bio", "chem"][number % 2], created=number))
    running = state.settle().started
    for workload in running:  # the list grows as it is read
        state.finish(workload)
        running += state.settle().started
    assert len(running) == jobs and len(tries) < 3 * jobs


@pytest.mark.parametrize("other_tree_wakes", [False, True])
def test_another_cohort_tree_has_no_say_in_who_is_evicted(tmp_path, other_tree_wakes):
    preempts = queue("bio", 2, preemption={"withinClusterQueue": "LowerPriority"})
    state = State(cluster_of(dump(preempts, queue("chem", 1, cohortName="apart")), tmp_path))

    def submit(name, **fields):
        workload = Workload(name, [PodSet(1, pod(1))], uid=name, **{"queue": "bio"} | fields)
        state.submit(workload)
        return workload, state.settle()

    first, _ = submit("a")
    if other_tree_wakes:
        state.finish(submit("x", queue="chem")[0])
        state.settle()
    submit("b")
    assert submit("urgent", priority=1)[1].evicted == [first]  # in the same second, the lower UID goes
