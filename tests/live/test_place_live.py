"""`place --live` and `place --workload`, as a researcher uses them."""

import json

import pytest
from live.dumps import GPU, dump, kueue, queue, workload

RECLAIMS = {"preemption": {"reclaimWithinCohort": "Any"}}
BY_PRIORITY = {"preemption": {"withinClusterQueue": "LowerPriority"}}


def place(repo, live, *arguments, gpus=4):
    repo.write("live.json", live)
    if "--workload" not in arguments:
        arguments = ("--queue", "bio", "--request", f"{GPU}={gpus}", *arguments)
    return repo.report("place", "--live", "live.json", *arguments)


def now(repo, live, *arguments, **options):
    return place(repo, live, *arguments, **options).json["placements"][0]["now"]


def uncertainties(repo, live):
    findings = place(repo, live).findings
    return " ".join(found["message"] for found in findings if found["rule"] == "uncertain-answer")


def test_a_job_starts_where_quota_is_free(repo):
    live = dump(queue("bio", 8), workload("bio/old", 4, running=True))
    result = place(repo, live)
    assert (result.code, result.findings) == (0, [])
    assert now(repo, live).items() >= {"outcome": "starts", "pools": {GPU: "h100"}, "evicted": []}.items()


def test_a_job_reclaims_from_the_borrower_that_started_last(repo):
    borrowers = [workload(f"chem/run{minute}", 4, minute=minute, running=True) for minute in (1, 2)]
    found = now(repo, dump(queue("bio", 4, **RECLAIMS), queue("chem", 4), borrowers))
    assert (found["outcome"], found["evicted"]) == ("preempts", ["Workload/chem/job-run2"])
    text = repo.run("place", "--live", "live.json", "--queue", "bio", "--request", f"{GPU}=4").out
    assert f"evicts Job/chem/run2 (queue chem, priority 0, 4 {GPU} on h100, running for" in text


@pytest.mark.parametrize("name", ["bio/job-train", "bio/train", "Workload/bio/job-train"])
def test_a_waiting_job_learns_what_is_short_who_has_it_and_what_would_help(repo, name):
    live = dump(
        queue("bio", 8),
        queue("chem", 4),
        workload("chem/big", 10, running=True),
        workload("bio/first", 6, minute=1),
        workload("bio/train", 2, minute=2, count=2),
    )
    found = now(repo, live, "--workload", name)
    assert (found["outcome"], found["ahead"]) == ("waits", ["Workload/bio/job-first"])
    holders = [
        {"queue": "bio", "used": "0", "guaranteed": "8"},
        {"queue": "chem", "used": "10", "guaranteed": "4"},
    ]
    assert found["short"] == [
        {"pool": "h100", "resource": GPU, "needs": "4", "free": "2", "holders": holders}
    ]
    after, fewer, reclaim = found["wouldStart"]
    assert "Job/chem/big" in after and "1 pod instead of 2" in fewer and "reclaimWithinCohort: Any" in reclaim
    assert "borrowed by chem (6)" in repo.run("place", "--live", "live.json", "--workload", name).out


def test_the_remedies_that_are_named_work(repo):
    running = workload("bio/old", 4, priority=10, running=True)
    limited = dump(queue("bio", 4, {"borrowingLimit": 1}, **BY_PRIORITY), queue("chem", 8), running)
    _, priority, limit = now(repo, limited)["wouldStart"]
    assert "priority class high" in priority and f"`borrowingLimit` of 4 {GPU}" in limit
    assert now(repo, limited, "--priority", "high")["outcome"] == "preempts"
    raised = dump(queue("bio", 4, {"borrowingLimit": 4}), queue("chem", 8), running)
    assert now(repo, raised)["outcome"] == "starts"


def test_the_head_of_a_strict_queue_blocks_a_job_that_would_fit(repo):
    others = [workload("bio/old", 4, running=True), workload("bio/big", 8, priority=10, minute=1)]
    live = dump(queue("bio", 8, queueingStrategy="StrictFIFO"), others)
    found = now(repo, live)
    assert found["outcome"] == "waits" and "StrictFIFO, and Job/bio/big" in found["reason"]
    assert "priority above 10" in found["wouldStart"][-1]
    assert now(repo, live, "--priority", "high")["outcome"] == "starts"
    assert now(repo, dump(queue("bio", 8), others))["outcome"] == "starts"


