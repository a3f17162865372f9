"""Kueue's objects as a spec's topologies, pools, priorities, cohorts, queues and namespaces."""

from apportion.gate.verdict import Verdict
from apportion.importer.draft import Draft
from apportion.importer.entries import unless_default, unquoted, without_empty, written_taints
from apportion.importer.quota import Quotas, covered_by_flavor
from apportion.kube import kinds, quantity
from apportion.kube.fields import Json, dig
from apportion.kube.manifest import Manifest
from apportion.kube.taints import toleration_for
from apportion.render.kueue.objects import named_namespaces

_DEFAULT_FUNGIBILITY = {"whenCanBorrow": "MayStopSearch", "whenCanPreempt": "TryNextFlavor"}


def describe_flavors(draft: Draft) -> None:
    """Add the topologies, and a pool for each flavor. A flavor joins the provider's pool of its name."""
    topologies, pools = draft.section("topologies"), draft.section("pools")
    for topology in draft.objects(kinds.TOPOLOGY):
        draft.claim(topology, "topologies", topology.name)
        topologies[topology.name] = [level["nodeLabel"] for level in _spec(topology).get("levels") or ()]

    for flavor in draft.objects(kinds.RESOURCE_FLAVOR):
        spec, is_new_pool = _spec(flavor), flavor.name not in pools
        pool = draft.add("pools", flavor)
        pool.pop("flavor", None)
        if spec.get("topologyName") in topologies:
            pool["topology"] = spec["topologyName"]
        if is_new_pool:
            taints = written_taints(spec.get("nodeTaints"))
            pool |= without_empty(labels=spec.get("nodeLabels"), taints=taints)

    for name in covered_by_flavor(draft):  # quota may name a flavor that the input lacks
        pool = pools.setdefault(name, {"flavor": False})
        if pool.get("flavor") is False:
            pool["flavor"] = "external"


def describe_tolerations(draft: Draft) -> None:
    """Give each pool its flavor's tolerations. The pools must be final, since nodes may add taints."""
    if not draft.pools_take_tolerations:
        return  # they are left to a patch
    for flavor in draft.objects(kinds.RESOURCE_FLAVOR):
        tolerations = _spec(flavor).get("tolerations")
        if not tolerations:
            continue
        if tolerations == [toleration_for(taint) for taint in draft.pools[flavor.name].taints]:
            draft.add("pools", flavor, tolerate=True)
        else:
            draft.add("pools", flavor, tolerations=tolerations)


def describe_queues(draft: Draft) -> None:
    """Add the priorities, cohorts, queues and namespaces."""
    for priority in draft.objects(kinds.WORKLOAD_PRIORITY_CLASS):
        data = priority.data
        draft.add("priorities", priority, value=data.get("value", 0), description=data.get("description"))
    quotas = Quotas(draft)
    for cohort in draft.objects(kinds.COHORT):
        _describe_cohort(draft, cohort, quotas)

    local_queues: dict[str, list[Manifest]] = {}  # by ClusterQueue
    for local in draft.objects(kinds.LOCAL_QUEUE):
        local_queues.setdefault(_spec(local).get("clusterQueue", ""), []).append(local)
    renderable = _renderable_namespaces(draft)
    for verdict in draft.adoptable.get(kinds.CLUSTER_QUEUE, ()):
        _describe_queue(draft, verdict, local_queues.get(verdict.stored.name, []), renderable, quotas)
    _declare_named_cohorts(draft)
    _describe_namespaces(draft)


def _describe_cohort(draft: Draft, cohort: Manifest, quotas: Quotas) -> None:
    parent = _spec(cohort).get("parentName")
    entry = draft.add("cohorts", cohort, parent=parent, weight=_weight(cohort), quota=quotas.of(cohort))
    if not entry:  # an empty entry renders no Cohort object, unless it has a patch
        entry["patch"] = {kinds.COHORT.name: {}}


def _declare_named_cohorts(draft: Draft) -> None:
    """In Kueue a cohort exists by being named, but a spec must declare it."""
    cohorts = draft.section("cohorts")
    named = [cohort.get("parent") for cohort in cohorts.values()]
    named += [queue.get("cohort") for queue in draft.section("queues").values()]
    for name in filter(None, named):
        cohorts.setdefault(name, {})


def _renderable_namespaces(draft: Draft) -> set[str]:
    """The namespaces that a queue's `namespaces` may list: they exist, and rendering would add no label."""
    added = draft.queue_namespace_labels.items()
    return {found.name for found in draft.objects(kinds.NAMESPACE) if added <= _labels(found).items()}


def _describe_namespaces(draft: Draft) -> None:
    """A namespace needs an entry of its own if no queue lists it, or if it has labels to state."""
    listed = {name for queue in draft.section("queues").values() for name in queue.get("namespaces", ())}
    for namespace in draft.objects(kinds.NAMESPACE):
        draft.claim(namespace, "namespaces", namespace.name)
        labels = _labels(namespace)
        if namespace.name in listed:
            labels = {key: value for key, value in labels.items() if key not in draft.queue_namespace_labels}
        if labels or namespace.name not in listed:
            draft.add("namespaces", namespace, labels=labels)


