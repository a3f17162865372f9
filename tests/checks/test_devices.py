import json

import pytest
from checks import parts as p

PLUGIN = "DaemonSet/system/plugin"
SLICED = {"resources": [{"name": p.GPU, "replicas": 4}]}
SHARED = f"{p.GPU}.shared"


def plugin(name="plugin", env=None, image="nvcr.io/nvidia/k8s-device-plugin:v0.17.4", config=False, **spec):
    volumes = [{"name": "sockets", "hostPath": {"path": "/var/lib/kubelet/device-plugins"}}]
    volumes += [{"name": "config", "configMap": {"name": "config"}}] if config else []
    container = {
        "name": "plugin",
        "image": image,
        "env": [{"name": key, "value": value} for key, value in (env or {}).items()],
        "volumeMounts": [{"name": volume["name"], "mountPath": f"/{volume['name']}"} for volume in volumes],
    }
    pod = {"containers": [container], "volumes": volumes, "nodeSelector": {p.POOL: "gpu"}} | spec
    return p.workload("DaemonSet", name, "system", pod)


def configured(content, file="/config/plugin.yaml", **env):
    text = json.dumps({"version": "v1", **content}) if isinstance(content, dict) else content
    env |= {"CONFIG_FILE": file} if file else {}
    return [plugin(env=env, config=True), p.config_map("config", {"plugin.yaml": text})]


def iaa(name="iaa", **spec):
    spec = {
        "initImage": "intel/intel-idxd-config-initcontainer:0.36.0",
        "nodeSelector": {p.POOL: "gpu"},
    } | spec
    return p.thing("deviceplugin.intel.com/v1", "IaaDevicePlugin", name, spec=spec)


def test_a_plugin_that_its_nodes_repel(judge):
    tainted, repelled = [p.node("a", taints=[p.TAINT])], f"error plugin-cannot-run {PLUGIN}: dedicated=ml"
    judge(p.cluster(plugin(), nodes=tainted), repelled)
    judge(p.cluster(plugin(tolerations=[p.TAINT | {"value": "other"}]), nodes=tainted), repelled)
    judge(p.cluster(plugin(tolerations=[p.TOLERATION]), nodes=tainted))
    judge(p.cluster(plugin(), p.karpenter(taints=[p.TAINT]), nodes=[]), repelled)
    judge(p.cluster(plugin(), p.flavor(nodeTaints=[p.TAINT]), nodes=[]), repelled)
    judge(p.cluster(iaa(), nodes=tainted), "error plugin-cannot-run IaaDevicePlugin/iaa: dedicated=ml")


def test_a_plugin_for_all_nodes_may_be_kept_off_those_without_devices(judge):
    nodes = [p.node("a"), p.node("control", "cpu", taints=[p.TAINT], **{p.GPU: "0"})]
    judge(p.cluster(plugin(nodeSelector={}), nodes=nodes))


def test_a_plugin_that_selects_the_wrong_nodes(judge):
    judge(
        p.cluster(plugin(nodeSelector={p.POOL: "old"})), f"error plugin-cannot-run {PLUGIN}: does not select"
    )
    discovered = plugin(nodeSelector={"nvidia.com/gpu.present": "true"})
    judge(p.cluster(discovered), f"warning plugin-cannot-run {PLUGIN}: does not select")
    judge(p.cluster(plugin(), p.node("new", "new")), f"warning plugin-cannot-run {PLUGIN}: node new")


def test_pod_security_of_the_plugins_namespace(judge):
    def enforcing(level):
        return p.cluster(plugin(), p.namespace("system", **{"pod-security.kubernetes.io/enforce": level}))

    judge(enforcing("baseline"), f"error plugin-cannot-run {PLUGIN}: baseline")
    judge(enforcing("privileged"))


def test_two_plugins_on_the_same_nodes(judge):
    second = "error plugin-overlap DaemonSet/system/second: both run on"
    judge(p.cluster(plugin(), plugin("second", nodeSelector={})), second)
    judge(p.cluster(plugin(), plugin("second"), nodes=[]), second)
    judge(p.cluster(plugin(), plugin("second", nodeSelector={p.POOL: "other"}), nodes=[]))
    judge(p.cluster(plugin(), plugin("second", image="nvcr.io/nvidia/k8s-rdma-shared-dev-plugin:1")))
    judge(p.cluster(iaa(), iaa("second")), "error plugin-overlap IaaDevicePlugin/second: both run on")


