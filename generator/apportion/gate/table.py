"""The rules that each kind has in code, beyond its schema and its metadata."""

from functools import cache
from importlib import import_module
from typing import NamedTuple

from apportion.gate.faults import Check
from apportion.gate.rules import KUBERNETES, WEBHOOK
from apportion.kube import kinds
from apportion.kube.findings import Rule

# Functions go by name, so that a run imports only those of the kinds that it meets.
TABLE: dict[tuple[str, str], tuple[Rule, str]] = {
    kinds.CLUSTER_QUEUE: (WEBHOOK, "kueue.cluster_queue"),
    kinds.COHORT: (WEBHOOK, "kueue.cohort"),
    kinds.RESOURCE_FLAVOR: (WEBHOOK, "kueue.resource_flavor"),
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
