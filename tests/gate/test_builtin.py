"""Kubernetes' own rules. tests/e2e/test_verdicts.py holds many more cases to a real server."""

import pytest
import yaml

from apportion.kube.fields import merge_patch

APIS = {"DaemonSet": "apps/v1", "Deployment": "apps/v1", "StatefulSet": "apps/v1", "Job": "batch/v1"}
APIS |= {"CronJob": "batch/v1", "PriorityClass": "scheduling.k8s.io/v1"}
POD = "spec.template.spec"


def thing(kind, fields):
    fields = yaml.safe_load(fields) if isinstance(fields, str) else fields
    return merge_patch({"apiVersion": APIS.get(kind, "v1"), "kind": kind, "metadata": {"name": "a"}}, fields)


def workload(kind="DaemonSet", spec="{}", pod="{}", container="{}"):
    containers = [{"name": "a", "image": "a"} | yaml.safe_load(container)]
    template = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": containers} | yaml.safe_load(pod)}
    selector = {} if kind == "Job" else {"selector": {"matchLabels": {"a": "b"}}}
    return thing(kind, {"spec": selector | {"template": template} | yaml.safe_load(spec)})


def job(spec="{}"):
    return workload("Job", spec, "restartPolicy: Never")


def stateful_set(size, **more):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    claim = {"metadata": {"name": "a"}, "spec": spec, **more}
    return workload("StatefulSet", yaml.dump({"volumeClaimTemplates": [claim]}))


def cron_job(schedule, **more):
    return thing("CronJob", {"spec": {"schedule": schedule, "jobTemplate": {"spec": job()["spec"]}, **more}})


def broken(field):
    return [f"kubernetes-rule {field}"] if field else []


@pytest.mark.parametrize(
    ("container", "field"),
    [
        ("image: ''", "image"),
        ("imagePullPolicy: always", "imagePullPolicy"),
        ("ports: [{containerPort: 80, name: prometheus-metrics}]", "ports[0].name"),
        ("ports: [{containerPort: 1, hostPort: 80}, {containerPort: 2, hostPort: 80}]", "ports[1].hostPort"),
        ("ports: [{containerPort: 1, hostPort: 80}, {containerPort: 2, hostPort: 80, protocol: UDP}]", None),
        ("env: [{name: a=b}]", "env[0].name"),
        ("env: [{name: A, value: b, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]", "env[0].value"),
        (
            "env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.labels}}}]",
            "env[0].valueFrom.fieldRef.fieldPath",
        ),
        (
            "env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1k}}}]",
            "env[0].valueFrom.resourceFieldRef.divisor",
        ),
        (
            "env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: '+1'}}}]",
            "env[0].valueFrom.resourceFieldRef.divisor",
        ),
        ("envFrom: [{}]", "envFrom[0]"),
        ("volumeMounts: [{name: a, mountPath: /a}]", "volumeMounts[0].name"),
        ("resources: {requests: {cpu: 2}, limits: {cpu: 1}}", "resources.requests.cpu"),
        ("resources: {requests: {cpu: 900u}, limits: {cpu: 100u}}", None),
        ("resources: {requests: {nvidia.com/gpu: 1}}", "resources.requests[nvidia.com/gpu]"),
        ("resources: {limits: {nvidia.com/gpu: 0.5}}", "resources.limits[nvidia.com/gpu]"),
        ("resources: {limits: {gpu: 1}}", "resources.limits.gpu"),
        ("resources: {limits: {cpu: 1, hugepages-2Mi: 3Mi}}", "resources.limits.hugepages-2Mi"),
        ("resources: {claims: [{name: a}]}", "resources.claims[0].name"),
        ("livenessProbe: {}", "livenessProbe"),
        ("livenessProbe: {tcpSocket: {port: '80'}}", "livenessProbe.tcpSocket.port"),
        ("startupProbe: {exec: {command: [a]}, successThreshold: 2}", "startupProbe.successThreshold"),
        ("lifecycle: {preStop: {sleep: {seconds: 31}}}", "lifecycle.preStop.sleep.seconds"),
        (
            "securityContext: {privileged: true, allowPrivilegeEscalation: false}",
            "securityContext.allowPrivilegeEscalation",
        ),
        (
            "securityContext: {seccompProfile: {type: Localhost}}",
            "securityContext.seccompProfile.localhostProfile",
        ),
        (
            "securityContext: {windowsOptions: {gmsaCredentialSpecName: /a}}",
            "securityContext.windowsOptions.gmsaCredentialSpecName",
        ),
    ],
)
def test_a_container(judge, container, field):
    assert judge(workload(container=container)) == broken(field and f"{POD}.containers[0].{field}")


REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
CLAIM = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}"


