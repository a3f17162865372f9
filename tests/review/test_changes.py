"""Effect and objects: what counts as a change, and what it is said to do."""

import random

import pytest
from review.objects import KUEUE, daemons, flavor, manifest, queue


def gpus(result):
    rows = (row for row in result.json["quota"] if row["resource"] == "nvidia.com/gpu")
    return {row["queue"]: (row["guaranteed"], row["maximum"]) for row in rows}


def fields(result):
    return {
        it["field"]: (it["old"], it["new"]) for change in result.json["changes"] for it in change["fields"]
    }


def test_a_queue_that_nobody_edited_shows_what_it_loses(change):
    result = change("queues: {vision: {quota: {h100: 32 gpus}}}")
    assert result.json["quota"][0] == {
        "environment": "prod",
        "queue": "speech",
        "pool": "h100",
        "resource": "nvidia.com/gpu",
        "guaranteed": ["40", "32"],
        "maximum": ["64", "64"],
    }
    assert gpus(result)["vision"] == (["24", "32"], ["64", "64"])
    assert [(it["action"], it["group"], it["object"]) for it in result.json["changes"]] == [
        ("update", "kueue.x-k8s.io", "ClusterQueue/speech"),
        ("update", "kueue.x-k8s.io", "ClusterQueue/vision"),
    ]


def test_a_borrower_shows_though_its_object_is_the_same(change):
    result = change("queues: {vision: {quota: {h100: {nominal: 24 gpus, lend: 4 gpus}}}}")
    assert gpus(result) == {"speech": (["40", "40"], ["64", "44"])}
    assert [it["object"] for it in result.json["changes"]] == ["ClusterQueue/vision"]


def test_nodes_and_what_is_unassigned(change):
    result = change("pools: {cpu: {nodes: {min: 4, max: 6}}}")
    assert result.json["nodes"] == [
        {"environment": "prod", "pool": "cpu", "nodes": [4, 6], "minimum": [None, 4]}
    ]
    cpu = result.json["capacity"][0]
    assert (cpu["resource"], cpu["offered"], cpu["unassigned"]) == ("cpu", ["248", "372"], ["124", "248"])


def test_a_context_on_one_side_brings_no_nodes(repo):
    for side in ("old", "new"):
        repo.write(f"{side}/all.yaml", [flavor("a"), queue("q", {"a": "1"})])
    repo.write("new/context.yaml", "version: 1\npools: {a: {nodes: 2, labels: {pool: a}}}")
    assert repo.run("diff", "old", "new").out.startswith("No changes.")


def test_pods_per_subset_follow_kruises_rounding(change):
    subsets = "[{pool: h100, max: 50%}, {pool: cpu}]"
    spread = (
        f"spreads: {{chat: {{namespace: vision, target: Deployment/chat, replicas: 4, subsets: {subsets}}}}}"
    )
    result = change("spreads: {chat: {replicas: 5}}", spread)
    assert [(row["subset"], row["pods"]) for row in result.json["subsets"]] == [("h100", [2, 3])]
    assert result.json["changes"] == []


