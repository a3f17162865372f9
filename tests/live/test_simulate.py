"""`simulate` on traces whose outcome can be worked out on paper."""

import re

import pytest
from live.dumps import GPU, dump, kueue, queue, workload

from apportion.live.trace import jobs, progress, replay
from apportion.pipeline import workers

HEAD = f"queue,submitted,duration,priority,{GPU}\n"
RECLAIM = {"preemption": {"reclaimWithinCohort": "Any"}}


def simulate(repo, queues, rows, *options, settings=None):
    repo.write("cluster.json", dump(*queues, settings=settings))
    repo.write("trace.csv", HEAD + "\n".join(rows))
    return repo.report("simulate", "trace.csv", "--in", "cluster.json", *options)


def figures(result, *keys):
    return {row["queue"]: tuple(row[key] for key in keys) for row in result.json["queues"]}


def test_jobs_wait_their_turn(repo):
    result = simulate(repo, [queue("a", 8)], ["a,0,3600,,8", "a,600,3600,,8", "a,1200,1800,,4"])
    assert (result.code, result.findings) == (0, [])
    waits = {"waitMedian": 3000, "waitP95": 6000}
    counts = {"jobs": 3, "neverAdmitted": 0, "evictions": 0, "gpuHours": 18, "gpuHoursLost": 0}
    assert result.json["queues"] == [{"environment": None, "queue": "a"} | waits | counts]


def test_an_evicted_job_loses_its_work_and_starts_over(repo):
    queues = [queue("a", 8), queue("b", 8, **RECLAIM)]
    result = simulate(repo, queues, ["a,0,3600,,16", "b,900,1800,,8", "b,6000,60,,0"])
    assert figures(result, "evictions", "gpuHours", "gpuHoursLost", "waitP95") == {
        "a": (1, 16, 4, 0),
        "b": (0, 4, 0, 0),
    }
    assert "3 jobs over 1h45m" in repo.run("simulate", "trace.csv", "--in", "cluster.json").out


def test_priority_is_a_value_or_a_class(repo):
    rows = ["a,0,100,,8", "a,10,1000,low,8", "a,20,10,50,8", "a,30,1,high,8"]
    assert figures(simulate(repo, [queue("a", 8)], rows), "waitMedian", "waitP95") == {"a": (75.5, 101)}


def test_a_job_that_ends_makes_room_before_one_that_comes_in_the_same_second(repo):
    preempts = {"preemption": {"withinClusterQueue": "LowerPriority"}}
    result = simulate(repo, [queue("a", 8, **preempts)], ["a,100,0,high,8", "a,0,100,low,8"])
    assert figures(result, "evictions", "waitP95") == {"a": (0, 0)}


@pytest.mark.parametrize(
    ("rows", "spec", "never", "reason"),
    [
        (["a,0,10,,9", "a,1,10,,1"], {}, 1, "at most 8"),
        (["a,0,10,,9", "a,1,10,,1"], {"queueingStrategy": "StrictFIFO"}, 2, "at most 8"),
        (["a,0,10,,1"], {"stopPolicy": "Hold"}, 1, "stopPolicy"),
        (["a,0,10,urgent,1"], {}, 1, "urgent does not exist"),
        (["z,0,10,,1"], {}, 1, "z does not exist"),
    ],
)
def test_jobs_that_never_start_are_counted_with_the_reason(repo, rows, spec, never, reason):
    result = simulate(repo, [queue("a", 8, **spec)], rows)
    assert list(figures(result, "neverAdmitted").values()) == [(never,)]
    [finding] = result.findings
    assert (finding["rule"], finding["file"], finding["line"]) == ("never-admitted", "trace.csv", 2)
    assert reason in finding["message"]


def test_a_row_tolerates_only_its_devices_taint_and_what_it_names(repo):
    cluster = dump(queue("a", 8))
    taints = [{"key": key, "effect": "NoSchedule"} for key in (GPU, "spot")]
    cluster["items"][0] = kueue("ResourceFlavor", "h100", spec={"nodeTaints": taints})
    repo.write("cluster.json", cluster)
    repo.write("trace.csv", f"queue,submitted,duration,tolerations,{GPU}\na/main,0,1,,1\nmain,0,1,spot,1\n")
    result = repo.report("simulate", "trace.csv", "--in", "cluster.json")
    assert figures(result, "jobs", "neverAdmitted") == {"a": (2, 1)}
    assert "tolerations" in result.findings[0]["hint"]


