"""Every field of the five documents that define the scope can be set, by a key or by a patch."""

import json
import re

import pytest
import yaml

from apportion.kube.fields import dig

TERM = {
    "matchExpressions": [{"key": "a", "operator": "In", "values": ["b"]}],
    "matchFields": [{"key": "metadata.name", "operator": "In", "values": ["b"]}],
}
SELECTOR = {"matchLabels": {"a": "b"}, "matchExpressions": TERM["matchExpressions"]}
TOLERATIONS = [{"key": "a", "operator": "Equal", "value": "b", "effect": "NoExecute", "tolerationSeconds": 5}]
TAINTS = [{"key": "a", "value": "b", "effect": "NoSchedule", "timeAdded": "2027-01-01T00:00:00Z"}]
METADATA = {
    "name": "m",
    "namespace": "n",
    "labels": {"a": "b"},
    "annotations": {"a": "b"},
    "finalizers": ["a.b/c"],
}
CHECK = {
    "apiVersion": "kueue.x-k8s.io/v1beta1",
    "kind": "AdmissionCheck",
    "metadata": {"name": "check"},
    "spec": {"controllerName": "a.b/c"},
}


def coreweave(**fields):
    pool = {"instanceType": "turin-gp", "nodes": {"min": 1, "max": 2}, "spot": True, "labels": {"a": "b"}}
    return {"provider": "coreweave", "pools": {"p": pool | {"patch": {"NodePool": {"spec": fields}}}}}


def kaiwo(**queue):
    typed = {"apiVersion": "kueue.x-k8s.io/v1beta1", "metadata": METADATA}
    lists = {
        "topologies": [typed | {"kind": "Topology", "spec": {"levels": [{"nodeLabel": "a"}]}}],
        "workloadPriorityClasses": [
            typed | {"kind": "WorkloadPriorityClass", "value": 1, "description": "d"}
        ],
    }
    flavor = {"nodeTaints": TAINTS, "topologyName": "m"}
    return {
        "scheduler": "kaiwo",
        "versions": {"kueue": "0.12"},
        "include": ["extra/check.yaml"],
        "cohorts": {"c": {}},
        "pools": {
            "p": {
                "labels": {"a": "b"},
                "patch": {"ResourceFlavor": {"spec": flavor | {"tolerations": TOLERATIONS}}},
            }
        },
        "queues": {
            "q": {
                "namespaces": ["a"],
                "namespaceSelector": SELECTOR,
                "cohort": "c",
                "weight": 1,
                "queueingStrategy": "StrictFIFO",
                "stopPolicy": "None",
                "flavorFungibility": {"whenCanBorrow": "TryNextFlavor", "whenCanPreempt": "MayStopSearch"},
                "preemption": {
                    "withinClusterQueue": "Never",
                    "borrowWithinCohort": {"policy": "LowerPriority", "maxPriorityThreshold": 1},
                },
                "quota": {"p": {"nominal": {"cpu": 1}, "borrow": 0, "lend": 0}},
                **queue,
            }
        },
        "namespaces": {"a": {"labels": {"a": "b"}}},
        "patch": {"KaiwoQueueConfig": {"spec": lists}},
    }


