"""Sorting the input of an import into the objects to reproduce, the nodes, and what is left out."""

import re
from collections import Counter

from msgspec import Struct, json, structs

from apportion.cluster.devices import advertised
from apportion.cluster.pools import Pool
from apportion.cluster.view import Cluster
from apportion.gate.admission import Gate
from apportion.gate.verdict import Verdict
from apportion.importer import delivery, rules
from apportion.importer.adopters import adopter_for, adopters, systems_in
from apportion.importer.versions import admit_at_likely_versions
from apportion.kube import kinds
from apportion.kube.fields import Json, dig, merge_patch
from apportion.kube.findings import Finding, Location, Refusal
from apportion.kube.manifest import FileOrigin, Manifest, of_kind
from apportion.kube.rules import NOT_AN_OBJECT, REPEATED_KEY
from apportion.kube.words import listing, plural
from apportion.live.dump import READ
from apportion.pipeline.examine import admit, examine
from apportion.pipeline.inputs import Inputs
from apportion.pipeline.rules import NO_INPUT, NOT_BUILT
from apportion.review.changes.live import declared


class Original(Struct):
    """What is being imported."""

    cluster: Cluster  # the objects that the spec must render again
    nodes: list[Pool]  # each Node object, as a pool of one
    findings: list[Finding]
    errors_with_nodes: list[Finding]  # what the checks find in the objects when they can see the nodes


def take_in(inputs: Inputs, namespace: str, literal: bool) -> Original:
    """Sort the input. With `literal`, text that looks like a variable is taken as it stands."""
    findings = inputs.findings
    _refuse_unreadable(findings)
    _refuse_snapshots(inputs.manifests)
    deployed = _deployed_objects(inputs.manifests, findings)
    if not literal:
        _refuse_placeholders(deployed, findings)
    objects = _distinct_declarations(deployed, inputs, namespace)
    nodes = list({node.name: node for node in of_kind(inputs.manifests, kinds.NODE)}.values())
    if not objects and not nodes:
        hint = "name manifests, or the output of `kubectl get -o yaml`"
        raise Refusal(*findings, NO_INPUT.at(Location("."), "there is nothing to import", hint))

    cluster = admit_at_likely_versions(structs.replace(inputs, manifests=objects), nodes)
    if not nodes:
        return Original(cluster, [], findings, [])
    judged_nodes = admit(Inputs(manifests=[_trimmed_node(node) for node in nodes]))
    for node in judged_nodes.cluster.pools:
        node.allocatable = advertised(node, cluster.plugins)
    errors = _errors_with_nodes(inputs, cluster, judged_nodes.verdicts)
    return Original(cluster, judged_nodes.cluster.pools, findings + judged_nodes.findings, errors)


def _refuse_unreadable(findings: list[Finding]) -> None:
    """A spec without the objects of an unreadable file would have the sync tool prune them."""
    tolerated = (NOT_AN_OBJECT.name, REPEATED_KEY.name)
    if any(finding.severity == "error" and finding.rule not in tolerated for finding in findings):
        raise Refusal(*findings)
    if templates := [finding for finding in findings if finding.rule == NOT_BUILT.name]:
        raise Refusal(*(structs.replace(finding, severity="error") for finding in templates))


def _refuse_snapshots(manifests: list[Manifest]) -> None:
    """A snapshot is a List with its own annotation, and its objects lack their private fields."""
    origins = (manifest.origin for manifest in manifests)
    lists = {at.source.name: at.source for at in origins if isinstance(at, FileOrigin) and at.prefix}
    for name, source in lists.items():
        if re.search(rf'(?<!\\)"{READ}":|^ +{READ}:', source.text, re.MULTILINE):
            message = "this is a snapshot, which leaves out parts of its objects"
            hint = "import the output of `kubectl get -o yaml` instead, and keep snapshots in another folder"
            raise Refusal(rules.SNAPSHOT_AS_INPUT.at(Location(name, 1), message, hint))


def _refuse_placeholders(manifests: list[Manifest], findings: list[Finding]) -> None:
    if unfilled := [finding for manifest in manifests for finding in delivery.placeholders(manifest)]:
        raise Refusal(*findings, *unfilled)