def test_queues_that_preempt_each_other_for_ever_are_reported(repo):
    preemption = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}
    queues = [queue(name, 4, preemption=preemption) for name in "abc"]
    rows = ["c,0,100,10,2", "b,1,100,10,1", "b,2,100,10,8", "a,3,100,10,6", "b,4,100,0,4"]
    fair = {"fairSharing": {"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]}}
    [finding] = simulate(repo, queues, rows, settings=fair).findings
    assert (finding["rule"], finding["severity"]) == ("never-settles", "warning")
    assert simulate(repo, queues, rows[:3], settings=fair).findings == []


def timed(path, gpus, submitted, started=None, finished=None, **more):
    """A Workload with its times in minutes."""
    found = workload(path, gpus, minute=submitted, running=started is not None, **more)
    times = {"QuotaReserved": started, "Admitted": started, "Finished": finished}
    found["status"]["conditions"] = [
        {"type": type, "status": "True", "lastTransitionTime": f"2026-01-01T10:{minute:02}:00Z"}
        for type, minute in times.items()
        if minute is not None
    ]
    return found


def test_dumps_are_joined_and_each_workload_counts_as_last_seen(repo):
    repo.write("cluster.json", dump(queue("a", 8)))
    done = timed("a/one", 4, 0, 0, 30, count=2)
    done["status"]["reclaimablePods"] = [{"name": "main", "count": 2}]
    repo.write("dumps/1.json", dump(done, timed("a/two", 8, 10, 40, 55)))
    repo.write("dumps/2.json", dump(timed("a/one", 4, 0, 0, count=2), timed("a/two", 8, 10)))
    result = repo.report("simulate", "dumps", "--in", "cluster.json")
    assert result.findings == []
    assert figures(result, "jobs", "waitP95", "gpuHours") == {"a": (2, 1200, 6)}


def test_what_dumps_leave_open_is_assumed_and_said(repo):
    repo.write("cluster.json", dump(queue("a", 8)))
    done, running = timed("a/done", 1, 0, 0, 30), timed("a/running", 1, 0, 15)
    repo.write("now.json", dump(done, running, timed("a/waiting", 1, 0), timed("a/failed", 1, 0, None, 5)))
    result = repo.report("simulate", "now.json", "--in", "cluster.json")
    assert figures(result, "jobs", "gpuHours") == {"a": (3, 0.5 + 0.25 + 0.5)}
    [note] = result.findings
    assert re.search(
        "1 Workload still running.*1 Workload still waiting.*1 Workload left out", note["message"]
    )

    repo.write("now.json", dump(timed("a/waiting", 1, 0)))
    assert repo.report("simulate", "now.json", "--in", "cluster.json").rules() == ["bad-trace"]


def test_what_makes_a_replay_uncertain_is_said(repo):
    def topics(*objects, annotations=None):
        ran = workload("a/train", 1, running=True)
        ran["metadata"]["annotations"] = annotations
        ran["status"]["conditions"].append({"type": "Finished", "status": "True"})
        repo.write("cluster.json", dump(*objects))
        repo.write("trace.json", dump(ran))
        findings = repo.report("simulate", "trace.json", "--in", "cluster.json").findings
        return [found["message"] for found in findings if found["rule"] == "uncertain-answer"]

    assert topics(queue("a", 8)) == []
    [elastic] = topics(queue("a", 8), annotations={"kueue.x-k8s.io/elastic-job": "true"})
    assert "slice of an elastic job" in elastic and "Workload/a/job-train" in elastic
    check = kueue("AdmissionCheck", "approval", spec={"controllerName": "example.com/approval"})
    checks = {"admissionChecksStrategy": {"admissionChecks": [{"name": "approval"}]}}
    [checked] = topics(queue("a", 8, **checks), check)
    assert "admission check approval" in checked
    assert topics(queue("a", 8), queue("b", 8, **checks), check) == []
    topology = kueue("Topology", "racks", spec={"levels": [{"nodeLabel": "rack"}]})
    flavor = kueue("ResourceFlavor", "h100", spec={"nodeLabels": {"pool": "h100"}, "topologyName": "racks"})
    [racked] = topics(queue("a", 8), topology, flavor)
    assert "has a topology" in racked


def test_the_page_draws_use_and_backlog(repo):
    simulate(repo, [queue("a", 8)], ["a,0,100,,8", "a,0,100,,4", "<b>,0,1,,1"], "--html", "replay.html")
    page = repo.read("replay.html")
    used, waiting = (re.findall(r"V([\d.]+)h1", path) for path in re.findall(r'<path d="(.*?)"', page))
    assert used == ["0.0"] * 180 + ["50.0"] * 180
    assert waiting == ["50.0"] * 180 + ["100.0"] * 180
    assert "75% on average" in page
    assert "<th>&lt;b&gt;</th>" in page
    assert repo.run("simulate", "trace.csv", "--in", "cluster.json", "--html", "trace.csv").code == 2


def test_progress_goes_to_standard_error(repo, monkeypatch):
    quiet = simulate(repo, [queue("a", 8)], ["a,0,100,,8", "a,5,100,,4"])
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    slow = repo.report("simulate", "trace.csv", "--in", "cluster.json")
    assert (quiet.err, slow.err) == ("", "Replaying: 1 of 2 jobs submitted, 0 finished\n")
    assert slow.out == quiet.out


def test_cohort_trees_on_several_cores_come_to_the_same(repo, monkeypatch):
    queues = [
        queue("a", 8, **RECLAIM),
        queue("b", 8),
        queue("c", 8, cohortName="other", queueingStrategy="StrictFIFO"),
    ]
    rows = ["b,0,3600,,16", "c,1,60,,9", "c,2,60,,1", "a,1800,600,,8", "nowhere,1900,1,,1"]
    alone = simulate(repo, queues, rows, "--html", "page.html")
    page = repo.read("page.html")
    monkeypatch.setattr(replay, "FEWEST_TO_SHARE", 1)
    monkeypatch.setattr(workers, "_usable_cores", lambda: 2)
    shared = simulate(repo, queues, rows, "--html", "page.html")
    assert (shared.out, repo.read("page.html")) == (alone.out, page)
    expected = {"a": (0, 0), "b": (1, 0), "c": (0, 2), "nowhere": (0, 1)}
    assert figures(shared, "evictions", "neverAdmitted") == expected


def test_too_many_jobs_are_refused(repo, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_JOBS", 2)
    assert simulate(repo, [queue("a", 8)], ["a,0,1,,1"] * 2).rules() == []
    assert simulate(repo, [queue("a", 8)], ["a,0,1,,1"] * 3).rules() == ["limit-exceeded"]


def test_it_does_not_apply_under_armada(repo, project):
    repo.write("trace.csv", HEAD + "a,0,1,,1")
    result = repo.report("simulate", "trace.csv", "--in", project / "out/batch")
    assert (result.code, result.rules()) == (1, ["live-does-not-apply"])
