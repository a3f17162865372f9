"""Kueue's releases and webhooks, and the webhooks of Kruise and Intel's operator."""

import pytest
import yaml


def thing(api_version, kind, spec):
    spec = yaml.safe_load(spec) if isinstance(spec, str) else spec
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}, "spec": spec}


def kueue(kind, spec, version="v1beta2"):
    return thing(f"kueue.x-k8s.io/{version}", kind, spec)


def groups(flavors=1, **quota):
    listed = [{"name": f"f{index}", "resources": [{"name": "cpu", **quota}]} for index in range(flavors)]
    return {"resourceGroups": [{"coveredResources": ["cpu"], "flavors": listed}]}


QUOTA = "spec.resourceGroups[0].flavors[0].resources[0]"
CHECK = {"admissionChecksStrategy": {"admissionChecks": [{"name": "c", "onFlavors": ["other"]}]}}


@pytest.mark.parametrize(
    ("kind", "spec", "expected"),
    [
        ("ClusterQueue", groups(nominalQuota=-1), f"webhook-rule {QUOTA}.nominalQuota"),
        ("ClusterQueue", groups(nominalQuota=0.5), f"wrong-type {QUOTA}.nominalQuota"),
        ("ClusterQueue", groups(nominalQuota="1e1.5"), f"wrong-type {QUOTA}.nominalQuota"),
        ("ClusterQueue", groups(), f"webhook-rule {QUOTA}.nominalQuota (warning)"),
        ("Cohort", groups(), f"missing-field {QUOTA}.nominalQuota"),
        ("ClusterQueue", groups(nominalQuota=1, lendingLimit=0), f"webhook-rule {QUOTA}.lendingLimit"),
        (
            "ClusterQueue",
            groups(nominalQuota=1, lendingLimit=2) | {"cohortName": "a"},
            f"webhook-rule {QUOTA}.lendingLimit",
        ),
        ("Cohort", groups(nominalQuota=1, lendingLimit=2) | {"parentName": "a"}, None),
        ("ClusterQueue", "fairSharing: {weight: 1n}", "webhook-rule spec.fairSharing.weight"),
        ("LocalQueue", "fairSharing: {weight: '1e1.5'}", "wrong-type spec.fairSharing.weight (warning)"),
        ("ResourceFlavor", "nodeLabels: {a: b c}", "webhook-rule spec.nodeLabels.a"),
    ],
)
def test_kueues_webhooks(judge, kind, spec, expected):
    assert judge(kueue(kind, spec)) == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("manifest", "refuses", "accepts"),
    [
        (kueue("ClusterQueue", groups(17, nominalQuota=1), "v1beta1"), "0.13", "0.14"),
        (
            kueue("ClusterQueue", "flavorFungibility: {whenCanBorrow: MayStopSearch}", "v1beta1"),
            "0.14",
            "0.15",
        ),
        (kueue("ClusterQueue", CHECK), "0.17.1", "0.17.0"),
        (kueue("ClusterQueue", CHECK), "0.16", "0.16.5"),
        (
            kueue("ClusterQueue", CHECK | groups(nominalQuota=1) | {"admissionChecks": ["c"]}, "v1beta1"),
            "0.14",
            "0.19",
        ),
        (
            kueue("ClusterQueue", "concurrentAdmissionPolicy: {migration: {mode: TryPreferredFlavors}}"),
            "0.17",
            "0.18",
        ),
        (kueue("Cohort", "parent: a", "v1alpha1"), "0.13", "0.12"),
        (kueue("Topology", "levels: [{nodeLabel: a}]", "v1alpha1"), "0.14", "0.13"),
    ],
)
def test_the_release_of_kueue_decides(judge, manifest, refuses, accepts):
    judge(manifest, kueue=refuses)
    assert judge.result.code == 1
    judge(manifest, kueue=accepts)
    assert judge.result.code == 0


def test_what_a_flavor_with_a_topology_may_change_depends_on_the_release(judge):
    spec = {"topologyName": "a", "nodeLabels": {"a": "b"}}
    old, tainted = (
        kueue("ResourceFlavor", spec | more)
        for more in ({}, {"nodeTaints": [{"key": "a", "effect": "NoSchedule"}]})
    )
    assert judge(tainted, old) == []
    assert judge(tainted, old, kueue="0.16") == ["immutable-field spec"]
    assert judge(kueue("ResourceFlavor", spec | {"nodeLabels": {"a": "c"}}), old) == [
        "immutable-field spec.nodeLabels"
    ]


