"""`diff --live`: the jobs that a change evicts, strands or starts."""

import json
from datetime import UTC, datetime, timedelta

import cases
import pytest
from live.dumps import dump, kueue, queue, workload

RECLAIMS = {"preemption": {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}}
BEFORE = queue("bio", 4, **RECLAIMS) + queue("chem", 8) + queue("idle", 0)
BUSY = [workload("chem/dock", 8, running=True), workload("bio/fold", 4, running=True, minute=1)]


def snapshot(*items, minutes=1):
    taken = (datetime.now(UTC) - timedelta(minutes=minutes)).isoformat()
    return dump(*items) | {"metadata": {"annotations": {"apportion/taken": taken}}}


def diff(repo, after, live, *options, before=BEFORE, run="report"):
    for name, content in (("old", dump(before)), ("new", dump(after)), ("live", live)):
        repo.write(f"{name}.json", content)
    return getattr(repo, run)("diff", "old.json", "new.json", "--live", "live.json", *options)


def effects(result):
    return {entry["object"].removeprefix("Workload/"): entry["effect"] for entry in result.json["workloads"]}


def test_moving_quota_evicts_the_new_borrower_and_starts_the_waiting_job(repo):
    after = queue("bio", 8, **RECLAIMS) + queue("chem", 4) + queue("idle", 0)
    live = snapshot(BEFORE, *BUSY, workload("bio/train", 4, minute=30))
    result = diff(repo, after, live)
    assert effects(result) == {"chem/job-dock": "evicted", "bio/job-train": "starts"}
    assert (result.code, result.rules("error")) == (1, ["work-evicted"])
    assert diff(repo, after, live, "--allow-destructive").code == 0
    for format in ("text", "markdown"):
        text = diff(repo, after, live, "--format", format, run="run").out
        assert "Job/chem/dock (queue chem, 8 GPUs, running for" in text
        assert "preempted by Job/bio/train" in text
        assert "taken 6" in text


def test_a_smaller_guarantee_that_nobody_reclaims_says_that_it_evicts_nothing(repo):
    after = queue("bio", 8, **RECLAIMS) + queue("chem", 4) + queue("idle", 0)
    result = diff(repo, after, snapshot(BEFORE, *BUSY))
    [shrinks] = [found for found in result.findings if found["rule"] == "guarantee-shrinks"]
    assert (result.code, effects(result)) == (0, {})
    assert "no running job is evicted" in shrinks["message"]


def test_a_parked_job_that_can_preempt_is_the_doing_only_of_a_change_that_wakes_it(repo):
    live = snapshot(BEFORE, *BUSY, workload("bio/urgent", 4, priority=100, minute=30))
    after = queue("bio", 4, **RECLAIMS) + queue("chem", 8) + queue("idle", 0, queueingStrategy="StrictFIFO")
    assert effects(diff(repo, after, live)) == {"bio/job-fold": "evicted", "bio/job-urgent": "starts"}
    assert effects(diff(repo, BEFORE + queue("apart", 1, cohortName="other"), live)) == {}


@pytest.mark.parametrize(
    ("chem", "effect", "rule"),
    [
        (queue("chem", 8, stopPolicy="HoldAndDrain"), "evicted", "work-evicted"),
        ([], "stranded", "work-orphaned"),
        (queue("chem", 8)[:1], "stranded", "work-orphaned"),
        (queue("chem", 8, resourceGroups=[]), "stranded", "work-orphaned"),
    ],
)
def test_one_cause_is_one_error_that_names_the_job(repo, chem, effect, rule):
    result = diff(repo, queue("bio", 4, **RECLAIMS) + chem + queue("idle", 0), snapshot(BEFORE, *BUSY))
    [error] = [found for found in result.findings if found["severity"] == "error"]
    assert (error["rule"], effects(result)) == (rule, {"chem/job-dock": effect})
    assert error["notes"][0].startswith("Job/chem/dock")


