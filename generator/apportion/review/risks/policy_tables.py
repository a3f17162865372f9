"""What the rendered admission policies enforce, so that a diff compares their rows and not their CEL.

A new team, or rows that move to another policy, are then no risk. A change to anything but the rows is not
judged here, and counts as weakening.
"""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from msgspec import Struct

from apportion.cluster.admission_policies import BINDING, POLICY, named_namespaces
from apportion.cluster.view import Cluster
from apportion.kube.fields import dig
from apportion.kube.findings import Finding
from apportion.kube.manifest import Identity, Manifest, read_manifests
from apportion.kube.selectors import NAMESPACE_NAME_LABEL
from apportion.kube.source import Source
from apportion.kube.words import listing
from apportion.render import built_in
from apportion.render.kueue.admission import PRIORITIES, REQUIRE_QUEUE, Table, shared_name, template_variables
from apportion.review import rules
from apportion.review.changes.comparison import Comparison
from apportion.review.changes.normal import normal_form
from apportion.review.risks.wording import ASK_OWNER

_ROW = re.compile(r'^ *"([\w./-]+)": "([\w., -]*)",\n', re.MULTILINE)

# Older trees have a pair for each queue. Its one validation tells which is which.
_NAMES = r'(\[(?:"[\w./-]+"(?:, "[\w./-]+")*)?\])'
_PER_QUEUE_PRIORITIES = re.compile(
    re.escape("!variables.ours || variables.unchanged || variables.priorities[0] == '' || ")
    + re.escape("variables.priorities[0] in ")
    + _NAMES
)
_PER_QUEUE_LOCAL_QUEUES = re.compile(
    re.escape("request.namespace + '/' + (variables.queues[0] == '' ? 'default' : variables.queues[0]) in ")
    + _NAMES
)
_PER_QUEUE_REQUIRE_QUEUE = (
    "variables.queues[0] != '' || (size(variables.queues) == 2 && variables.queues[1] == '')"
)


class Pair(Struct):
    """A policy with its binding, and the rows that they enforce."""

    policy: Manifest
    binding: Manifest
    purpose: str  # PRIORITIES or REQUIRE_QUEUE
    table: Table
    logic: str  # all that the two say besides their names and rows
    is_per_queue: bool = False  # in the form of older trees, which judged less


class PolicyChange:
    """The rendered pairs that a change touches, before and after."""

    def __init__(self, comparison: Comparison) -> None:
        self._old, self._new = old, new = comparison.old, comparison.new
        self._before: list[Pair] = []
        self._after: list[Pair] = []
        touched = [*comparison.created, *comparison.deleted, *(edit.new for edit in comparison.updated)]
        created = []
        for name in sorted({manifest.name for manifest in touched if manifest.type in (POLICY, BINDING)}):
            before, after = _rendered(old, name) or _per_queue(old, name), _rendered(new, name)
            if before and after and before.logic == after.logic:
                self._before.append(before)
                self._after.append(after)
            elif before and _is_absent(new, name):
                self._before.append(before)
            elif after and _is_absent(old, name):
                created.append(after)
        known = {pair.logic for pair in self._before}
        self._after += [pair for pair in created if pair.logic in known | {_built_in_logic(pair.purpose)}]

    @property
    def judged(self) -> set[Identity]:
        """The policies and bindings whose creation, change or deletion is answered for here."""
        pairs = (*self._before, *self._after)
        return {manifest.identity for pair in pairs for manifest in (pair.policy, pair.binding)}

    def weakenings(self) -> Iterator[Finding]:
        """A finding for each policy that loses rows, or whose rows allow more."""
        enforced = _rows(self._after)
        for pair in self._before:
            losses = (
                _loss(pair.purpose, key, priorities, enforced.get((pair.logic, key)))
                for key, priorities in pair.table.items()
            )
            if lost := list(filter(None, losses)):
                policy = self._new.objects.get(POLICY, pair.policy.name) or pair.policy
                yield rules.GUARD_WEAKENED.on(policy, ("spec",), listing(lost), ASK_OWNER)

    def restrictions(self) -> Iterator[Finding]:
        """A finding for each policy that denies more where jobs may already be submitted."""
        enforced = _rows(self._before)
        in_use = {*self._old.namespaces, *(namespace for namespace, _ in self._old.local_queues)}
        in_use.update("/".join(key) for key in self._old.local_queues)
        for pair in self._after:
            restrictions = (
                _restriction(pair.purpose, key, enforced.get((pair.logic, key)), priorities)
                for key, priorities in pair.table.items()
                if key in in_use
            )
            if denied := list(filter(None, restrictions)):
                hint = (
                    "relabel those jobs first; what runs goes on, but a pod that replaces one is denied too"
                )
                yield rules.QUEUE_HELD.on(pair.policy, ("spec",), listing(denied), hint)
        if self._after and any(pair.is_per_queue for pair in self._before):
            message = (
                "the admission policies now also judge Workloads, and the pods of Deployments and operators"
            )
            hint = "check that those name a queue and an allowed priority, or their new pods are denied"
            yield rules.QUEUE_HELD.on(self._after[0].policy, ("spec",), message, hint)


def _is_absent(cluster: Cluster, name: str) -> bool:
    return not cluster.exists(POLICY, name) and not cluster.exists(BINDING, name)