def test_an_update_is_matched_across_api_versions_and_default_namespaces(judge):
    old = kueue("LocalQueue", "clusterQueue: a", "v1beta1")
    new = kueue("LocalQueue", "clusterQueue: b") | {"metadata": {"name": "a", "namespace": "default"}}
    assert judge(new, old) == ["immutable-field spec.clusterQueue"]
    assert judge(new | {"metadata": {"name": "a", "namespace": "other"}}, old) == []


def test_an_update_may_keep_a_check_on_a_flavor_that_is_gone(judge):
    old = kueue("ClusterQueue", CHECK | groups(nominalQuota=1))
    assert judge(kueue("ClusterQueue", CHECK | groups(nominalQuota=2)), old) == []
    assert judge(kueue("ClusterQueue", CHECK | groups(2, nominalQuota=1)), old) != []


def spread(*caps, target="apps/v1 Deployment", **more):
    api_version, kind = target.split()
    subsets = [
        {"name": f"s{index}"} | ({} if cap is None else {"maxReplicas": cap})
        for index, cap in enumerate(caps)
    ]
    spec = {"targetRef": {"apiVersion": api_version, "kind": kind, "name": "a"}, "subsets": subsets} | more
    return thing("apps.kruise.io/v1alpha1", "WorkloadSpread", spec)


def adaptive(seconds, type="Adaptive"):
    return {"type": type, "adaptive": {"rescheduleCriticalSeconds": seconds}}


@pytest.mark.parametrize(
    ("manifest", "field"),
    [
        (spread("60%", None, "40%"), None),
        (spread("60%", None), None),
        (spread(0, 3), None),
        (spread(None, target="argoproj.io/v1alpha1 Rollout"), "targetRef.kind (warning)"),
        (spread(None, target="apps/v1 DaemonSet"), "targetRef.kind"),
        (spread(None, target="apps/v1 Job"), "targetRef.apiVersion"),
        (spread(), "subsets"),
        (spread(subsets=[{"name": "a"}, {"name": "a"}]), "subsets[1].name"),
        (
            spread(subsets=[{"name": "a", "tolerations": [{"value": "a"}]}]),
            "subsets[0].tolerations[0].operator",
        ),
        (spread(1, "50%"), "subsets[1].maxReplicas"),
        (spread("50%", None, target="apps/v1 StatefulSet"), "subsets[0].maxReplicas"),
        (spread(-1), "subsets[0].maxReplicas"),
        (spread("12.5%", None), "subsets[0].maxReplicas"),
        (spread("5", None), None),
        (spread("60%", "50%", None), "subsets[1].maxReplicas"),
        (spread("60%", None, "30%"), "subsets[2].maxReplicas"),
        (spread(1, 1, scheduleStrategy={"type": "Adaptive"}), None),
        (spread(1, 1, None, scheduleStrategy=adaptive(147)), None),
        (
            spread(1, 1, None, scheduleStrategy=adaptive(148)),
            "scheduleStrategy.adaptive.rescheduleCriticalSeconds",
        ),
        (spread(1, 1, scheduleStrategy=adaptive(30)), "subsets[1].maxReplicas"),
        (spread(1, scheduleStrategy=adaptive(999, "Fixed")), "scheduleStrategy.adaptive"),
        (
            spread(1, targetFilter={"selector": {"matchLabels": {"a": "b c"}}}),
            "targetFilter.selector.matchLabels.a",
        ),
    ],
)
def test_kruises_webhook(judge, manifest, field):
    assert judge(manifest) == ([f"webhook-rule spec.{field}"] if field else [])


def test_a_spread_keeps_its_target_but_not_the_targets_version(judge):
    assert judge(spread(1, target="apps/v2 Deployment"), spread(2)) == []
    assert judge(spread(1, target="apps/v1 ReplicaSet"), spread(1)) == ["immutable-field spec.targetRef"]


def test_a_target_filter_needs_kruise_1_8(judge):
    assert judge(spread(1, targetFilter={}), kruise="1.7") == ["unknown-field spec.targetFilter"]