@pytest.mark.parametrize("fewest_to_share", [1, 1000], ids=["two processes", "one"])
def test_a_job_that_starts_anyway_is_not_the_doing_of_the_change(repo, monkeypatch, fewest_to_share):
    monkeypatch.setattr("apportion.live.impact.FEWEST_TO_SHARE", fewest_to_share)
    monkeypatch.setattr("apportion.pipeline.workers._usable_cores", lambda: 2)
    live = snapshot(BEFORE, workload("chem/dock", 8), workload("bio/train", 8, minute=30))
    after = queue("bio", 4, **RECLAIMS) + queue("chem", 8) + queue("idle", 4)
    assert effects(diff(repo, after, live)) == {"bio/job-train": "starts"}


def test_a_raised_priority_class_reaches_the_jobs_that_have_it(repo):
    waiting = workload("bio/train", 4, priority=1, minute=30)
    waiting["spec"]["priorityClassRef"] = {"name": "study"}
    running = workload("bio/fold", 4, priority=5, running=True)
    before, after = ([*BEFORE, kueue("WorkloadPriorityClass", "study", value=value)] for value in (1, 9))
    result = diff(repo, after, snapshot(before, BUSY[0], running, waiting), before=before)
    assert effects(result) == {"bio/job-fold": "evicted", "bio/job-train": "starts"}


def test_a_waiting_job_that_can_no_longer_fit_is_a_warning(repo):
    after = queue("bio", 4, {"borrowingLimit": 0}, **RECLAIMS) + queue("chem", 8) + queue("idle", 0)
    result = diff(repo, after, snapshot(BEFORE, *BUSY, workload("bio/large", 8)))
    [held] = [found for found in result.findings if found["rule"] == "queue-held"]
    assert (result.code, held["notes"][0].partition(":")[0]) == (0, "Job/bio/large")


def counted(queues, running):
    return [entry | {"status": {"reservingWorkloads": running}} for entry in queues[:1]] + queues[1:]


@pytest.mark.parametrize(
    ("items", "minutes", "said"),
    [
        ((BEFORE, *BUSY), 1, None),
        ((BEFORE, *BUSY), 20, "older than 15 minutes"),
        ((BEFORE, *BUSY), -60, "in the future"),
        ((BEFORE[:4], *BUSY), 1, "does not hold ClusterQueue/idle"),
        ((BEFORE,), 1, "no Workloads at all"),
        ((BEFORE[:4], counted(BEFORE[4:], 1), *BUSY), 1, "lacks some Workloads"),
        ((BEFORE, *BUSY, workload("idle/late", 4)), 1, "it hits 1 job"),
    ],
)
def test_only_a_recent_snapshot_that_holds_the_queue_lowers_its_deletion(repo, items, minutes, said):
    result = diff(repo, BEFORE[:4], snapshot(*items, minutes=minutes))
    [finding] = [found for found in result.findings if found["rule"] == "work-orphaned"]
    assert (result.code, finding["severity"]) == ((1, "error") if said else (0, "warning"))
    assert (said or "no job runs or waits there") in finding["message"]


SPEC = """
provider: coreweave
pools: {h100: {instanceType: gd-8xh100ib-i128, nodes: %d}}
queues: {chem: {owner: "@example/chem", namespaces: [chem], localQueue: main, quota: {h100: 100%%}}}
"""


def test_in_a_fleet_each_environment_needs_its_own_snapshot(repo):
    for name in ("east", "west"):
        repo.render(SPEC % 2, name)
    repo.commit()
    repo.write("live/east.json", snapshot(list(repo.objects("east").values()), BUSY[0]))
    for name in ("east", "west"):
        assert repo.render(SPEC % 0, name).code == 0
    assert repo.run("diff", "--base=HEAD", "--live=live/east.json").code == 2
    result = repo.report("diff", "--base=HEAD", "--live=live")
    [job] = result.json["workloads"]
    assert (job["environment"], job["effect"], job["owner"]) == ("east", "evicted", "@example/chem")
    assert (job["gpus"], job["pools"]) == ("8", ["h100"])
    assert [found["environment"] for found in result.findings if found["rule"] == "no-dump"] == ["west"]


def test_a_snapshot_never_lowers_the_loss_of_nodes(repo):
    repo.render(SPEC % 2)
    repo.commit()
    elsewhere = json.loads(json.dumps(BUSY[1]).replace("h100", "a100"))
    repo.write("live.json", snapshot(list(repo.objects().values()), elsewhere))
    repo.render(SPEC % 1)
    assert repo.report("diff", "--base=HEAD", "--live=live.json").rules("error") == ["nodes-removed"]


