"""WorkloadSpreads that Kruise accepts and that do not spread as they read."""

from collections.abc import Iterator

from apportion.checks import rules
from apportion.checks.references import missing, unchecked
from apportion.checks.wording import at
from apportion.cluster.fit import Pod
from apportion.cluster.jobs import QUEUE_LABEL
from apportion.cluster.pools import Pool, Terms
from apportion.cluster.requests import LimitRanges, pod_requests
from apportion.cluster.spreads import Spread, Subset, scaled
from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube.fields import FieldPath, dig
from apportion.kube.findings import Finding
from apportion.kube.quantity import is_gpu, show
from apportion.kube.selectors import meets, selects
from apportion.kube.versions import release
from apportion.kube.words import listing, plural

_TARGET = ("spec", "targetRef", "name")


def targets(cluster: Cluster) -> Iterator[Finding]:
    """A workload is usually kept apart from its spread, unless others of its kind are here."""
    first: dict[object, Spread] = {}
    for spread in cluster.spreads:
        (kind, name), manifest = spread.target, spread.manifest
        other = first.setdefault((spread.namespace, spread.target), spread)
        if other is not spread:
            message = f"spread {other.name} points at {kind.name} {name} already, so Kruise refuses this one"
            note = f"the other{at(other.manifest.origin.locate(_TARGET))}"
            yield rules.SPREAD_CONFLICT.on(
                manifest, _TARGET, message, "put all subsets in one spread", notes=[note]
            )
        elif spread.workload or cluster.context.scheduler:
            continue
        elif cluster.objects.typed(kind):
            yield from missing(
                cluster, manifest, _TARGET, kind, name, "nothing is spread", spread.namespace, "warning"
            )
        else:
            yield from unchecked(cluster, manifest, _TARGET, kind, name)


def nodes(cluster: Cluster) -> Iterator[Finding]:
    for spread in cluster.spreads:
        requests = pod_requests(spread.pod, LimitRanges(), cluster.objects)
        counts = spread.split(spread.replicas) if spread.replicas is not None else None
        for index, subset in enumerate(spread.subsets):
            if subset.room(1) == 0:
                continue
            path: FieldPath = ("spec", "subsets", index)
            pod = Pod({} if subset.patches_resources else requests, subset.terms, subset.tolerations)
            pools = [pool for pool in cluster.pools if pool.is_meant_by(subset.terms)]
            yield from _without_nodes(
                cluster, spread, subset, (*path, "requiredNodeSelectorTerm"), pod, pools
            )
            yield from _on_promised_pool(
                cluster, spread, subset, path, pod, pools, counts[index] if counts else None
            )


def _without_nodes(
    cluster: Cluster, spread: Spread, subset: Subset, path: FieldPath, pod: Pod, pools: list[Pool]
) -> Iterator[Finding]:
    rule, manifest, who = rules.SUBSET_WITHOUT_NODES, spread.manifest, f"subset {subset.name}"
    effect = (
        "its pods wait before they move on"
        if spread.adaptive and subset is not spread.subsets[-1]
        else "its pods stay Pending"
    )
    if key := _contradiction(subset.terms):
        message = f"no node can meet both {who} and the pods' own selector on {key}, so {effect}"
        yield rule.on(manifest, path, message, f"remove {key} from the pod template", severity="error")
    elif cluster.pools and all(pool.matches(subset.terms) is False for pool in cluster.pools):
        example = pod.misfit(cluster.pools[0])
        hint = "correct its selector, or add the nodes to the inputs"
        yield rule.on(
            manifest,
            path,
            f"{who} selects no node, so {effect}",
            hint,
            notes=[f"{cluster.pools[0].title}: {example}"],
        )
    elif reason := pod.why_nowhere(pools):
        # Without the workload, its pods may carry tolerations that we cannot see.
        certain = spread.workload and not any(pool.nodes == 0 for pool in pools)
        hint = "add the toleration to the subset, or select other nodes"
        yield rule.on(
            manifest,
            path[:-1],
            f"{who} fits no node, so {effect}. {reason}",
            hint,
            severity="error" if certain else None,
        )


def _contradiction(terms: Terms) -> str | None:
    """A label on which no node could meet any of the terms."""
    keys = [
        next(
            (
                need["key"]
                for need in term
                if need["operator"] == "In"
                and not any(
                    all(meets({need["key"]: value}, other) for other in term if other["key"] == need["key"])
                    for value in need.get("values") or ()
                )
            ),
            None,
        )
        for term in terms
    ]
    return keys[0] if all(keys) else None


def _on_promised_pool(
    cluster: Cluster,
    spread: Spread,
    subset: Subset,
    path: FieldPath,
    pod: Pod,
    pools: list[Pool],
    count: int | None,
) -> Iterator[Finding]:
    """Pods that go through a queue are counted there, and pods known to want no GPU take none."""
    asked = {resource: amount for resource, amount in pod.requests.items() if amount and is_gpu(resource)}
    queued = spread.workload and dig(spread.workload.data, "metadata", "labels", QUEUE_LABEL)
    if not pools or count == 0 or queued or (spread.pod and pod.requests and not asked):
        return
    together = cluster.supply_of(pools)
    for resource in asked or filter(is_gpu, together.promised):
        offered, promised = together.offered(resource), together.promised.get(resource, 0)
        if offered and promised:
            left, needed = max(offered - promised, 0), asked.get(resource, 0) * (count or 0)
            if not left or needed > left:
                where = listing((pool.title for pool in pools), most=3)
                share = f"all but {show(resource, left)} of the" if left else "all"
                need = f" needs {show(resource, needed)} {resource} and" if needed else ""
                message = f"subset {subset.name}{need} runs on {where}, where {share} {show(resource, offered)} {resource} are promised to queues"
                hint = "keep some for the spread with the pool's setAside, or lower the queues' quota"
                yield rules.SUBSET_ON_PROMISED_POOL.on(spread.manifest, path, message, hint)
                return


