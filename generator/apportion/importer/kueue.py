"""Kueue's objects as topologies, pools, priorities, cohorts, queues and namespaces."""

from apportion.gate.admission import Verdict
from apportion.importer.draft import Draft, bare, said, unless
from apportion.importer.quota import Quotas
from apportion.kube import kinds, quantity
from apportion.kube.fields import Json, dig
from apportion.kube.manifest import Manifest
from apportion.kube.taints import spell_taint, toleration_for
from apportion.render.kueue import named_namespaces
from apportion.render.namespaces import KAIWO_LABELS

_FUNGIBILITY = {"whenCanBorrow": "MayStopSearch", "whenCanPreempt": "TryNextFlavor"}


def describe_flavors(draft: Draft) -> None:
    """After the node pools: a flavor joins the one of its name."""
    for topology in draft.objects(kinds.TOPOLOGY):
        draft.claim(topology, "topologies", topology.name)
        levels = dig(topology.data, "spec", "levels") or ()
        draft.section("topologies")[topology.name] = [level["nodeLabel"] for level in levels]
    pools = draft.section("pools")
    for flavor in draft.objects(kinds.RESOURCE_FLAVOR):
        spec, is_new = _spec(flavor), flavor.name not in pools
        name = spec.get("topologyName")
        pool = draft.add("pools", flavor, topology=name if name in draft.section("topologies") else None)
        pool.pop("flavor", None)
        if is_new:
            pool |= said(
                labels=spec.get("nodeLabels"), taints=[*map(spell_taint, spec.get("nodeTaints") or ())]
            )
    for holder in (*draft.objects(kinds.CLUSTER_QUEUE), *draft.objects(kinds.COHORT)):
        named = [
            flavor["name"]
            for group in _spec(holder).get("resourceGroups") or ()
            for flavor in group["flavors"]
        ]
        for name in named:
            if pools.setdefault(name, {"flavor": False}).get("flavor") is False:
                pools[name]["flavor"] = "external"


def describe_tolerations(draft: Draft) -> None:
    """After the nodes, which may add taints. Under Kaiwo the keys are refused, so it takes a patch."""
    for flavor in draft.objects(kinds.RESOURCE_FLAVOR) if draft.spec.get("scheduler") != "kaiwo" else ():
        if tolerations := _spec(flavor).get("tolerations"):
            is_own = tolerations == [toleration_for(taint) for taint in draft.pools[flavor.name].taints]
            draft.add("pools", flavor, tolerate=is_own, tolerations=None if is_own else tolerations)


def describe_queues(draft: Draft) -> None:
    for priority in draft.objects(kinds.WORKLOAD_PRIORITY_CLASS):
        data = priority.data
        draft.add("priorities", priority, value=data.get("value", 0), description=data.get("description"))
    quotas = Quotas(draft)
    for cohort in draft.objects(kinds.COHORT):
        keys = {"parent": _spec(cohort).get("parentName"), "weight": _weight(cohort)}
        entry = draft.add("cohorts", cohort, **keys, quota=quotas.of(cohort))
        if not entry:  # without a patch, a cohort that says nothing gets no object
            entry["patch"] = {kinds.COHORT.name: {}}
    entrances: dict[str, list[Manifest]] = {}
    for local in draft.objects(kinds.LOCAL_QUEUE):
        entrances.setdefault(dig(local.data, "spec", "clusterQueue"), []).append(local)
    implied = KAIWO_LABELS if draft.spec.get("scheduler") == "kaiwo" else {}
    namespaces = {found.name: _labels(found) for found in draft.objects(kinds.NAMESPACE)}
    ownable = {name for name, labels in namespaces.items() if implied.items() <= labels.items()}
    for verdict in draft.sound.get(kinds.CLUSTER_QUEUE, ()):
        _queue(draft, verdict, entrances.get(verdict.stored.name, []), ownable, quotas)
    queues, cohorts = draft.section("queues").values(), draft.section("cohorts")
    for name in filter(
        None, [*(c.get("parent") for c in cohorts.values()), *(q.get("cohort") for q in queues)]
    ):
        cohorts.setdefault(name, {})
    owned = {name for queue in queues for name in queue.get("namespaces", ())}
    for namespace in draft.objects(kinds.NAMESPACE):
        is_owned = namespace.name in owned
        labels = {k: v for k, v in _labels(namespace).items() if not is_owned or k not in implied}
        if labels or not is_owned:
            draft.add("namespaces", namespace, labels=labels)
        draft.claim(namespace, "namespaces", namespace.name)


