import shutil

import pytest
import yaml
from importer.objects import flavor, group, kueue, local, meaning, namespace, queue, read

GPU = "nvidia.com/gpu"
SMALL = [flavor("a"), queue("q", group(a={"cpu": 1}))]
CHECK = kueue(
    "AdmissionCheck", "gate", {"controllerName": "example.com/gate", "retryDelayMinutes": 15}, "v1beta1"
)


def test_writes_the_spec_that_a_person_would(repo, round_trip):
    taint = {"key": GPU, "value": "present", "effect": "NoSchedule"}
    labelled = {"labels": {"app": "quota"}}
    objects = [
        namespace("lab"),
        flavor("cpu"),
        flavor(
            "h100",
            nodeLabels={"pool": "h100"},
            nodeTaints=[taint],
            tolerations=[taint | {"operator": "Equal"}],
        ),
        queue(
            "research",
            group(
                cpu={"cpu": "8", "memory": "1Ti", GPU: 0}, h100={"cpu": (4, 0), "memory": (0, 0), GPU: (8, 0)}
            ),
            cohortName="ml",
            queueingStrategy="BestEffortFIFO",
        ),
        queue(
            "spare",
            group(h100={GPU: (8, None, 4)}),
            cohortName="ml",
            preemption={"reclaimWithinCohort": "Any"},
        ),
        local("lab", "jobs", "research"),
        local("lab", "notebooks", "research"),
        local("guest", "jobs", "research", fairSharing={"weight": "2"}),
    ]
    for found in objects[3:5]:
        found["metadata"] |= labelled
    round_trip(objects)
    assert repo.read("environments/prod.yaml").partition("\n")[2] == (
        """\
version: 1
versions: {kueue: "0.19"}

pools:
  cpu: {}
  h100: {labels: {pool: h100}, taints: [nvidia.com/gpu=present:NoSchedule], tolerate: true}

unmetered: []

cohorts:
  ml: {}

queues:
  research:
    namespaces: [lab]
    localQueue: [jobs, notebooks]
    localQueues: [{name: guest/jobs, weight: 2}]
    namespaceSelector: all
    cohort: ml
    preemption: {reclaimWithinCohort: Never}
    quota:
      cpu: {cpu: 8, memory: 1Ti}
      h100: {nominal: {cpu: 4, nvidia.com/gpu: 8}, borrow: 0}
  spare:
    namespaceSelector: all
    cohort: ml
    quota:
      h100: {nominal: {nvidia.com/gpu: 8}, lend: {nvidia.com/gpu: 4}}

patch:
  ClusterQueue: {metadata: {labels: {app: quota}}}
"""
    )


def test_says_what_it_proved_and_kept(repo):
    repo.write("old.yaml", [*SMALL, CHECK])
    out = repo.run("import", "prod", "old.yaml").out
    assert "AdmissionCheck/gate" in out and "Proved with diff: no changes" in out


def test_a_live_dump(repo, adopt):
    def live(data, **metadata):
        annotations = {"kubectl.kubernetes.io/last-applied-configuration": "{}"}
        server = {"uid": "1", "resourceVersion": "7", "generation": 2, "annotations": annotations}
        server |= {"creationTimestamp": "2026-01-01T00:00:00Z", "managedFields": [{"manager": "kubectl"}]}
        return data | {"metadata": data["metadata"] | server | metadata, "status": {"conditions": []}}

    defaults = {
        "flavorFungibility": {"whenCanBorrow": "MayStopSearch", "whenCanPreempt": "TryNextFlavor"},
        "preemption": {"borrowWithinCohort": {"policy": "Never"}, "reclaimWithinCohort": "Never"},
        "stopPolicy": "None",
    }
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "j", "uid": "2", "controller": True}
    items = [
        live(flavor("a"), finalizers=["kueue.x-k8s.io/resource-in-use"]),
        live(queue("q", group(a={"cpu": "1"}), **defaults), finalizers=["kueue.x-k8s.io/resource-in-use"]),
        live(namespace("lab", **{"kubernetes.io/metadata.name": "lab"}))
        | {"spec": {"finalizers": ["kubernetes"]}},
        live(kueue("Workload", "job-j", {}, namespace="lab"), ownerReferences=[owner]),
    ]
    result, spec = adopt({"apiVersion": "v1", "kind": "List", "items": items})
    assert (result.code, result.rules()) == (0, ["left-out"])
    assert spec["queues"] == {"q": {"namespaceSelector": "all", "quota": {"a": {"cpu": 1}}}}
    assert spec["namespaces"] == {"lab": {}} and spec["pools"] == {"a": {}} and "patch" not in spec


def test_a_secret_never_reaches_the_repository(repo, adopt):
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "s"},
        "stringData": {"key": "hunter2"},
    }
    result, _ = adopt([*SMALL, secret])
    assert (result.code, result.rules("warning")) == (0, ["left-out"])
    assert b"hunter2" not in b"".join(repo.files("environments").values()) + result.out.encode()


def test_unknown_kinds_are_included_with_a_waiver(round_trip):
    widget = {
        "apiVersion": "example.com/v1",
        "kind": "Widget",
        "metadata": {"name": "w"},
        "spec": {"a": "{{ x"},
    }
    spec = round_trip([*SMALL, widget])
    assert spec["include"] == ["imported/prod/widget.yaml"]
    assert [(found["rule"], found["object"]) for found in spec["waivers"].values()] == [
        ("missing-schema", "Widget/*")
    ]