PLAIN = queue("q", {"a": "2k"}, cohortName="c")
DEFAULTS = {
    "queueingStrategy": "BestEffortFIFO",
    "stopPolicy": "None",
    "preemption": {"withinClusterQueue": "Never"},
    "flavorFungibility": {"whenCanBorrow": "MayStopSearch"},
    "fairSharing": {"weight": 1},
}
TOLERATIONS = [{"key": "a", "value": "b"}, {"key": "c", "operator": "Exists"}]
SAME = {
    "key order": (PLAIN, dict(reversed(PLAIN.items()))),
    "quantity": (PLAIN, queue("q", {"a": 2000}, cohortName="c")),
    "defaults": (PLAIN, queue("q", {"a": "2k"}, cohortName="c", **DEFAULTS)),
    "API version": (queue("q", {"a": "2k"}, "kueue.x-k8s.io/v1beta1", cohort="c"), PLAIN),
    "server's fields": (PLAIN, PLAIN | {"metadata": {"name": "q", "uid": "1", "labels": {}}, "status": {}}),
    "unordered list": (
        flavor("b", tolerations=TOLERATIONS),
        flavor("b", tolerations=[TOLERATIONS[1], TOLERATIONS[0] | {"operator": "Equal"}]),
    ),
    "built-in defaults": (
        daemons({"resources": {"limits": {"memory": "1Gi", "cpu": 0.5}}}),
        daemons(
            {"resources": {"limits": {"memory": "1024Mi", "cpu": "500m"}}, "imagePullPolicy": "IfNotPresent"},
            {"dnsPolicy": "ClusterFirst", "securityContext": {}, "tolerations": []},
            updateStrategy={"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 1}},
        ),
    ),
    "a live object": (
        manifest(
            "v1",
            "Namespace",
            "n",
            annotations={"argocd.argoproj.io/tracking-id": "x"},
            spec={"finalizers": ["kubernetes"]},
        ),
        manifest("v1", "Namespace", "n"),
    ),
    "Armada's values": (
        {"kubernetes": {"toleratedTaints": ["a", "b"]}},
        {"applicationConfig": {"kubernetes": {"toleratedTaints": ["b", "a"]}}},
    ),
    "default namespace": (manifest("v1", "ConfigMap", "c"), manifest("v1", "ConfigMap", "c", "default")),
}


@pytest.mark.parametrize(("old", "new"), SAME.values(), ids=SAME)
def test_no_change(compare, old, new):
    result = compare([flavor("a"), old], [new, flavor("a")])
    assert (result.code, result.json["changes"], result.json["quota"]) == (0, [], []), result


def config(**data):
    return manifest("v1", "ConfigMap", "c", "default", data=data)


NOBODY = {key: value for key, value in PLAIN["spec"].items() if key != "namespaceSelector"}
DIFFERENT = {
    "text that looks like a quantity": (
        config(nominalQuota="1000m"),
        config(nominalQuota="1"),
        {"data.nominalQuota": ("1000m", "1")},
    ),
    "an empty selector is not none": (
        PLAIN | {"spec": NOBODY},
        PLAIN,
        {"spec.namespaceSelector": (None, {})},
    ),
    "lists by key, and their order": (
        queue("q", {"a": "1", "b": "2"}),
        queue("q", {"b": "3", "a": "1"}),
        {
            "spec.resourceGroups[0].flavors[b].resources[cpu].nominalQuota": ("2", "3"),
            "spec.resourceGroups[0].flavors (order)": (["a", "b"], ["b", "a"]),
        },
    ),
    "a default that depends on the tag": (
        daemons(),
        daemons({"imagePullPolicy": "Always"}),
        {"spec.template.spec.containers[agent].imagePullPolicy": (None, "Always")},
    ),
}


@pytest.mark.parametrize(("old", "new", "expected"), DIFFERENT.values(), ids=DIFFERENT)
def test_fields(compare, old, new, expected):
    assert fields(compare([old], [new])) == expected


def test_a_moved_file_is_no_change(repo):
    repo.write("old/all.yaml", [flavor("a"), PLAIN])
    repo.write("new/queues/q.json", PLAIN)
    repo.write("new/a.yml", flavor("a"))
    result = repo.run("diff", "old", "new")
    assert result.code == 0 and result.out.startswith("No changes.")


def test_two_kinds_called_nodepool_are_told_apart(compare):
    old, new = (manifest(f"{group}/v1", "NodePool", "gpu") for group in ("a.example.com", "b.example.com"))
    changes = compare([old], [new], "--ignore-missing-schemas").json["changes"]
    assert [(it["action"], it["group"]) for it in changes] == [
        ("delete", "a.example.com"),
        ("create", "b.example.com"),
    ]


@pytest.mark.parametrize("format", ["text", "json", "markdown"])
def test_a_secrets_values_are_never_shown(compare, format):
    old = manifest("v1", "Secret", "s", "default", stringData={"token": "hunter2"})
    new = old | {"stringData": {"token": "hunter3", "more": "hunter4"}, "data": {"key": "aHVudGVyNQ=="}}
    result = compare([old], [new], "--format", format)
    assert "stringData.token" in result.out and "hunter" not in result.out and "aHVudGVy" not in result.out


def test_any_real_edit_of_an_unknown_kind_is_seen(compare):
    generator = random.Random(6)

    def value(depth):
        if depth == 0:
            return generator.choice(["a", "b", 7, 8])
        if generator.random() < 0.5:
            return [value(depth - 1) for _ in range(generator.randint(1, 3))]
        return {key: value(generator.randrange(depth)) for key in generator.sample(["name", "key", "x"], 2)}

    old, new = ([manifest("example.com/v1", "W", f"w{n}", body=value(2)) for n in range(400)] for _ in "ab")
    changed = {change["object"] for change in compare(old, new).json["changes"]}
    assert changed == {f"W/{a['metadata']['name']}" for a, b in zip(old, new, strict=True) if a != b}


def test_a_queue_that_fails_its_schema_has_not_lost_its_quota(compare):
    result = compare(
        [flavor("a"), PLAIN], [flavor("a"), manifest(KUEUE, "ClusterQueue", "q", spec={"typo": 1})]
    )
    assert (result.rules(), result.json["quota"]) == (["unknown-field"], [])


@pytest.mark.parametrize("broken", ["old", "new"])
def test_a_file_that_cannot_be_read_deletes_nothing(compare, broken):
    result = compare(**{"old": [PLAIN], "new": [PLAIN], broken: "a: [\n"})
    assert (result.code, result.rules(), result.json["changes"]) == (1, ["syntax"], [])
    assert result.findings[0]["file"] == f"{broken}.yaml"


def test_an_old_side_that_holds_no_manifest_is_refused(compare):
    assert compare("just words", [PLAIN]).rules() == ["not-an-object"]


def test_two_output_trees_pair_by_environment(repo, edit):
    edit(name="dev")
    edit()
    for name, content in repo.files().items():
        repo.write(f"before/{name}", content)
    edit("pools: {cpu: {nodes: 3}}")
    result = repo.report("diff", "before/out", "out")
    assert [(it["environment"], it["rule"]) for it in result.findings] == [("prod", "nodes-removed")]


@pytest.mark.parametrize("arguments", [["."], [".", ".", "--base", "main"], ["-", "-"], ["nowhere", "."]])
def test_misuse(repo, arguments):
    assert repo.run("diff", *arguments).code == 2