def _queue(
    draft: Draft, verdict: Verdict, locals_: list[Manifest], ownable: set[str], quotas: Quotas
) -> None:
    queue, spec = verdict.stored, _spec(verdict.stored)
    for local in locals_:
        draft.claim(local, "queues", queue.name)
    cohort, preemption = spec.get("cohortName"), spec.get("preemption") or {}
    fungibility = spec.get("flavorFungibility") or {}
    draft.add(
        "queues",
        queue,
        **_entrances(queue.name, locals_, ownable),
        namespaceSelector=_selector(spec.get("namespaceSelector"), locals_),
        cohort=cohort,
        weight=_weight(queue),
        queueingStrategy=unless("BestEffortFIFO", spec.get("queueingStrategy")),
        stopPolicy=_stop_policy(queue),
        preemption=said(
            withinClusterQueue=unless("Never", preemption.get("withinClusterQueue")),
            reclaimWithinCohort=unless(
                "Any" if cohort else "Never", preemption.get("reclaimWithinCohort", "Never")
            ),
            borrowWithinCohort=unless({"policy": "Never"}, preemption.get("borrowWithinCohort")),
        ),
        flavorFungibility={key: word for key, word in fungibility.items() if word != _FUNGIBILITY.get(key)},
        admissionChecks=_checks(verdict),
        quota=quotas.of(queue),
    )


def _entrances(queue: str, locals_: list[Manifest], ownable: set[str]) -> Json:
    """Namespaces of the input that have the same LocalQueues as the first go under `namespaces`."""
    names: dict[str, list[str]] = {}
    settings = [said(weight=_weight(local), stopPolicy=_stop_policy(local)) for local in locals_]
    for local, own in zip(locals_, settings, strict=True):
        if local.namespace in ownable and not own:
            names.setdefault(local.namespace, []).append(local.name)
    usual = next(iter(names.values()), [])
    regular = {namespace: {*usual} for namespace, found in names.items() if {*usual} <= {*found}}
    return {
        "namespaces": list(regular),
        "localQueue": unless(queue, usual[0]) if len(usual) == 1 else usual,
        "localQueues": [
            {"name": name, **own} if own else name
            for local, own in zip(locals_, settings, strict=True)
            if local.name not in regular.get(local.namespace, ())
            for name in [f"{local.namespace}/{local.name}"]
        ],
    }


def _selector(selector: Json | None, locals_: list[Manifest]) -> str | Json | None:
    if not selector:
        return "none" if selector is None else "all"
    return None if selector == named_namespaces(sorted({local.namespace for local in locals_})) else selector


def _checks(verdict: Verdict) -> list[str | Json]:
    """v1beta1 has two lists of checks. A bare name renders into the older one."""
    is_long = verdict.manifest.version != "v1beta2" and not dig(
        verdict.manifest.data, "spec", "admissionChecks"
    )
    checks = dig(verdict.stored.data, "spec", "admissionChecksStrategy", "admissionChecks") or []
    return [
        said(name=check["name"], pools=check.get("onFlavors"))
        if is_long or check.get("onFlavors")
        else check["name"]
        for check in checks
    ]


def _stop_policy(queue: Manifest) -> str | None:
    policy: str | None = unless("None", _spec(queue).get("stopPolicy"))
    return policy


def _weight(holder: Manifest) -> str | int | None:
    weight = dig(holder.data, "spec", "fairSharing", "weight")
    return None if weight is None or quantity.parse(weight) == quantity.UNIT else bare(weight)


def _spec(manifest: Manifest) -> Json:
    return manifest.data.get("spec") or {}


def _labels(manifest: Manifest) -> Json:
    return dig(manifest.data, "metadata", "labels") or {}
