"""The rules that each kind has in code, beyond its schema and its metadata."""

from functools import cache
from importlib import import_module
from typing import NamedTuple

from apportion.gate.faults import Check
from apportion.gate.metadata import RBAC
from apportion.gate.rules import KUBERNETES, WEBHOOK
from apportion.kube import kinds
from apportion.kube.findings import Rule

# Functions go by name, so that a run imports only those of the kinds that it meets.
TABLE: dict[tuple[str, str], tuple[Rule, str]] = {
    kinds.CLUSTER_QUEUE: (WEBHOOK, "kueue.cluster_queue"),
    kinds.COHORT: (WEBHOOK, "kueue.cohort"),
    kinds.RESOURCE_FLAVOR: (WEBHOOK, "kueue.resource_flavor"),
    kinds.WORKLOAD_SPREAD: (WEBHOOK, "kruise.workload_spread"),
    kinds.IAA_DEVICE_PLUGIN: (WEBHOOK, "intel.device_plugin"),
    kinds.DSA_DEVICE_PLUGIN: (WEBHOOK, "intel.device_plugin"),
    kinds.NAMESPACE: (KUBERNETES, "builtin.core.namespace"),
    kinds.CONFIG_MAP: (KUBERNETES, "builtin.core.config_map"),
    kinds.SECRET: (KUBERNETES, "builtin.core.secret"),
    kinds.PRIORITY_CLASS: (KUBERNETES, "builtin.core.priority_class"),
    (RBAC, "RoleBinding"): (KUBERNETES, "builtin.core.role_binding"),
    (RBAC, "ClusterRoleBinding"): (KUBERNETES, "builtin.core.role_binding"),
    kinds.RESOURCE_QUOTA: (KUBERNETES, "builtin.quotas.resource_quota"),
    kinds.LIMIT_RANGE: (KUBERNETES, "builtin.quotas.limit_range"),
    ("", "Pod"): (KUBERNETES, "builtin.pods.pod"),
    kinds.DAEMON_SET: (KUBERNETES, "builtin.workloads.daemon_set"),
    kinds.DEPLOYMENT: (KUBERNETES, "builtin.workloads.deployment"),
    ("apps", "ReplicaSet"): (KUBERNETES, "builtin.workloads.replica_set"),
    ("apps", "StatefulSet"): (KUBERNETES, "builtin.workloads.stateful_set"),
    kinds.JOB: (KUBERNETES, "builtin.jobs.job"),
    ("batch", "CronJob"): (KUBERNETES, "builtin.jobs.cron_job"),
    kinds.CRD: (KUBERNETES, "builtin.crd.custom_resource_definition"),
}


class Entry(NamedTuple):
    rule: Rule
    check: Check


@cache
def rules_for(kind: tuple[str, str]) -> Entry | None:
    if kind not in TABLE:
        return None
    rule, name = TABLE[kind]
    module, _, function = name.rpartition(".")
    return Entry(rule, getattr(import_module(f"{__package__}.{module}"), function))