def test_a_local_queue_that_no_key_can_tell_from_its_siblings_is_included(round_trip):
    locals_ = [local(name, "jobs", "q") for name in "abc"]
    locals_[1]["metadata"]["labels"] = {"odd": "one"}
    spec = round_trip([*SMALL, *locals_])
    assert spec["queues"]["q"]["localQueues"] == ["a/jobs", "c/jobs"] and len(spec["include"]) == 1


def test_mixed_api_versions_stay_and_then_migrate(repo, round_trip):
    old = {"version": "v1beta1", "cohort": "ml", "admissionChecks": ["gate"]}
    objects = [flavor("a", "v1beta1"), CHECK, queue("old", group(a={"cpu": 1}), **old)]
    spec = round_trip([*objects, queue("new", group(a={"cpu": 1}), cohortName="ml")])
    assert spec["queues"]["new"]["patch"] == {"ClusterQueue": {"apiVersion": "kueue.x-k8s.io/v1beta2"}}
    assert_migrates(repo)


def assert_migrates(repo):
    shutil.copytree(repo.root / "out/prod", repo.root / "before")
    assert repo.run("set", "prod", "versions.kueue=0.19").code == repo.run("render").code == 0
    versions = {found["apiVersion"] for found in repo.objects("prod").values()}
    assert {version for version in versions if "kueue" in version} == {"kueue.x-k8s.io/v1beta2"}
    assert repo.report("diff", "before", "out/prod").json["changes"] == []


@pytest.mark.parametrize(
    ("extra", "version"),
    [
        (queue("r", version="v1beta1", flavorFungibility={"whenCanPreempt": "Preempt"}), "0.14"),
        (kueue("Topology", "t", {"levels": [{"nodeLabel": "rack"}]}, "v1alpha1"), "0.13"),
        (kueue("Cohort", "c", {"parent": "d"}, "v1alpha1"), "0.12"),
    ],
)
def test_older_spellings_choose_an_older_kueue(repo, round_trip, extra, version):
    assert round_trip([flavor("a", "v1beta1"), extra])["versions"] == {"kueue": version}
    assert_migrates(repo)


def test_faults_are_shown_and_the_spec_is_still_written(adopt):
    lending_alone = queue("bad", group(a={"cpu": (1, None, 1)}))
    result, spec = adopt([*SMALL, lending_alone, queue("lost", group(gone={"cpu": 1}))])
    assert result.code == 1 and {"webhook-rule", "missing-reference"} <= {*result.rules("error")}
    assert list(spec["queues"]) == ["q", "lost"] and spec["pools"]["gone"] == {"flavor": "external"}
    assert result.json["included"] == [{"group": "kueue.x-k8s.io", "object": "ClusterQueue/bad"}]


def test_a_quota_that_the_spec_refuses_is_included(round_trip):
    spec = round_trip([*SMALL, queue("odd", group(a={"memory": "100m"}))])
    assert list(spec["queues"]) == ["q"]


def test_namespace_option(adopt):
    _, spec = adopt([*SMALL, kueue("LocalQueue", "jobs", {"clusterQueue": "q"})], "--namespace", "lab")
    assert spec["queues"]["q"]["localQueues"] == ["lab/jobs"]


@pytest.mark.parametrize("file", ["prod.yaml", "prod.yml", "imported/prod/admissioncheck.yaml"])
def test_never_overwrites(repo, file):
    repo.write(f"environments/{file}", "mine")
    repo.write("old.yaml", [*SMALL, CHECK])
    assert repo.report("import", "prod", "old.yaml").rules() == ["already-exists"]
    assert repo.files("environments") == {f"environments/{file}": b"mine"}


@pytest.mark.parametrize(("text", "rule"), [("a: [", "syntax"), ("", "no-input")])
def test_writes_nothing_from_input_that_cannot_be_read(repo, text, rule):
    assert repo.report("import", "prod", "-", input=text).rules() == [rule]
    assert not repo.files("environments")


@pytest.mark.parametrize("name", ["../up", "a/b", ".hidden", "old.yaml"])
def test_refuses_a_bad_name(repo, name):
    repo.write("old.yaml", SMALL)
    assert repo.run("import", name, "old.yaml").code == 2


def test_a_template_of_the_repository_cannot_slip_a_change_in(repo, round_trip):
    template = (
        "apiVersion: {{ api_version }}\nkind: ResourceFlavor\nmetadata: {name: {{ name }}, labels: {a: b}}\n"
    )
    repo.write("templates/kueue/resource-flavor.yaml.j2", template)
    round_trip(SMALL)


def test_public_configurations(shared, new_repo):
    faulty = {"headlamp-broken", "kaiwo-docs", "mlbatch"}
    for folder in sorted(filter(lambda path: path.is_dir(), (shared / "cases/real").iterdir())):
        repo = new_repo()
        result = repo.report("import", "prod", folder)
        assert result.code == (folder.name in faulty), (folder.name, result)
        assert yaml.safe_load(repo.read("environments/prod.yaml"))["version"] == 1
        if folder.name not in faulty:
            assert repo.run("render").code == 0
        if folder.name not in faulty and not folder.name.startswith("nodes-"):
            assert meaning(read(repo.root / "out/prod/manifests")) == meaning(read(folder)), folder.name
            difference = repo.report("diff", folder, "out/prod")
            assert (difference.code, difference.json["changes"]) == (0, []), folder.name
            assert "guard-weakened" not in difference.rules(), folder.name