@pytest.mark.parametrize(
    ("pod", "field"),
    [
        ("restartPolicy: Never", "restartPolicy"),
        ("initContainers: [{name: a, image: a}]", "initContainers[0].name"),
        ("initContainers: [{name: b, image: a, lifecycle: {}}]", "initContainers[0].lifecycle"),
        ("volumes: [{name: a, emptyDir: {}, hostPath: {path: /a}}]", "volumes[0].hostPath"),
        ("volumes: [{name: a, configMap: {name: a, defaultMode: 644}}]", "volumes[0].configMap.defaultMode"),
        (
            "volumes: [{name: a, secret: {secretName: a, items: [{key: a, path: ../a}]}}]",
            "volumes[0].secret.items[0].path",
        ),
        ("volumes: [{name: a, emptyDir: {}, image: {pullPolicy: a}}]", None),
        ("volumes: [{name: a, fc: {wwids: []}}]", "volumes[0].fc"),
        ("volumes: [{name: a}, {name: a, image: {}}]", None),
        ("volumes: [{name: a, iscsi: {iqn: a, lun: 0, targetPortal: a}}]", "volumes[0].iscsi.iqn"),
        (
            "securityContext: {windowsOptions: {runAsUserName: a/b}}",
            "securityContext.windowsOptions.runAsUserName",
        ),
        ("volumes: [{name: a, flocker: {}}]", "volumes[0].flocker"),
        ("volumes: [{name: a, azureDisk: {diskName: a, diskURI: a}}]", "volumes[0].azureDisk.diskURI"),
        ("volumes: [{name: a, quobyte: {registry: a, volume: a}}]", "volumes[0].quobyte.registry"),
        (
            "volumes: [{name: a, projected: {sources: [{secret: {name: a}, clusterTrustBundle: {path: a}}]}}]",
            None,
        ),
        ("tolerations: [{key: a, operator: Exists, value: b}]", "tolerations[0].value"),
        (
            f"affinity: {{nodeAffinity: {{{REQUIRED}: {{nodeSelectorTerms: []}}}}}}",
            f"affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms",
        ),
        (
            f"affinity: {{podAffinity: {{{REQUIRED}: [{{topologyKey: ''}}]}}}}",
            f"affinity.podAffinity.{REQUIRED}[0].topologyKey",
        ),
        (
            "topologySpreadConstraints: [{maxSkew: 0, topologyKey: a, whenUnsatisfiable: DoNotSchedule}]",
            "topologySpreadConstraints[0].maxSkew",
        ),
        ("dnsPolicy: None", "dnsConfig.nameservers"),
        ("hostAliases: [{ip: a}]", "hostAliases[0].ip"),
        (
            "{hostNetwork: true, securityContext: {sysctls: [{name: net.a}]}}",
            "securityContext.sysctls[0].name",
        ),
        ("{hostPID: true, hostUsers: false}", "hostPID"),
        ("resources: {limits: {nvidia.com/gpu: 1}}", "resources.limits[nvidia.com/gpu]"),
    ],
)
def test_a_pod_template(judge, pod, field):
    assert judge(workload(pod=pod)) == broken(field and f"{POD}.{field}")


@pytest.mark.parametrize(
    ("container", "refuses", "accepts"),
    [
        ("env: [{name: 1 a}]", "1.31", "1.32"),
        ("restartPolicy: Never", "1.33", "1.34"),
        ("restartPolicy: a", "1.35", "1.34"),
    ],
)
def test_the_release_of_kubernetes_decides(judge, container, refuses, accepts):
    assert judge(workload(container=container), kubernetes=refuses) != []
    assert judge(workload(container=container), kubernetes=accepts) == []


