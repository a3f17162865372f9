from checks import parts as p
from checks.test_devices import SLICED, configured
from importer.objects import flavor, group, node, queue

GPU = "nvidia.com/gpu"
GKE, TYPE = "cloud.google.com/gke-nodepool", "node.kubernetes.io/instance-type"
TAINT = {"key": GPU, "value": "present", "effect": "NoSchedule"}


def test_pools_by_label_with_the_least_memory(repo, adopt):
    passing = {"key": "node.kubernetes.io/disk-pressure", "effect": "NoSchedule"}
    result, spec = adopt(
        [
            node("a", {GKE: "train"}, memory="263921668Ki", gpus=8, taints=[TAINT, passing]),
            node("b", {GKE: "train"}, memory="263921660Ki", gpus=8, taints=[TAINT]),
            node("c", {GKE: "web"}, cpu="15890m"),
        ]
    )
    assert (result.code, result.findings) == (0, [])
    assert spec["pools"] == {
        "train": {
            "nodes": 2,
            "capacity": {"cpu": 64, "memory": "263921660Ki", GPU: 8},
            "labels": {GKE: "train"},
            "taints": [f"{GPU}=present:NoSchedule"],
        },
        "web": {"nodes": 1, "capacity": {"cpu": "15890m", "memory": "257736Mi"}, "labels": {GKE: "web"}},
    }
    assert repo.run("set", "prod", "queues.q.quota.train=100%").code == repo.run("render").code == 0
    assert set(repo.objects("prod")) == {"ResourceFlavor/train", "ResourceFlavor/web", "ClusterQueue/q"}


def test_pools_by_shape_with_labels_that_tell_them_apart(adopt):
    gpu = [node(f"g{index}", {"site": "x", "role": "gpu"}, gpus=4) for index in range(2)]
    result, spec = adopt([*gpu, *(node(f"c{index}", {"site": "x"}) for index in range(2))])
    assert {name: pool.get("labels") for name, pool in spec["pools"].items()} == {
        "gpu-4x-64core-251gi": {"role": "gpu"},
        "cpu-64core-251gi": None,
    }
    assert result.rules("warning") == ["pool-not-selectable"]


def test_a_pool_of_two_instance_types_is_split(adopt):
    _, spec = adopt([node("a", {GKE: "mix", TYPE: "m.big"}), node("b", {GKE: "mix", TYPE: "m.small"}, cpu=8)])
    assert {name: pool["labels"][TYPE] for name, pool in spec["pools"].items()} == {
        "mix-m-big": "m.big",
        "mix-m-small": "m.small",
    }


def test_nodes_that_take_no_work_are_not_counted(adopt):
    control = {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}
    sound = [node(name, {GKE: "train"}, gpus=8) for name in "ab"]
    others = [node("c", {GKE: "train"}, gpus=7), node("d", {GKE: "train"}, gpus=8, unschedulable=True)]
    result, spec = adopt([*sound, *others, node("e", taints=[control])])
    assert {name: (pool["nodes"], pool["capacity"][GPU]) for name, pool in spec["pools"].items()} == {
        "train": (2, 8)
    }
    assert result.rules() == ["left-out", "left-out"]


def test_flavors_get_their_sizes(round_trip):
    nodes = [node(name, {"tier": "gpu"}, memory="256Gi", gpus=8, taints=[TAINT]) for name in "abcd"]
    spec = round_trip(
        [
            *nodes,
            node("e", {GKE: "system"}),
            flavor("h100", nodeLabels={"tier": "gpu"}),
            queue("whole", group(h100={GPU: 16, "cpu": 128, "memory": "512Gi"})),
            queue("part", group(h100={GPU: 4, "cpu": 32, "memory": "128Gi"})),
            queue("odd", group(h100={GPU: 4, "cpu": 30, "memory": "128Gi"})),
        ]
    )
    assert [found["quota"]["h100"] for found in spec["queues"].values()] == [
        "2 nodes",
        "4 gpus",
        {GPU: 4, "cpu": 30, "memory": "128Gi"},
    ]
    pools = spec["pools"]
    assert (pools["h100"]["nodes"], pools["h100"]["taints"]) == (4, [f"{GPU}=present:NoSchedule"])
    assert pools["system"]["flavor"] is False


def test_quota_beyond_the_nodes_is_a_finding(adopt):
    objects = [node("a", {"tier": "gpu"}, gpus=8), flavor("h100", nodeLabels={"tier": "gpu"})]
    result, spec = adopt([*objects, queue("q", group(h100={GPU: 9}))])
    assert result.rules("error") == ["quota-over-capacity"] and spec["pools"]["h100"]["nodes"] == 1


def test_a_fault_that_only_the_nodes_reveal_is_shown(adopt):
    result, spec = adopt(p.cluster(p.flavor(topologyName="racks"), p.topology("example.com/rack")))
    assert spec and (result.code, result.rules("error")) == (1, ["topology-level-missing"])


def test_capacity_counts_the_slices_that_a_plugin_makes(adopt):
    sliced = configured({"sharing": {"timeSlicing": SLICED}})
    result, spec = adopt(p.cluster(*sliced, p.queue("team", p.group(gpu=p.quota(64)))))
    assert (result.code, spec["pools"]["gpu"]["capacity"][GPU]) == (0, 32)