def test_a_job_that_could_never_run_is_an_error(repo):
    live = dump(queue("bio", 2), workload("bio/train", 4))
    for result in (place(repo, live), place(repo, live, "--workload", "bio/train")):
        assert (result.code, result.rules()) == (1, ["job-not-admitted"])
        assert result.json["placements"][0]["now"]["outcome"] == "waits"


def test_quota_is_not_held_by_finished_or_evicted_work_nor_by_finished_pods(repo):
    finished, leaving = (workload(f"bio/{name}", 8, running=True) for name in ("done", "leaving"))
    finished["status"]["conditions"].append({"type": "Finished", "status": "True"})
    leaving["status"]["conditions"].append({"type": "Evicted", "status": "True"})
    leaving["spec"]["active"] = False
    ending = workload("bio/ending", 2, count=4, running=True)
    assert now(repo, dump(queue("bio", 8), finished, leaving, ending))["outcome"] == "waits"
    ending["status"]["reclaimablePods"] = [{"name": "main", "count": 2}]
    live = dump(queue("bio", 8), finished, leaving, ending)
    assert now(repo, live)["outcome"] == "starts"
    assert "deactivated" in now(repo, live, "--workload", "bio/leaving")["reason"]
    assert "already has its quota" in now(repo, live, "--workload", "bio/ending")["reason"]
    assert place(repo, live, "--workload", "bio/done").rules() == ["no-such-workload"]
    assert place(repo, live, "--workload", "bio/endin").findings[0]["hint"] == "did you mean ending?"


def test_a_workload_with_quota_may_wait_for_a_check(repo):
    reserved = workload("bio/train", 4, running=True)
    reserved["status"]["admissionChecks"] = [{"name": "nodes", "state": "Pending", "message": "no capacity"}]
    found = now(repo, dump(queue("bio", 8), reserved), "--workload", "bio/train")
    assert found["outcome"] == "waits" and "nodes (Pending: no capacity)" in found["reason"]


def test_in_names_another_configuration_and_the_dump_gives_what_it_lacks(repo):
    running = [workload(f"chem/run{minute}", 2, minute=minute, running=True) for minute in range(4)]
    queues = [*queue("bio", 0, **RECLAIMS), *queue("chem", 0), *queue("spare", 8)]
    live = dump(queues, running, settings={"fairSharing": {}})
    repo.write("same.yaml", [kueue("ResourceFlavor", "h100"), *queues])
    repo.write("more.yaml", [kueue("ResourceFlavor", "h100"), *queues[:4], *queue("spare", 12)])
    assert len(now(repo, live, "--in", "same.yaml")["evicted"]) == 2  # by the dump's fair sharing
    assert now(repo, live, "--in", "more.yaml")["outcome"] == "starts"


def test_a_folder_holds_a_dump_for_each_environment(repo):
    spec = f"""
        pools: {{h100: {{nodes: 1, capacity: {{{GPU}: 8}}}}}}
        queues: {{bio: {{namespaces: [bio], localQueue: main, quota: {{h100: 100%}}}}}}
    """
    assert repo.render(spec, "east").code == 0
    arguments = ("place", "--queue", "bio", "--request", f"{GPU}=4", "--live", "live")
    repo.write("live/west.json", dump())
    assert repo.report(*arguments, "--in", "east").rules() == ["bad-dump"]
    repo.write("live/east.json", dump(workload("bio/old", 8, running=True)))
    assert repo.report(*arguments, "--in", "east").json["placements"][0]["now"]["outcome"] == "waits"
    assert repo.run(*arguments).code == 2