def _deployed_objects(manifests: list[Manifest], findings: list[Finding]) -> list[Manifest]:
    """The objects that belong in Git: no Node, Secret or passing hook, and nothing that a controller made."""
    has_kueue_operator = any(adopter.makes_kueue_objects for adopter in adopters(systems_in(manifests)))
    kept, controlled = [], []
    for manifest in manifests:
        if manifest.type == kinds.NODE:
            continue
        if manifest.type == kinds.SECRET:
            message = "a Secret is never written into the repository"
            hint = "keep it in a secret store, and out of the application that will be pruned"
            findings.append(rules.LEFT_OUT.on(manifest, (), message, hint, severity="warning"))
        elif _is_made_by_a_controller(manifest, has_kueue_operator):
            controlled.append(manifest)
        elif deployed := delivery.as_deployed(manifest, findings):
            kept.append(deployed)
    if controlled:
        counts = Counter(manifest.kind for manifest in controlled)
        kinds_left_out = listing(plural(count, kind) for kind, count in counts.items())
        message = f"left out what controllers made, and will make again: {kinds_left_out}"
        hint = "import the objects that their `ownerReferences` name too, or keep those deployed elsewhere"
        findings.append(rules.LEFT_OUT.at(controlled[0].origin.locate(()), message, hint))
    return kept


def _is_made_by_a_controller(manifest: Manifest, has_kueue_operator: bool) -> bool:
    """Queues that are imported without the operator's object that made them are being taken over."""
    if manifest.group == kinds.KUEUE and manifest.kind != "Workload" and not has_kueue_operator:
        return False
    owners = dig(manifest.data, "metadata", "ownerReferences")
    return isinstance(owners, list) and any(dig(owner, "controller") for owner in owners)


def _distinct_declarations(manifests: list[Manifest], inputs: Inputs, namespace: str) -> list[Manifest]:
    """Each object as it would be written in Git. An object that is given twice counts once."""
    gate = Gate(inputs.context.versions, [*inputs.crds, *of_kind(inputs.manifests, kinds.CRD)])
    distinct: dict[bytes, Manifest] = {}
    for manifest in manifests:
        data = adopter_for(manifest).policy_of(manifest, inputs.findings)
        if data is None:
            data = _declared_in_scope(manifest, gate, namespace)
        distinct[json.encode(data, order="sorted")] = Manifest.of(data, manifest.origin)
    return list(distinct.values())


def _declared_in_scope(manifest: Manifest, gate: Gate, default_namespace: str) -> Json:
    """An object without the server's fields, and with a namespace exactly if its kind has one."""
    data = declared(manifest)
    _, _, effective_namespace, _ = gate.identity(manifest)
    if effective_namespace == manifest.namespace or not isinstance(data.get("metadata"), dict):
        return data
    namespace = default_namespace if effective_namespace else None
    scoped: Json = merge_patch(data, {"metadata": {"namespace": namespace}})
    return scoped


def _errors_with_nodes(inputs: Inputs, cluster: Cluster, nodes: list[Verdict]) -> list[Finding]:
    """Run the checks on the objects and the nodes together."""
    known = [*cluster.verdicts, *nodes]
    manifests = [verdict.manifest for verdict in known]
    whole = structs.replace(inputs, manifests=manifests, context=cluster.context, findings=[])
    findings = examine(whole, known=known, ignore_missing_schemas=True).findings
    return [finding for finding in findings if finding.severity == "error"]


def _trimmed_node(node: Manifest) -> Manifest:
    """A Node with only the fields that a pool needs. Most of a Node is its images and its history."""
    size = "allocatable" if dig(node.data, "status", "allocatable") else "capacity"
    wanted = {"metadata": ("name", "labels"), "spec": ("taints", "unschedulable"), "status": (size,)}
    parts = {
        part: {key: value for key in keys if (value := dig(node.data, part, key)) is not None}
        for part, keys in wanted.items()
    }
    return Manifest.of({"apiVersion": "v1", "kind": node.kind} | parts, node.origin)
