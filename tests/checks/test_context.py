"""Policies, expectations and waivers."""

import pytest
from checks import parts as p

OVER = p.cluster(p.queue("team", p.group(gpu=p.quota(24))))
WAIVER = {"rule": "quota-over-capacity", "object": "ResourceFlavor/gpu", "reason": "a node arrives in March"}
STRICT = {
    "kind": "ClusterQueue",
    "rule": "object.spec.queueingStrategy == 'StrictFIFO'",
    "message": "keep order",
}
WISH = {"queue": "team", "requests": {p.GPU: 4}, "count": 2}


def test_a_policy_sees_defaults_and_sets_the_severity(judge):
    judge(p.cluster(p.queue(queueingStrategy="StrictFIFO")), policies={"fifo": STRICT})
    (finding,) = judge(p.cluster(), "error policy ClusterQueue/team: keep order", policies={"fifo": STRICT})
    assert finding["field"] == "spec.queueingStrategy"
    judge(
        p.cluster(),
        "warning policy ClusterQueue/team: fifo",
        policies={"fifo": STRICT | {"severity": "warning"}},
    )


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"rule": "object.spec ==="}, "error invalid-policy None: does not compile"),
        ({"rule": "object.spec.cohortName == 'a'"}, "error invalid-policy ClusterQueue/team: cohortName"),
        ({"rule": "object.kind"}, "error invalid-policy ClusterQueue/team: neither true nor false"),
        ({"kind": "clusterqueues"}, "warning invalid-policy None: no object"),
    ],
)
def test_a_policy_that_cannot_judge_never_passes(judge, change, expected):
    judge(p.cluster(), expected, policies={"fifo": STRICT | change})


def test_expectations(judge):
    failed = "error expectation-failed Expectation/train"
    judge(p.cluster(), expect={"train": WISH | {"pool": "gpu"}})
    judge(p.cluster(), f"{failed}: at most 8", expect={"train": WISH | {"count": 3}})
    judge(p.cluster(), f"{failed}: lands on gpu, not h100", expect={"train": WISH | {"pool": "h100"}})
    judge(p.cluster(), f"{failed}: must be turned down", expect={"train": WISH | {"admitted": False}})
    judge(p.cluster(), expect={"train": WISH | {"count": 3, "admitted": False}})
    judge(
        p.cluster(),
        f"{failed}: proves nothing",
        expect={"train": WISH | {"queue": "teem", "admitted": False}},
    )


def test_an_expectation_must_also_fit_the_nodes(judge):
    tainted = p.cluster(nodes=[p.node("a", taints=[p.TAINT])])
    judge(tainted, "error expectation-failed Expectation/train: does not tolerate", expect={"train": WISH})
    judge(tainted, expect={"train": WISH | {"tolerations": ["dedicated"]}})


@pytest.mark.parametrize(
    "change", [{}, {"object": "ResourceFlavor/*"}, {"object": None}, {"until": "2999-01-01"}]
)
def test_a_waived_finding_is_a_note_with_the_reason(judge, change):
    judge(
        OVER,
        "note quota-over-capacity ResourceFlavor/gpu: arrives in March",
        waivers={"march": WAIVER | change},
    )


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"until": "2020-01-01"}, "warning expired-waiver None: 2020-01-01"),
        ({"object": "ResourceFlavor/h100"}, "warning unused-waiver None: march"),
        ({"rule": "quota-over-capcity"}, "error invalid-waiver None: no check is called"),
        ({"reason": " "}, "error invalid-waiver None: no reason"),
    ],
)
def test_a_waiver_that_does_not_hold(judge, change, expected):
    judge(
        OVER, "error quota-over-capacity ResourceFlavor/gpu: 24", expected, waivers={"march": WAIVER | change}
    )


def test_what_the_server_rejects_cannot_be_waived(judge):
    waivers = {"please": {"rule": "unknown-field", "reason": "in a hurry"}}
    refused = "error unknown-field ResourceFlavor/gpu: colour"
    judge([p.flavor(colour="red")], refused, "error invalid-waiver None: cannot be waived", waivers=waivers)


def test_one_policy_can_be_waived_by_its_name(judge):
    policies, waivers = {"a": STRICT, "b": STRICT}, {"later": {"rule": "a", "reason": "next year"}}
    expected = ["note policy ClusterQueue/team: next year", "error policy ClusterQueue/team: policy b"]
    judge(p.cluster(), *expected, policies=policies, waivers=waivers)