def test_nvidias_plugin_where_something_else_runs_it(judge):
    judge(p.cluster(plugin(), p.coreweave(), nodes=[]), f"error plugin-overlap {PLUGIN}: CoreWeave")
    operator = p.thing("nvidia.com/v1", "ClusterPolicy", "gpus", spec={})
    judge(p.cluster(plugin(), operator), f"warning plugin-overlap {PLUGIN}: GPU Operator")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"timeSlicing": SLICED}, "error: belongs under sharing"),
        ({"flags": {"renameByDefault": True}}, "error: belongs under sharing.timeSlicing"),
        ({"sharing": {"timeslicing": SLICED}}, "warning: not a setting"),
        ({"sharing": {"timeSlicing": {}}}, "error: no list of resources"),
        ({"sharing": {"timeSlicing": {"resources": [{"name": p.GPU, "replicas": 1}]}}}, "error: 2 or more"),
        (
            {"sharing": {"timeSlicing": {"resources": [SLICED["resources"][0] | {"rename": "x"}]}}},
            "warning: rename",
        ),
        ({"resources": {"gpus": []}}, "warning: top-level"),
        ({"version": "v2"}, "error: v2"),
        ("flags: [", "error: cannot read"),
    ],
)
def test_the_content_of_nvidias_file(judge, content, expected):
    severity, words = expected.split(": ")
    judge(p.cluster(*configured(content)), f"{severity} plugin-setting ConfigMap/system/config: {words}")


def test_a_finding_inside_a_config_map_has_its_own_line(repo):
    repo.write(
        "map.yaml",
        """
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: config}
        data:
          any: |
            version: v1
            flags:
              migStrategy: none
              renameByDefault: true
        """,
    )
    assert [finding["line"] for finding in repo.report("validate", "map.yaml").findings] == [9]


def test_a_file_that_the_plugin_does_not_get_to_read(judge):
    content = {"sharing": {"timeSlicing": SLICED}, "flags": {"migStrategy": "none"}}
    judge(p.cluster(*configured(content)))
    judge(p.cluster(*configured(content, None)), f"error plugin-setting {PLUGIN}: not told to read")
    judge(p.cluster(*configured(content, "/etc/plugin.yaml")), f"error plugin-setting {PLUGIN}: no volume")
    judge(p.cluster(*configured(content, "/config/a.yaml")), f"error missing-reference {PLUGIN}: no file")
    judge(p.cluster(configured(content)[0]), f"error missing-reference {PLUGIN}: ConfigMap config")
    judge(
        p.cluster(*configured(content, MIG_STRATEGY="single")), f"warning plugin-setting {PLUGIN}: overrides"
    )
    judge(p.cluster(*configured({"sharing": {"mps": SLICED}})), f"error plugin-setting {PLUGIN}: MPS root")


def test_quota_follows_the_advertised_name_and_count(judge):
    def shares(count):
        return p.queue("team", p.group(gpu=p.quota(**{p.GPU: None, SHARED: count})))

    renamed = configured({"sharing": {"timeSlicing": SLICED | {"renameByDefault": True}}})
    judge(p.cluster(*renamed, shares("64")))
    judge(p.cluster(*renamed, shares("65")), "error quota-over-capacity ResourceFlavor/gpu: have 64")
    judge(p.cluster(*renamed), f"warning resource-not-advertised ClusterQueue/team: as {SHARED}")
    judge(p.cluster(plugin(), shares("8")), f"warning resource-not-advertised ClusterQueue/team: as {p.GPU}")


def test_a_pod_that_asks_for_several_slices(judge):
    strict = configured({"sharing": {"timeSlicing": SLICED | {"failRequestsGreaterThanOne": True}}})
    judge(p.cluster(*strict, p.job({p.GPU: "1"})))
    judge(p.cluster(*strict, p.job({p.GPU: "2"})), "warning pod-fits-no-node Job/team/train: more than one")


def test_intels_work_queues(judge):
    def provisioned(key, mode):
        queues = [{"dev": "iaxX", "groups": [{"grouped_workqueues": [{"mode": mode}]}]}]
        return iaa(sharedDevNum=10, provisioningConfig="queues"), p.config_map(
            "queues", {key: json.dumps(queues)}
        )

    idle = "warning plugin-setting IaaDevicePlugin/iaa: adds nothing"
    judge(p.cluster(*provisioned("iaa.conf", "shared")))
    judge(p.cluster(*provisioned("iaa.conf", "dedicated")), idle)
    judge(p.cluster(iaa(sharedDevNum=10)), idle)
    judge(
        p.cluster(*provisioned("iaa.json", "shared")),
        "error plugin-setting ConfigMap/system/queues: iaa.conf",
        idle,
    )
    judge(p.cluster(iaa(provisioningConfig="queues")), "error missing-reference IaaDevicePlugin/iaa: queues")


def test_two_plugins_for_all_nodes_overlap_on_a_pool_of_unknown_labels(judge):
    both = [plugin(name, nodeSelector={"kubernetes.io/os": "linux"}) for name in ("first", "plugin")]
    judge([p.karpenter(), *both], f"error plugin-overlap {PLUGIN}: pool gpu")


def test_settings_that_the_only_plugin_does_not_mount(judge):
    _, config_map = configured({"sharing": {"timeSlicing": SLICED}})
    judge([plugin(), config_map], f"warning plugin-setting {PLUGIN}: does not mount")