def test_under_kaiwo_the_queues_are_those_that_it_makes(repo):
    config = {
        "apiVersion": "kaiwo.silogen.ai/v1alpha1",
        "kind": "KaiwoQueueConfig",
        "metadata": {"name": "kaiwo"},
    }
    queues = [{"name": "bio", "namespaces": ["bio"], "spec": queue("bio", 8)[0]["spec"]}]
    queues[0]["spec"].pop("cohortName")
    config["spec"] = {"resourceFlavors": [{"name": "h100"}], "clusterQueues": queues}
    repo.write("kaiwo.yaml", config)
    live = dump(queue("bio", 8), workload("bio/old", 6, running=True), workload("bio/train", 4))
    assert now(repo, live, "--in", "kaiwo.yaml", "--workload", "bio/train")["short"][0]["free"] == "2"
    live["items"].append(config)
    result = place(repo, live, "--workload", "bio/train")
    assert (result.findings, result.json["placements"][0]["now"]["outcome"]) == ([], "waits")


def test_under_armada_it_does_not_apply(repo, project):
    result = place(repo, dump(queue("bio", 8)), "--in", project / "out/batch")
    assert (result.code, result.rules()) == (1, ["live-does-not-apply"])


def test_what_makes_an_answer_uncertain_is_said(repo):
    running = workload("bio/old", 1, running=True)
    check = kueue("AdmissionCheck", "approval", spec={"controllerName": "example.com/approval"})
    checked = queue("bio", 8, admissionChecksStrategy={"admissionChecks": [{"name": "approval"}]})
    assert "admission check approval" in uncertainties(repo, dump(checked, check, running))
    by_usage = queue("bio", 8, admissionScope={"admissionMode": "UsageBasedAdmissionFairSharing"})
    on = {"admissionFairSharing": {"usageHalfLifeTime": "1h", "usageSamplingInterval": "5m"}}
    assert "past usage" in uncertainties(repo, dump(by_usage, running, settings=on))
    assert uncertainties(repo, dump(by_usage, running)) == ""
    topology = kueue("Topology", "racks", spec={"levels": [{"nodeLabel": "rack"}]})
    flavor = kueue("ResourceFlavor", "h100", spec={"nodeLabels": {"pool": "h100"}, "topologyName": "racks"})
    assert "has a topology" in uncertainties(repo, dump(queue("bio", 8), topology, flavor, running))
    assert "PriorityBoost" in uncertainties(
        repo, dump(queue("bio", 8), running, settings={"featureGates": {"PriorityBoost": True}})
    )
    bare = dump(queue("bio", 8), running)
    del bare["items"][3]
    assert "fair sharing is taken to be off" in uncertainties(repo, bare)
    counted = queue("bio", 8)
    counted[0]["status"] = {"reservingWorkloads": 2}
    assert "more Workloads hold quota" in uncertainties(repo, dump(counted, running))