@pytest.mark.parametrize(
    ("manifest", "field"),
    [
        (workload(spec="selector: {}"), "spec.selector"),
        (workload(spec="selector: {matchLabels: {a: c}}"), "spec.template.metadata.labels"),
        (
            workload(spec="updateStrategy: {rollingUpdate: {maxSurge: 1}}"),
            "spec.updateStrategy.rollingUpdate.maxSurge",
        ),
        (
            workload("Deployment", "strategy: {type: Recreate, rollingUpdate: {}}"),
            "spec.strategy.rollingUpdate",
        ),
        (
            workload(
                "StatefulSet",
                f"volumeClaimTemplates: [{{metadata: {{name: a}}, spec: {{{CLAIM}}}}}]",
                container="volumeMounts: [{name: a, mountPath: /a}]",
            ),
            None,
        ),
        (
            workload("StatefulSet", f"volumeClaimTemplates: [{{spec: {{{CLAIM}}}}}]"),
            "spec.volumeClaimTemplates[0].metadata.name",
        ),
        (
            workload(
                "StatefulSet",
                f"volumeClaimTemplates: [{{metadata: {{name: a}}, spec: {{{CLAIM}, dataSourceRef: {{kind: A, name: a}}}}}}]",
            ),
            "spec.volumeClaimTemplates[0].spec.dataSourceRef.kind",
        ),
        (workload("StatefulSet", pod="hostname: '*'"), None),
        (workload("Job"), f"{POD}.restartPolicy"),
        (job("{completionMode: Indexed, parallelism: 2}"), "spec.completions"),
        (job("podFailurePolicy: {rules: [{action: Ignore}]}"), "spec.podFailurePolicy.rules[0]"),
        (cron_job("*/5 1-3 * jan mon-fri", timeZone="America/Port-au-Prince"), None),
        (cron_job("5-1 * * * *"), "spec.schedule"),
        (
            thing("Namespace", "metadata: {labels: {pod-security.kubernetes.io/warn: Baseline}}"),
            "metadata.labels[pod-security.kubernetes.io/warn]",
        ),
        (thing("Namespace", "spec: {finalizers: [orphan, foregroundDeletion]}"), None),
        (thing("ConfigMap", "data: {a b: c}"), "data[a b]"),
        (thing("ConfigMap", "{data: {a: b}, binaryData: {a: YQ==}}"), "binaryData.a"),
        (thing("ConfigMap", {"data": {"a": "a" * 2**20, "b": "b"}}), "data"),
        (thing("PriorityClass", "{}"), None),
        (thing("PriorityClass", "value: 1000000001"), "value"),
        (thing("PriorityClass", "metadata: {name: system-a}"), "metadata.name"),
        (thing("ResourceQuota", "spec: {hard: {requests.gpu: 1}}"), "spec.hard[requests.gpu]"),
        (thing("ResourceQuota", "spec: {hard: {cpu: 1}, scopes: [BestEffort]}"), "spec.scopes[0]"),
        (thing("LimitRange", "{metadata: {name: null}, spec: {}}"), None),
        (
            thing("LimitRange", "spec: {limits: [{type: Container, min: {cpu: 2}, max: {cpu: 1}}]}"),
            "spec.limits[0].min.cpu",
        ),
    ],
)
def test_an_object(judge, manifest, field):
    assert judge(manifest) == broken(field)


@pytest.mark.parametrize(
    ("old", "change", "field"),
    [
        (workload(), "{metadata: {generateName: '*'}, spec: {selector: {matchExpressions: []}}}", None),
        (workload(), "spec: {selector: {matchExpressions: [{key: a, operator: Exists}]}}", "spec.selector"),
        (job(), "spec: {template: {spec: {nodeSelector: {a: b}}}}", "spec.template"),
        (job("suspend: true"), "spec: {template: {spec: {nodeSelector: {a: b}}}}", None),
        (merge_patch(job(), {"metadata": {"uid": "a"}}), "spec: {template: {metadata: null}}", None),
        (stateful_set("1Gi"), yaml.dump(stateful_set("1024Mi", kind="PersistentVolumeClaim")), None),
        (
            stateful_set("1Gi"),
            yaml.dump(stateful_set("1Gi")).replace("requests:", "limits: {a: 1}\n        requests:"),
            "spec.volumeClaimTemplates",
        ),
        (stateful_set("1Gi"), yaml.dump(stateful_set("2Gi")), "spec.volumeClaimTemplates"),
        (thing("ConfigMap", "data: {a: b}"), "data: {a: c}", None),
        (thing("ConfigMap", "{immutable: true, data: {a: b}}"), "data: {a: c}", "data"),
        (thing("Secret", "{immutable: true, data: {a: YQ==}}"), "{data: null, stringData: {a: a}}", None),
        (thing("PriorityClass", "value: 1"), "value: 2", "value"),
        (
            thing("PriorityClass", "value: 1"),
            "{preemptionPolicy: PreemptLowerPriority, metadata: {generateName: -a}}",
            None,
        ),
        (thing("ResourceQuota", "spec: {scopes: [Terminating]}"), "spec: {scopes: null}", "spec.scopes"),
    ],
)
def test_an_update(judge, old, change, field):
    assert judge(merge_patch(old, yaml.safe_load(change)), old) == (
        [f"immutable-field {field}"] if field else []
    )


@pytest.mark.parametrize(
    "fields",
    [
        "data: {a: hunter2!}",
        "data: hunter2",
        "stringData: {a: [hunter2]}",
        "stringData: {a b: hunter2}",
        "{type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: hunter2}}",
        "hunter: hunter2",
    ],
)
def test_a_secrets_values_are_never_shown(repo, fields):
    repo.write("secret.yaml", yaml.dump(thing("Secret", fields)))
    result = repo.run("validate", "secret.yaml", "--only", "server")
    assert result.code == 1
    assert "hunter2" not in result.out