def test_a_dump_that_is_cut_short_fails_the_review(repo):
    result = diff(repo, BEFORE[:4], json.dumps(snapshot(BEFORE))[:-20])
    assert (result.code, result.rules()) == (1, ["bad-dump"])


def agrees_with_kueue(repo, case):
    """Whether `diff` names exactly those that a real Kueue evicted and started after a recorded change."""
    old = [item for item in case["snapshot"]["items"] if item["kind"] != "Workload"]
    changed = [(item["kind"], item["metadata"]["name"]) for item in case["changed"]]
    kept = [item for item in old if (item["kind"], item.get("metadata", {}).get("name")) not in changed]
    for name, items in (("old", old), ("new", kept + case["changed"])):
        repo.write(f"{name}.json", case["snapshot"] | {"items": items})
    repo.write("live.json", case["snapshot"])
    found = effects(repo.report("diff", "old.json", "new.json", "--live", "live.json"))
    ours = [sorted(name for name in found if found[name] == effect) for effect in ("evicted", "starts")]
    return ours == [case["outcome"]["evicted"], case["outcome"]["started"]]


def test_diff_names_whom_a_real_kueue_evicted_and_started(repo):
    changes = [case for case in cases.labelled("load") if case["event"] == "change"]
    evicting = [case for case in changes if case["outcome"].get("evicted")][:10]
    assert sum(agrees_with_kueue(repo, case) for case in evicting) >= 9


def test_a_job_behind_a_local_queue_that_a_team_made_by_hand_counts(repo):
    own = kueue("LocalQueue", "main", "visitors", spec={"clusterQueue": "idle"})
    result = diff(repo, BEFORE[:4], snapshot(BEFORE, own, *BUSY, workload("visitors/late", 4)))
    assert (result.code, effects(result)) == (1, {"visitors/job-late": "stranded"})


def test_under_kaiwo_the_queues_that_it_makes_are_judged(repo):
    spec = """
        scheduler: kaiwo
        pools: {h100: {nodes: 2, capacity: {cpu: 64, memory: 1Ti, nvidia.com/gpu: 8}, labels: {pool: h100}}}
        queues: {bio: {namespaces: [bio], quota: {h100: 8 gpus}}%s}
    """
    assert repo.render(spec % ", chem: {namespaces: [chem], quota: {h100: 8 gpus}}").code == 0
    repo.commit()
    running = workload("chem/dock", 8, running=True)
    running["spec"]["queueName"] = "chem"
    repo.write("live.json", snapshot(list(repo.objects().values()), running))
    repo.render(spec % "")
    result = repo.report("diff", "--base=HEAD", "--live=live.json")
    assert (effects(result), result.rules("error")) == ({"chem/job-dock": "stranded"}, ["work-orphaned"])


def test_endless_preemption_is_reported_only_of_the_change_that_starts_it(repo):
    fair = {"fairSharing": {"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]}}
    calm, looping = ([queue(name, 4, **spec) for name in "abc"] for spec in ({}, RECLAIMS))
    jobs = [
        workload("c/one", 2, priority=10, running=True),
        workload("b/two", 1, priority=10, running=True, minute=1),
        workload("b/three", 8, priority=10, running=True, minute=2),
        workload("a/four", 6, priority=10, minute=3),
        workload("b/five", 4, priority=0, minute=4),
    ]
    repo.write("new.json", dump(*looping, queue("idle", 0), settings=fair))
    for before, is_new in ((calm, True), ([*looping, queue("gone", 0)], False)):
        repo.write("old.json", dump(*before, settings=fair))
        repo.write("live.json", dump(*before, *jobs, settings=fair))
        result = repo.report("diff", "old.json", "new.json", "--live", "live.json")
        assert ("never-settles" in result.rules("warning")) == is_new


def test_a_queue_that_changes_cohort_affects_the_jobs_of_the_cohort_that_it_joins(repo):
    before = queue("bio", 4) + queue("spare", 4, cohortName="other")
    live = snapshot(before, workload("bio/fold", 4, running=True), workload("bio/train", 4, minute=30))
    after = queue("bio", 4) + queue("spare", 4)
    assert effects(diff(repo, after, live, before=before)) == {"bio/job-train": "starts"}