def _describe_queue(
    draft: Draft, verdict: Verdict, local_queues: list[Manifest], renderable: set[str], quotas: Quotas
) -> None:
    queue, spec = verdict.stored, _spec(verdict.stored)
    for local in local_queues:
        draft.claim(local, "queues", queue.name)
    fungibility = spec.get("flavorFungibility") or {}
    draft.add(
        "queues",
        queue,
        **_local_queue_keys(queue.name, local_queues, renderable),
        namespaceSelector=_namespace_selector(spec.get("namespaceSelector"), local_queues),
        cohort=spec.get("cohortName"),
        weight=_weight(queue),
        queueingStrategy=unless_default("BestEffortFIFO", spec.get("queueingStrategy")),
        stopPolicy=_stop_policy(queue),
        preemption=_preemption(spec),
        flavorFungibility={
            key: policy for key, policy in fungibility.items() if policy != _DEFAULT_FUNGIBILITY.get(key)
        },
        admissionChecks=_admission_checks(verdict),
        quota=quotas.of(queue),
    )


def _preemption(spec: Json) -> Json:
    """Unlike Kueue, a spec reclaims by default in a queue that has a cohort."""
    preemption = spec.get("preemption") or {}
    default_reclaim = "Any" if spec.get("cohortName") else "Never"
    return without_empty(
        withinClusterQueue=unless_default("Never", preemption.get("withinClusterQueue")),
        reclaimWithinCohort=unless_default(default_reclaim, preemption.get("reclaimWithinCohort", "Never")),
        borrowWithinCohort=unless_default({"policy": "Never"}, preemption.get("borrowWithinCohort")),
    )


def _local_queue_keys(queue: str, local_queues: list[Manifest], renderable: set[str]) -> Json:
    """A queue's LocalQueues as `namespaces`, `localQueue` and `localQueues`.

    The first namespace sets the usual names of LocalQueues. Each namespace that has all of those names goes
    under `namespaces`, and every other LocalQueue is listed singly.
    """
    plain_names: dict[str, list[str]] = {}  # by namespace: the LocalQueues with no settings of their own
    for local in local_queues:
        if local.namespace in renderable and not _local_settings(local):
            plain_names.setdefault(local.namespace, []).append(local.name)
    usual_names = next(iter(plain_names.values()), [])
    usual = set(usual_names)
    regular = {namespace: usual for namespace, names in plain_names.items() if usual.issubset(names)}
    singles = [local for local in local_queues if local.name not in regular.get(local.namespace, ())]
    return {
        "namespaces": list(regular),
        "localQueue": unless_default(queue, usual_names[0]) if len(usual_names) == 1 else usual_names,
        "localQueues": [_single_local_queue(local) for local in singles],
    }


def _single_local_queue(local: Manifest) -> str | Json:
    name = f"{local.namespace}/{local.name}"
    if settings := _local_settings(local):
        return {"name": name, **settings}
    return name


def _local_settings(local: Manifest) -> Json:
    return without_empty(weight=_weight(local), stopPolicy=_stop_policy(local))


def _namespace_selector(selector: Json | None, local_queues: list[Manifest]) -> str | Json | None:
    """None for the selector that rendering derives, which names the namespaces of the LocalQueues."""
    if selector is None:
        return "none"
    if not selector:
        return "all"
    if selector == named_namespaces(sorted({local.namespace for local in local_queues})):
        return None
    return selector


def _admission_checks(verdict: Verdict) -> list[str | Json]:
    """v1beta1 has two lists of checks. A bare name renders into the older, and a map into the strategy."""
    written = verdict.manifest
    needs_maps = written.version != "v1beta2" and not _spec(written).get("admissionChecks")
    entries: list[str | Json] = []
    for check in dig(verdict.stored.data, "spec", "admissionChecksStrategy", "admissionChecks") or ():
        if needs_maps or check.get("onFlavors"):
            entries.append(without_empty(name=check["name"], pools=check.get("onFlavors")))
        else:
            entries.append(check["name"])
    return entries


def _stop_policy(queue: Manifest) -> str | None:
    policy: str | None = unless_default("None", _spec(queue).get("stopPolicy"))
    return policy


def _weight(manifest: Manifest) -> str | int | None:
    """The fair sharing weight of a queue or cohort, or None for the default of 1."""
    weight = dig(manifest.data, "spec", "fairSharing", "weight")
    if weight is None or quantity.parse(weight) == quantity.UNIT:
        return None
    written: str | int = unquoted(weight)
    return written


def _spec(manifest: Manifest) -> Json:
    return manifest.data.get("spec") or {}


def _labels(manifest: Manifest) -> Json:
    return dig(manifest.data, "metadata", "labels") or {}