@pytest.mark.parametrize(
    ("container", "problem"),
    [
        ({"name": "main", "resources": {"requests": {"cpu": "1"}}}, None),
        ({"name": "main", "resources": {"requests": {"cpu": "3"}}}, "more than the limit"),
        ({"name": "mian", "env": []}, "image is required"),
        ({"name": "main", "$patch": "delete"}, "containers is required"),
        ({"name": "main", "args": "a"}, "must be a list"),
        ({"image": "b"}, "has no name"),
    ],
)
def test_a_subsets_patch_is_merged_onto_its_target(repo, container, problem):
    pod = {"containers": [{"name": "main", "image": "a", "resources": {"limits": {"cpu": "2"}}}]}
    template = {"metadata": {"labels": {"a": "b"}}, "spec": pod}
    target = thing("apps/v1", "Deployment", {"selector": {"matchLabels": {"a": "b"}}, "template": template})
    repo.write(
        "all.yaml", [target, spread(subsets=[{"name": "a", "patch": {"spec": {"containers": [container]}}}])]
    )
    messages = [
        found["message"]
        for found in repo.report("validate", "all.yaml").findings
        if found["rule"] == "webhook-rule"
    ]
    assert [problem in message for message in messages] == ([True] if problem else [])


DIGEST = "@sha256:" + "0" * 64


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({}, None),
        ({"image": "mirror.example.com:5000/intel-iaa-plugin:0.37.0"}, None),
        ({"image": f"intel/intel-iaa-plugin{DIGEST}"}, None),
        *(
            ({"image": f"intel/intel-iaa-plugin{tag}"}, "image")
            for tag in ("", ":latest", ":0.36", ":0.35.0", ":0.36.0-rc1", f":0.36.0{DIGEST}")
        ),
        ({"image": "intel/intel-dsa-plugin:0.36.0"}, "image"),
        ({"initImage": "intel/intel-iaa-plugin:0.36.0"}, "initImage"),
        ({"provisioningConfig": "a"}, "provisioningConfig"),
    ],
)
def test_intels_webhook(judge, spec, field):
    assert judge(thing("deviceplugin.intel.com/v1", "IaaDevicePlugin", spec)) == (
        [f"webhook-rule spec.{field}"] if field else []
    )


def test_an_older_operator_takes_older_images(judge):
    plugin = thing("deviceplugin.intel.com/v1", "DsaDevicePlugin", {"image": "intel/intel-dsa-plugin:0.32.0"})
    assert judge(plugin, intel="0.32") == []
    assert judge(plugin, intel="0.32.1") == ["webhook-rule spec.image"]


def test_flux_can_ignore_a_field_from_2_9(judge):
    spec = (
        "{interval: 1m, prune: true, sourceRef: {kind: GitRepository, name: a}, ignore: [{paths: [/spec/a]}]}"
    )
    kustomization = thing("kustomize.toolkit.fluxcd.io/v1", "Kustomization", spec)
    assert judge(kustomization) == ["unknown-field spec.ignore"]
    assert judge(kustomization, flux="2.9") == []


def test_a_flavor_lists_as_many_resources_as_its_group_covers(judge):
    spec = groups(nominalQuota=1)
    spec["resourceGroups"][0]["coveredResources"].append("memory")
    assert judge(kueue("Cohort", spec)) == ["cel-rule spec.resourceGroups[0]"]


def test_an_update_cannot_keep_what_is_no_quantity(judge):
    queue = kueue("ClusterQueue", groups(nominalQuota="1 Gi"))
    assert judge(queue, queue) == [f"wrong-type {QUOTA}.nominalQuota"]


def test_only_azure_takes_a_service_account_for_git(judge):
    spec = "{interval: 1m, url: 'https://example.com/a', serviceAccountName: a}"
    assert judge(thing("source.toolkit.fluxcd.io/v1", "GitRepository", spec)) == ["cel-rule spec"]


def test_a_warning_about_a_quantity_hides_no_error(judge):
    queue = kueue("LocalQueue", "fairSharing: {weight: '1e1.5'}") | {"metadata": {"name": "A"}}
    assert judge(queue) == ["wrong-type spec.fairSharing.weight (warning)", "invalid-metadata metadata.name"]