def test_a_multikueue_manager_says_once_that_its_workers_load_is_left_out(repo):
    settings = {"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "all"}
    spec = {"controllerName": "kueue.x-k8s.io/multikueue", "parameters": settings}
    source = {"kubeConfig": {"locationType": "Secret", "location": "east"}}
    chain = [
        kueue("AdmissionCheck", "dispatch", spec=spec),
        kueue("MultiKueueConfig", "all", spec={"clusters": ["east"]}),
        kueue("MultiKueueCluster", "east", spec={"clusterSource": source}),
    ]
    manager = queue("bio", 8, admissionChecksStrategy={"admissionChecks": [{"name": "dispatch"}]})
    said = uncertainties(repo, dump(manager, chain, workload("bio/old", 1, running=True)))
    assert said.count("queue bio sends its jobs to workers") == 1 and "admission check" not in said


def test_an_answer_that_evicts_says_that_victims_stop_at_once(repo):
    live = dump(queue("bio", 8, **BY_PRIORITY), workload("bio/old", 8, priority=-1, running=True))
    assert now(repo, live)["outcome"] == "preempts"
    assert "stop at once" in uncertainties(repo, live)


def test_an_elastic_job_is_said_only_in_its_own_cohort(repo):
    elastic = workload("bio/grows", 1, running=True)
    elastic["metadata"]["annotations"] = {"kueue.x-k8s.io/elastic-job": "true"}
    assert "elastic jobs is not modelled (Workload/bio/job-grows)" in uncertainties(
        repo, dump(queue("bio", 8), elastic)
    )
    elastic["status"]["admission"]["clusterQueue"] = "elsewhere"
    assert uncertainties(repo, dump(queue("bio", 8), elastic)) == ""


@pytest.mark.parametrize(("timestamp", "is_said"), [("Creation", True), ("Eviction", False)])
def test_requeuing_by_creation_is_said(repo, timestamp, is_said):
    late = workload("bio/late", 1)
    late["status"]["conditions"] = [{"type": "Evicted", "status": "True", "reason": "PodsReadyTimeout"}]
    settings = {"waitForPodsReady": {"timeout": "30m", "requeuingStrategy": {"timestamp": timestamp}}}
    said = uncertainties(repo, dump(queue("bio", 8), late, settings=settings))
    assert ("Workload/bio/job-late may stand further ahead" in said) == is_said


def test_without_the_configuration_a_workload_is_charged_what_kueue_recorded(repo):
    waiting = workload("bio/train", 4)
    waiting["spec"]["podSets"][0]["template"]["spec"]["containers"][0]["resources"]["limits"]["rdma/ib"] = 1
    waiting["status"]["resourceRequests"] = [{"name": "main", "resources": {GPU: "4"}}]
    live = dump(queue("bio", 8), waiting)
    del live["items"][3]
    assert now(repo, live, "--workload", "bio/train")["outcome"] == "starts"


def test_the_age_of_the_dump_is_stated(repo):
    live = dump(queue("bio", 8), workload("bio/old", 4, running=True))
    by_last_event = place(repo, live).json["live"]["ageSeconds"]
    live["metadata"] = {"annotations": {"apportion/taken": "2026-01-01T11:00:00Z"}}
    assert place(repo, live).json["live"]["ageSeconds"] == pytest.approx(by_last_event - 3600, abs=30)
    assert "From live.json, taken " in repo.run("place", "--live", "live.json", "--workload", "bio/old").out


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "yaml", "stdin"])
def test_a_dump_may_come_in_any_form(repo, encoding):
    live = dump(queue("bio", 8), workload("bio/old", 8, running=True))
    arguments = ("place", "--queue", "bio", "--request", f"{GPU}=1", "--live")
    if encoding == "stdin":
        result = repo.report(*arguments, "-", input=json.dumps(live))
    else:
        repo.write("live", live["items"] if encoding == "yaml" else json.dumps(live).encode(encoding))
        result = repo.report(*arguments, "live")
    assert result.json["placements"][0]["now"]["outcome"] == "waits"


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: "",
        lambda text: text.replace('"count": 1', '"count": "one"'),
        lambda text: text.replace(f'"{GPU}": 7', f'"{GPU}": "many"'),
        lambda text: text.replace("10:00:00Z", "ten"),
        lambda text: text.replace('"items": [', '"items": [7,'),
        lambda text: text.replace('"kind": "ClusterQueue",', ""),
        lambda text: '{"apiVersion": "v1", "kind": "List", "items": []}',
    ],
)
def test_a_damaged_dump_is_refused(repo, damage):
    text = json.dumps(dump(queue("bio", 8), workload("bio/old", 7, running=True)), indent=1)
    result = place(repo, damage(text))
    assert (result.code, result.rules(), result.findings[0]["file"]) == (1, ["bad-dump"], "live.json")


def test_a_dump_past_the_limit_is_refused_unread(repo):
    with open(repo.root / "huge.json", "wb") as file:
        file.truncate(2**30 + 1)
    assert repo.report("place", "--workload", "a/b", "--live", "huge.json").rules() == ["limit-exceeded"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["--workload", "a/b"],
        ["--workload", "b", "--live", "."],
        ["--workload", "a/b", "--live", ".", "--count", "2"],
    ],
)
def test_misuse_exits_with_2(repo, arguments):
    assert repo.run("place", *arguments).code == 2
