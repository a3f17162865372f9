"""An organisation's own `policies`: CEL expressions that every object of a kind must satisfy.

For example, `object.spec.queueingStrategy == 'StrictFIFO'` for the kind ClusterQueue.
"""

import re
from collections.abc import Iterator

from msgspec import structs

from apportion.checks import rules
from apportion.checks.wording import at, misspelling_of
from apportion.cluster.context import Policy
from apportion.cluster.view import Cluster
from apportion.gate.kueue import revert
from apportion.gate.rules import MISSING_SCHEMA
from apportion.gate.verdict import Verdict
from apportion.kube import kinds
from apportion.kube.fields import FieldPath, Json
from apportion.kube.findings import Finding

_FIELD = re.compile(r"\bobject((?:\.\??\w+\b(?!\())+)")


def breaches(cluster: Cluster) -> Iterator[Finding]:
    for name, policy in cluster.context.policies.items():
        yield from _check_policy(cluster, name, policy)


def _check_policy(cluster: Cluster, name: str, policy: Policy) -> Iterator[Finding]:
    """Evaluate one policy on each object of its kind. An evaluation that fails never counts as a pass."""
    from apportion.gate import cel  # slow to import, and most clusters have no policy

    try:
        program = cel.compile(policy.rule, ("object",))
    except cel.Unevaluable as error:
        message = f"policy {name} does not compile: {error}"
        yield rules.INVALID_POLICY.at(
            cluster.locate("policies", name, "rule"),
            message,
            "write CEL over `object`, such as `has(object.spec.cohortName)`",
            about=(name,),
        )
        return
    verdicts = [
        verdict
        for (group, kind), of_kind in cluster.objects.by_kind.items()
        if policy.kind in (kind, f"{kind}.{group}")
        for verdict in of_kind.values()
    ]
    if not verdicts and (meant := _intended_kind(cluster, policy.kind)):
        message = f"policy {name} applies to no object, as none is a {policy.kind}"
        where = cluster.locate("policies", name, "kind")
        yield rules.INVALID_POLICY.at(
            where, message, f"did you mean {meant}?", severity="warning", about=(name, policy.kind)
        )
    for verdict in filter(_is_readable, verdicts):
        subject = verdict.stored
        try:
            holds = program.evaluate({"object": _as_served(verdict)})
            failure = None if isinstance(holds, bool) else "it gives neither true nor false"
        except cel.CelError as error:
            holds, failure = False, str(error)
        if failure:
            message = f"policy {name} cannot judge {subject.ref}: {failure}"
            hint = "guard fields that may be absent with has(), and give true or false"
            finding = rules.INVALID_POLICY.on(subject, (), message, hint, about=(name,))
            yield structs.replace(finding, location=cluster.locate("policies", name, "rule"))
        elif not holds:
            yield rules.POLICY.on(
                subject,
                _first_field(policy.rule),
                f"{policy.message or f'{subject.ref} does not meet {policy.rule}'} (policy {name})",
                "change the object, or waive the policy for it",
                notes=[f"the policy is {policy.rule}{at(cluster.locate('policies', name, 'rule'))}"],
                severity=policy.severity,
                about=(name,),
            )


def _is_readable(verdict: Verdict) -> bool:
    """An object that fails its schema has been reported. One that has no schema is judged as written."""
    return verdict.typed or all(finding.rule == MISSING_SCHEMA.name for finding in verdict.findings)


def _as_served(verdict: Verdict) -> Json:
    """An object as the API server would return it: with defaults, at the version in which it is written."""
    written, stored = verdict.manifest, verdict.stored
    return stored.data if stored.version == written.version else revert(stored.data, written.version)


def _first_field(rule: str) -> FieldPath:
    """The first field of `object` that a CEL expression reads, for the finding to point at."""
    match = _FIELD.search(rule)
    return tuple(re.findall(r"\w+", match[1])) if match else ()


def _intended_kind(cluster: Cluster, kind: str) -> str | None:
    """The kind of which a policy's kind is a misspelling or plural. A kind that is only absent is fine."""
    known = {found.name for found in vars(kinds).values() if isinstance(found, kinds.Kind)}
    known |= {name for _, name in cluster.objects.by_kind}
    if kind in known:
        return None
    singular = (name for name in sorted(known) if kind.lower() in (f"{name.lower()}s", f"{name.lower()}es"))
    return misspelling_of(kind, known) or next(singular, None)