def _rows(pairs: list[Pair]) -> dict[tuple[str, str], list[str]]:
    """The rows of all pairs, by logic and key: a row may move between pairs of the same logic."""
    return {(pair.logic, key): priorities for pair in pairs for key, priorities in pair.table.items()}


def _restriction(purpose: str, key: str, before: list[str] | None, after: list[str]) -> str | None:
    """What one row newly denies."""
    if before is None and purpose == REQUIRE_QUEUE:
        return f"jobs in namespace {key} now have to name a queue"
    if before is None:
        return f"jobs of LocalQueue {key} may now use only these priorities: {', '.join(after) or 'none'}"
    if lost := [priority for priority in before if priority not in after]:
        return f"jobs of LocalQueue {key} may no longer use priority {listing(lost)}"
    return None


def _loss(purpose: str, key: str, before: list[str], after: list[str] | None) -> str | None:
    """What one row newly allows."""
    if after is None and purpose == REQUIRE_QUEUE:
        return f"jobs in namespace {key} no longer have to name a queue"
    if after is None:
        return f"jobs of LocalQueue {key} may now use any priority"
    if gained := [priority for priority in after if priority not in before]:
        return f"jobs of LocalQueue {key} may now use priority {listing(gained)}"
    return None


def _rendered(cluster: Cluster, name: str) -> Pair | None:
    """The pair of this name, if all queues share it or the built-in templates made it."""
    policy, binding = cluster.objects.get(POLICY, name), cluster.objects.get(BINDING, name)
    if not policy or not binding or not (namespaces := _bound_namespaces(policy, binding)):
        return None
    logic = _logic(policy, binding)
    for purpose in (PRIORITIES, REQUIRE_QUEUE):
        if name.startswith(shared_name(purpose)) or logic == _built_in_logic(purpose):
            return Pair(policy, binding, purpose, _table(purpose, policy, namespaces), logic)
    return None


def _table(purpose: str, policy: Manifest, namespaces: Table) -> Table:
    if purpose == REQUIRE_QUEUE:
        return namespaces
    rows = _ROW.findall(_variable(policy, "allowed"))
    bound = ((key, priorities) for key, priorities in rows if key.partition("/")[0] in namespaces)
    return {key: priorities.split(", ") if priorities else [] for key, priorities in bound}


def _per_queue(cluster: Cluster, name: str) -> Pair | None:
    """The pair of this name, if it has the form that older trees have for each queue."""
    policy, binding = cluster.objects.get(POLICY, name), cluster.objects.get(BINDING, name)
    if not policy or not binding or not (namespaces := _bound_namespaces(policy, binding)):
        return None
    validations = dig(policy.data, "spec", "validations") or []
    if len(validations) != 1:
        return None
    if validations[0]["expression"] == _PER_QUEUE_REQUIRE_QUEUE:
        return Pair(
            policy, binding, REQUIRE_QUEUE, namespaces, _built_in_logic(REQUIRE_QUEUE), is_per_queue=True
        )
    priorities = _PER_QUEUE_PRIORITIES.fullmatch(validations[0]["expression"])
    local_queues = _PER_QUEUE_LOCAL_QUEUES.fullmatch(_variable(policy, "ours"))
    if not priorities or not local_queues:
        return None
    table = dict.fromkeys(json.loads(local_queues[1]), json.loads(priorities[1]))
    return Pair(policy, binding, PRIORITIES, table, _built_in_logic(PRIORITIES), is_per_queue=True)


def _bound_namespaces(policy: Manifest, binding: Manifest) -> Table:
    """The namespaces that a binding names for this policy."""
    if dig(binding.data, "spec", "policyName") != policy.name:
        return {}
    return {namespace: [] for namespace in named_namespaces(binding) or ()}


def _variable(policy: Manifest, name: str) -> str:
    """The expression of a policy's variable; empty if it has none of that name."""
    variables = dig(policy.data, "spec", "variables") or ()
    return next((variable["expression"] for variable in variables if variable["name"] == name), "")


@cache
def _built_in_logic(purpose: str) -> str:
    variables = template_variables(purpose, "any", {"any": []})
    paths = (f"admission/{template}.yaml.j2" for template in (purpose, "binding"))
    sources = (Source(path, built_in.render(path, variables)) for path in paths)
    policy, binding = (read_manifests(source, [])[0] for source in sources)
    return _logic(policy, binding)


def _logic(policy: Manifest, binding: Manifest) -> str:
    """The specs of a pair as comparable text, without its name, its rows and what a server defaults."""
    namespaces = set(named_namespaces(binding) or ())

    def is_namespace_list(item: Any) -> bool:
        is_by_name = (dig(item, "key"), dig(item, "operator")) == (NAMESPACE_NAME_LABEL, "In")
        return is_by_name and set(item.get("values") or ()) == namespaces

    def stripped(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: stripped(item) for key, item in value.items()}
        if isinstance(value, list):
            return [stripped(item) for item in value if not is_namespace_list(item)]
        if isinstance(value, str):
            return _ROW.sub("", value)
        return value

    specs = [normal_form(policy).get("spec"), normal_form(binding)["spec"] | {"policyName": None}]
    return json.dumps(stripped(specs), sort_keys=True)