SUBSET = {
    "name": "s",
    "maxReplicas": 1,
    "requiredNodeSelectorTerm": TERM,
    "preferredNodeSelectorTerms": [{"weight": 1, "preference": TERM}],
    "tolerations": TOLERATIONS,
    "patch": {"metadata": {"labels": {"a": "b"}}},
}
SPREAD = {
    "subsets": [SUBSET, {"name": "rest"}],
    "scheduleStrategy": {"adaptive": {"disableSimulationSchedule": True}},
    "targetFilter": {"selector": SELECTOR, "replicasPathList": ["spec.replicas"]},
}
SPECS = {
    "coreweave/compute.coreweave.com_nodepools.yaml": [
        coreweave(
            cloudInit={"data": "true", "type": "bash"},
            gpu={"version": "570"},
            image={"kargs": {"append": ["a"]}, "kernel": "k", "releaseTrain": "latest"},
            lifecycle={"disableUnhealthyNodeEviction": True, "scaleDownStrategy": "PreferIdle"},
            nodeAffinity={
                "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": TERM}],
                "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [TERM]},
            },
            nodeAnnotations={"a": "b"},
            nodeParameters={"a": "b"},
            nodeTaints=TAINTS,
        ),
        coreweave(gpu={"release": "stable"}, image={"name": "i", "kargs": {"overwrite": ["a"]}}),
    ],
    "kaiwo/kaiwo.silogen.ai_kaiwoqueueconfigs.yaml": [
        kaiwo(admissionChecks=["check"]),
        kaiwo(admissionChecks=[{"name": "check", "pools": ["p"]}]),
    ],
    "kruise/apps.kruise.io_workloadspreads.yaml": [
        {
            "spreads": {
                "s": {
                    "namespace": "default",
                    "target": "Deployment/d",
                    "adaptive": "5s",
                    "subsets": [{"name": "s"}],
                    "patch": {"WorkloadSpread": {"spec": SPREAD}},
                }
            }
        }
    ],
    "intel/deviceplugin.intel.com_iaadeviceplugins.yaml": [
        {
            "pools": {"p": {"labels": {"a": "b"}}},
            "devices": {
                "d": {
                    "plugin": "intel-iaa",
                    "mode": "operator",
                    "pools": ["p"],
                    "image": "example.com/mirror/intel-iaa-plugin:0.36.0",
                    "patch": {"IaaDevicePlugin": {"spec": {"logLevel": 2, "tolerations": TOLERATIONS}}},
                }
            },
        }
    ],
}


def fields_of_schema(schema, path=()):
    yield path
    for key, child in schema.get("properties", {}).items():
        yield from fields_of_schema(child, (*path, key))
    if "items" in schema:
        yield from fields_of_schema(schema["items"], path)


def fields_of(data, path=()):
    yield path
    for key, value in data.items() if isinstance(data, dict) else ():
        yield from fields_of(value, (*path, key))
    for item in data if isinstance(data, list) else ():
        yield from fields_of(item, path)


@pytest.mark.parametrize("file", SPECS)
def test_every_field_of_a_custom_resource(repo, shared, file):
    crd = yaml.safe_load((shared / "upstream" / file).read_text())["spec"]
    wanted = set(fields_of_schema(dig(crd, "versions", 0, "schema", "openAPIV3Schema", "properties", "spec")))
    repo.write("environments/extra/check.yaml", CHECK)
    for spec in SPECS[file]:
        result = repo.render("\n".join(f"{key}: {json.dumps(value)}" for key, value in spec.items()))
        assert result.code == 0, result
        [rendered] = (data for data in repo.objects().values() if data["kind"] == crd["names"]["kind"])
        wanted -= set(fields_of(rendered["spec"]))
    assert not wanted


def test_every_field_of_armadas_priority_class(repo, shared):
    [seed] = (shared / "seeds").glob("003_*")
    wanted = {name.lower() for name in re.findall(r"^\t([A-Z]\w+) ", seed.read_text(), re.MULTILINE)}
    result = repo.render("""
        scheduler: armada
        pools: {gpu: {taints: ["gpu:NoSchedule"]}, cpu: {}}
        priorities:
          a:
            value: 2
            armada:
              preemptible: true
              limit: {cpu: 50%}
              limitByPool: {default: {cpu: 25%}}
              away: [{priority: 1, pools: [{name: gpu, when: cpu < 4}]}]
          b: {value: 2, armada: {preemptible: true}}
        patch:
          ArmadaScheduler:
            scheduler:
              applicationConfig:
                scheduling: {priorityClasses: {b: {awayNodeTypes: [{priority: 1, wellKnownNodeTypeName: gpu}]}}}
    """)
    assert result.code == 0, result
    values = yaml.safe_load(repo.read("out/test/armada/scheduler-values.yaml"))
    classes = dig(values, "scheduler", "applicationConfig", "scheduling", "priorityClasses")
    assert len(wanted) > 10
    assert wanted <= {step.lower() for path in fields_of(classes) for step in path}
