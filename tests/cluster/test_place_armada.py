import pytest
from checks import parts as p
from checks.armada_parts import POOLS, away, files


@pytest.fixture
def place(repo):
    def run(priority, request, count=1, *options, pools=POOLS, **changes):
        repo.write("armada.yaml", files(**changes))
        repo.write("given.yaml", {"version": 1, "pools": pools})
        job = ["--queue", "team", "--priority", priority, "--request", request, "--count", count, *options]
        return repo.report("place", *job, "--in", "armada.yaml", "--context", "given.yaml").json[
            "placements"
        ][0]

    return run


def batch(**fields):
    return {"priorityClasses": {"batch": fields}}


def test_home_comes_first_and_the_rest_of_a_gang_goes_away(place):
    assert place("batch", "cpu=16", 2)["pools"] == {"cpu": "cpu"}
    mixed = place("batch", "cpu=16", 3)
    assert (
        mixed["borrows"] and "2 pods on cpu, at home and 1 pod on gpu, away at priority 50" in mixed["reason"]
    )
    closed = {"pools": [{"name": "default", "disableGangAwayScheduling": True}]}
    assert not place("batch", "cpu=16", 3, scheduling=closed)["admitted"]


def test_a_job_that_fits_only_away_is_rejected_unless_its_pool_has_away_pools(place):
    assert "only as an away job" in place("batch", "cpu=32")["refusals"]["gpu"]
    borrowing = {"pools": [{"name": "default", "awayPools": ["other"]}, {"name": "other"}]}
    assert place("batch", "cpu=32", scheduling=borrowing)["pools"] == {"cpu": "gpu"}


def test_conditions_compare_whole_units(place):
    assert "does not tolerate" in place("batch", f"{p.GPU}=1")["refusals"]["gpu"]
    assert not place("batch", "cpu=500m", 65, scheduling=batch(**away("cpu", "<", "1")))["admitted"]
    assert place("batch", "cpu=500m", 65, scheduling=batch(**away("cpu", "==", "1")))["admitted"]


def test_fractions_merge_from_class_to_queue_and_pool(place):
    assert place("train", f"{p.GPU}=8")["pools"] == {p.GPU: "gpu"}
    assert "limits a queue to 8 nvidia.com/gpu (50%)" in place("train", f"{p.GPU}=1", 9)["reason"]
    by_pool = {"maximumResourceFractionByPool": {"default": {"maximumResourceFraction": {p.GPU: 0.6}}}}
    raised = {"resourceLimitsByPriorityClassName": {"train": by_pool}}
    assert place("train", f"{p.GPU}=1", 9, queue=raised)["admitted"]
    assert not place("train", f"{p.GPU}=1", 10, queue=raised)["admitted"]


def test_every_taint_effect_repels(place):
    pools = {"cpu": POOLS["cpu"] | {"taints": ["spot:PreferNoSchedule"]}}
    assert not place("batch", "cpu=1", pools=pools)["admitted"]
    assert place("batch", "cpu=1", 1, "--toleration", "spot", pools=pools)["admitted"]


def test_what_is_refused_at_submission(place):
    assert "server allows" in place("urgent", "cpu=1")["reason"]
    assert "supportedResourceTypes" in place("batch", "amd.com/gpu=1")["reason"]
    assert "cordoned" in place("batch", "cpu=1", queue={"cordoned": True})["reason"]
    assert "trackedNodeLabels" in place("batch", "cpu=1", 1, "--selector", f"{p.POOL}=cpu")["reason"]


def test_an_armadactl_submit_file(repo):
    gang = {"armadaproject.io/gangId": "a", "armadaproject.io/gangCardinality": "2"}
    member = {"annotations": gang, "podSpec": p.pod({p.GPU: "8"}, priorityClassName="train")}
    repo.write(
        "jobs.yaml",
        {"queue": "team", "jobSetId": "set", "jobs": [member, member, {"podSpec": p.pod({"cpu": "1"})}]},
    )
    repo.write("armada.yaml", files())
    repo.write("given.yaml", {"version": 1, "pools": POOLS})
    placements = repo.report("place", "jobs.yaml", "--in", "armada.yaml", "--context", "given.yaml").json[
        "placements"
    ]
    assert [(found["object"], found["admitted"]) for found in placements] == [
        ("ArmadaJob/set-1", False),
        ("ArmadaJob/set-3", True),
    ]
