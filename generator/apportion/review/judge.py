"""The review of one cluster: both sides through the gate, then risks, effect and objects."""

import os
from collections.abc import Iterator, Sequence
from operator import attrgetter

from msgspec import structs

from apportion.cluster.syncers import tools_in_use
from apportion.cluster.view import Cluster
from apportion.gate.verdict import Verdict
from apportion.kube import kinds
from apportion.kube import rules as reading
from apportion.kube.findings import Finding, Location
from apportion.kube.manifest import of_kind
from apportion.kube.words import listing
from apportion.pipeline.examine import admit, examine, in_environment
from apportion.pipeline.files import CONTEXT
from apportion.pipeline.inputs import Inputs
from apportion.review import rules
from apportion.review.changes.comparison import Comparison
from apportion.review.changes.effect import effect_of
from apportion.review.changes.salvage import salvaged
from apportion.review.output.redact import without_credentials, without_excerpt
from apportion.review.result import Options, Review
from apportion.review.risks import find_risks
from apportion.review.risks.novelty import new_findings
from apportion.review.risks.unjudged import not_judged

_UNREADABLE = {rule.name for rule in (reading.SYNTAX, reading.UNREADABLE, reading.LIMIT)}


def unreadable(inputs: Inputs) -> list[Finding]:
    return [finding for finding in inputs.findings if finding.rule in _UNREADABLE]


def review(old: Inputs, new: Inputs, options: Options) -> Review:
    """Review one cluster. If its environment is removed, `new` has neither manifests nor a context."""
    name = new.name or old.name
    if faults := unreadable(new):  # what is in such a file would seem to be deleted
        return Review(name, in_environment(name, list(map(without_credentials, faults))))
    old, new = _in_order(old), _in_order(new)
    shared = {id(manifest) for manifest in new.manifests}
    previous = [manifest for manifest in old.manifests if id(manifest) not in shared]
    lenient = options.ignore_missing_schemas
    after = examine(new, previous, ignore_missing_schemas=lenient)
    known: Sequence[Verdict] = after.verdicts if _definitions(old) == _definitions(new) else ()
    # The old findings serve only to tell which are new.
    if after.findings:
        before = examine(old, known=known, ignore_missing_schemas=lenient)
    else:
        before = admit(old, known=known)
    comparison = Comparison(*salvaged(before.cluster, after.cluster))

    is_removed = old.name and old.context_origin and not new.context_origin and not new.manifests
    findings = [
        *_unreadable_base(old),
        *new_findings(comparison, _by_file(before.findings), _by_file(after.findings)),
    ]
    if is_removed:
        findings += _removed(old, comparison)
    else:
        risks = list(find_risks(comparison))
        # A risk that finds the same fault as a check knows its cause too, and so takes its place.
        explained = {(risk.object, risk.field, risk.shared_cause) for risk in risks if risk.shared_cause}
        findings = [one for one in findings if (one.object, one.field, one.shared_cause) not in explained]
        findings += risks
        # Nothing is known of such a field, not even that its line may be quoted.
        findings += map(without_excerpt, not_judged(comparison, findings))
    changes, effect, running = comparison.changes(), effect_of(comparison), None
    if options.live:
        from apportion.review.running import with_running_jobs

        findings, running = with_running_jobs(options.live, (old, before), (new, after), comparison, findings)
        effect.jobs = running.jobs if running else []
    replayed = None
    if options.trace and not is_removed:
        from apportion.review.replayed import replay_both

        replayed = replay_both(options.trace, (old, before), (new, after), findings)
    findings = list(map(without_credentials, findings))
    if options.allow_destructive:
        findings = list(map(_allowed, findings))
    findings = in_environment(name, findings)
    assumed = new.context_origin is None and not is_removed
    return Review(name, findings, changes, effect, assumed, running=running, replayed=replayed)


def _in_order(inputs: Inputs) -> Inputs:
    """The inputs sorted by identity, so that moving a file changes no finding's object or words."""
    return structs.replace(inputs, manifests=sorted(inputs.manifests, key=attrgetter("identity")))


def _by_file(findings: list[Finding]) -> list[Finding]:
    """Identify each `not-an-object` finding by its file's name, so that editing the file makes no new one."""
    return [
        structs.replace(finding, about=(os.path.basename(finding.location.file),))
        if finding.rule == reading.NOT_AN_OBJECT.name and finding.location
        else finding
        for finding in findings
    ]


def _definitions(inputs: Inputs) -> object:
    """All that the gate's verdict depends on, besides the object."""
    return inputs.context.versions, [
        crd.data for crd in (*inputs.crds, *of_kind(inputs.manifests, kinds.CRD))
    ]


def _unreadable_base(old: Inputs) -> Iterator[Finding]:
    for fault in unreadable(old):
        location = Location(fault.location.file) if fault.location else None
        message = f"the base's copy of this file cannot be read: {fault.message}"
        yield rules.UNREADABLE_BASE.at(location, message, "compare its objects with the cluster by hand")
    if old.context_origin or unreadable(old):
        return
    for fault in old.findings:
        if fault.severity == "error" and fault.location and os.path.basename(fault.location.file) == CONTEXT:
            message = f"the base's context cannot be used, so no change to it is judged: {fault.message}"
            hint = "compare its pools, policies, expectations and waivers by hand"
            yield rules.UNREADABLE_BASE.at(Location(fault.location.file), message, hint)
            return


def _removed(old: Inputs, comparison: Comparison) -> Iterator[Finding]:
    context = old.context_origin.locate(()) if old.context_origin else None
    folder = os.path.dirname(context.file) if context else ""
    message = "the environment is removed, and all that it made stays in the cluster, unmanaged"
    hint = _how_to_let_go(comparison.old)
    if in_use := [pool.name for pool in comparison.old.pools if pool.nodes != 0 and not pool.observed]:
        hint = f"retire {listing(in_use, most=5)} first (`state: draining`, then `nodes: 0`); {hint}"
    else:
        message = "the environment is removed; no pool has nodes, and its other objects stay in the cluster"
    yield rules.ENVIRONMENT_REMOVED.at(Location(folder), message, hint)
    yield from (found for found in find_risks(comparison) if found.rule == rules.OBJECT_STAYS.name)


def _how_to_let_go(cluster: Cluster) -> str:
    """What is left to do about the sync tool of an environment that is removed."""
    tools = tools_in_use(cluster)
    if any(tool.is_hub(found) for tool in tools for found in cluster.objects.typed(tool.syncer_kind)):
        return "the hub stops syncing it on merge; keep the hub's own objects while it serves other clusters"
    if tools:
        return "delete bootstrap/'s objects by hand, or their sync will keep failing"
    return "stop whatever applies its folder"


def _allowed(finding: Finding) -> Finding:
    """A destructive error as the warning that `--allow-destructive` makes of it."""
    if finding.rule in rules.DESTRUCTIVE and finding.severity == "error":
        return structs.replace(finding, severity="warning", message=f"{finding.message} (allowed)")
    return finding