def counts(cluster: Cluster) -> Iterator[Finding]:
    for spread in cluster.spreads:
        yield from _unreached(spread)
        yield from _leaks(spread)


def _unreached(spread: Spread) -> Iterator[Finding]:
    """A last subset without a cap is there for growth. An adaptive spread reaches any subset when others are full."""
    if spread.adaptive:
        return
    most = spread.autoscaled_to or spread.replicas
    split = spread.split(most) if most else None
    for index, subset in enumerate(spread.subsets):
        path: FieldPath = ("spec", "subsets", index)
        if subset.cap is None and (later := spread.subsets[index + 1 :]):
            message = f"subset {subset.name} has no cap, so it takes every pod and {listing(s.name for s in later)} none"
            yield rules.SUBSET_UNREACHED.on(
                spread.manifest, path, message, "cap it, put it last, or make the spread adaptive"
            )
            return
        if split and most and not split[index] and isinstance(subset.cap, str) and subset.room(most):
            message = f"subset {subset.name} gets none of {plural(most, 'pod')}: the split is {', '.join(map(str, split))}"
            hint = "each percentage is rounded up in turn; use counts, or lower the earlier ones"
            yield rules.SUBSET_UNREACHED.on(spread.manifest, (*path, "maxReplicas"), message, hint)


def _leaks(spread: Spread) -> Iterator[Finding]:
    if not spread.subsets or any(subset.room(1) is None for subset in spread.subsets):
        return
    path = ("spec", "subsets", len(spread.subsets) - 1, "maxReplicas")
    most = max(spread.autoscaled_to or 0, spread.replicas or 0)
    room = sum(subset.room(most) or 0 for subset in spread.subsets)
    surge = _surge(spread, most)
    if most > room or (most and most + surge > room and isinstance(spread.subsets[0].cap, int)):
        reach = f"reach {most + surge} in a rollout" if most <= room else f"have {most}"
        message = f"the caps hold {plural(room, 'pod')}, and the workload can {reach}; the rest run anywhere"
        notes = (
            ["Kruise counts each revision apart unless --ws-enabled-versioned-status is off"]
            if most <= room
            else []
        )
        yield rules.SPREAD_LEAKS.on(
            spread.manifest, path, message, "leave the last subset without a cap", notes=notes
        )


def _surge(spread: Spread, replicas: int) -> int:
    """How many pods a Deployment adds before it removes any."""
    if not spread.workload or spread.workload.type != kinds.DEPLOYMENT:
        return 0
    strategy = dig(spread.workload.data, "spec", "strategy")
    written = dig(strategy, "rollingUpdate", "maxSurge")
    return (
        0
        if dig(strategy, "type") == "Recreate"
        else scaled("25%" if written is None else written, replicas) or 0
    )


def settings(cluster: Cluster) -> Iterator[Finding]:
    setting = rules.SPREAD_SETTING.on
    for spread in cluster.spreads:
        manifest, spec = spread.manifest, spread.manifest.data.get("spec") or {}
        for index, subset in enumerate(spread.subsets):
            if isinstance(subset.cap, str) and subset.cap.isdecimal():
                message = f"Kruise's webhook reads the quoted {subset.cap} as a percentage, and its controller then fails"
                hint = f"write {subset.cap} without quotes, or {subset.cap}%"
                yield setting(
                    manifest, ("spec", "subsets", index, "maxReplicas"), message, hint, severity="error"
                )
        if dig(spec, "scheduleStrategy", "type") == "Adaptive" and not spread.adaptive:
            message = "without rescheduleCriticalSeconds, Adaptive behaves as Fixed"
            yield setting(
                manifest,
                ("spec", "scheduleStrategy", "type"),
                message,
                "set adaptive.rescheduleCriticalSeconds",
            )
        if (target_filter := spec.get("targetFilter")) is not None:
            path = ("spec", "targetFilter")
            labels = (
                dig(spread.workload.data, "spec", "template", "metadata", "labels")
                if spread.workload
                else None
            )
            if release(cluster.context.versions.kruise) < (1, 8):
                yield setting(
                    manifest,
                    path,
                    "Kruise's chart drops targetFilter before 1.8",
                    "remove it, or upgrade Kruise",
                    severity="error",
                )
            elif target_filter.get("selector") is None:
                hint = "add one; `selector: {}` matches all"
                yield setting(
                    manifest, path, "a targetFilter without a selector matches no pod", hint, severity="error"
                )
            elif spread.pod and not selects(target_filter["selector"], labels or {}):
                yield setting(
                    manifest,
                    (*path, "selector"),
                    "the filter does not match the workload's pod template",
                    "correct the selector",
                )


def patches(cluster: Cluster) -> Iterator[Finding]:
    """Kruise checks a patch only if the workload is there first. Otherwise pods fail to be created."""
    for spread in cluster.spreads:
        if spread.workload:
            from apportion.gate.kruise import patch_findings

            yield from patch_findings(spread.manifest, spread.workload, cluster.context.versions)
