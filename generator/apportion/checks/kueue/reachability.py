"""Whether any job can reach a ClusterQueue.

A job names a LocalQueue in a label. That LocalQueue must point to the ClusterQueue, and the ClusterQueue's
namespaceSelector must select the job's namespace. Follows pkg/scheduler/scheduler.go of Kueue 0.19.2.
"""

from collections.abc import Iterator
from itertools import chain

from apportion.checks import rules
from apportion.checks.wording import at
from apportion.cluster.activity import admits_from
from apportion.cluster.fit import spell_requirement
from apportion.cluster.jobs import PRIORITY_LABEL, QUEUE_LABEL
from apportion.cluster.queues import LocalQueue, Queue
from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube.fields import Json
from apportion.kube.findings import Finding
from apportion.kube.memo import per_object
from apportion.kube.selector_sets import requirements_of
from apportion.kube.selectors import LONGEST_LABEL_VALUE, NAMESPACE_NAME_LABEL, meets, selects
from apportion.kube.words import listing

_NO_NAMESPACE = {"key": NAMESPACE_NAME_LABEL, "operator": "DoesNotExist"}  # every namespace has this label
_SELECTOR = ("spec", "namespaceSelector")


def unreachable(cluster: Cluster) -> Iterator[Finding]:
    for queue in cluster.queues.values():
        local_queues = cluster.local_queues_to.get(queue.name, ())
        if queue.selector is None:
            yield _without_selector(cluster, queue)
        elif not local_queues:
            yield from _without_local_queues(cluster, queue, queue.selector)
        else:
            for local in local_queues:
                if admits_from(cluster, queue, local.namespace) is False:
                    yield from _namespace_not_selected(cluster, queue, local)


def _without_selector(cluster: Cluster, queue: Queue) -> Finding:
    """A missing selector selects nothing. That may be deliberate if no LocalQueue points to the queue."""
    message = f"{queue.title} has no namespaceSelector, so it admits jobs from no namespace"
    hint = "set namespaceSelector; `namespaceSelector: {}` selects all"
    is_unused = queue.name not in cluster.local_queues_to
    if is_unused and (cluster.is_rendered or _may_only_lend(cluster, queue)):
        return rules.UNREACHABLE_QUEUE.on(queue.manifest, _SELECTOR, message, hint, severity="warning")
    return rules.UNREACHABLE_QUEUE.on(queue.manifest, _SELECTOR, message, hint)


def _without_local_queues(cluster: Cluster, queue: Queue, selector: Json) -> Iterator[Finding]:
    if queue.stopped or _may_only_lend(cluster, queue):
        return
    if cluster.is_rendered and selector == {}:  # the spec opens it to all, and users make the LocalQueues
        return
    if _knows_all_local_queues(cluster) or _NO_NAMESPACE in requirements_of(selector):
        message = f"no LocalQueue leads to {queue.title}"
        hint = "add a LocalQueue in each namespace that should use it"
        path = ("metadata", "name")
        yield rules.UNREACHABLE_QUEUE.on(queue.manifest, path, message, hint, severity="warning")
        return
    knows_namespaces = cluster.namespaces and not cluster.is_rendered  # a spec may select others' namespaces
    if selector and knows_namespaces and not _selects_a_namespace(cluster, selector):
        message = f"{queue.title} selects none of the namespaces among the inputs"
        hint = "label a namespace to match, or change namespaceSelector"
        yield rules.UNREACHABLE_QUEUE.on(queue.manifest, _SELECTOR, message, hint, severity="warning")


def _knows_all_local_queues(cluster: Cluster) -> bool:
    """Not if they are kept elsewhere, the scheduler makes more, or one fails its schema."""
    if not cluster.local_queues or cluster.scheduler.makes_local_queues:
        return False
    return len(cluster.local_queues) == len(cluster.objects.verdicts(kinds.LOCAL_QUEUE))


def _may_only_lend(cluster: Cluster, queue: Queue) -> bool:
    """Whether a queue may exist only to hold spare quota for the rest of its cohort tree."""
    cohort = cluster.cohorts.get(queue.parent or "")
    if cohort is None:
        return False
    return bool(cohort.parent) or len(cluster.quota.members[cohort.name]) > 1


def _selects_a_namespace(cluster: Cluster, selector: Json) -> bool:
    """Only the namespaces that meet the narrowest `In` are tried, as there may be thousands."""
    by_label = _namespaces_by_label(cluster)
    options = [
        [by_label.get((requirement["key"], value), []) for value in requirement.get("values") or ()]
        for requirement in requirements_of(selector)
        if requirement["operator"] == "In"
    ]
    if not options:
        return any(selects(selector, labels) for labels in cluster.namespaces.values())
    narrowest = min(options, key=lambda lists: sum(map(len, lists)))
    return any(selects(selector, cluster.namespaces[name]) for name in chain(*narrowest))


@per_object
def _namespaces_by_label(cluster: Cluster) -> dict[tuple[str, str], list[str]]:
    by_label: dict[tuple[str, str], list[str]] = {}
    for name, labels in cluster.namespaces.items():
        for label in labels.items():
            by_label.setdefault(label, []).append(name)
    return by_label


def _namespace_not_selected(cluster: Cluster, queue: Queue, local: LocalQueue) -> Iterator[Finding]:
    verdict = cluster.objects.find(kinds.LOCAL_QUEUE, local.name, local.namespace)
    if not verdict or not verdict.manifest.namespace:  # it gets its namespace when it is applied
        return
    labels = cluster.labels_of(local.namespace)
    unmet = [found for found in requirements_of(queue.selector or {}) if not meets(labels, found)]
    yield rules.UNREACHABLE_QUEUE.on(
        queue.manifest,
        _SELECTOR,
        f"{queue.title} does not select namespace {local.namespace}, so its jobs wait for ever",
        "label the namespace to match, or change the selector",
        notes=[
            f"the namespace does not meet {listing(map(spell_requirement, unmet))}",
            f"LocalQueue {local.name} leads here{at(local.manifest.origin.locate(('spec',)))}",
        ],
        about=(local.namespace,),
    )


def overlong_names(cluster: Cluster) -> Iterator[Finding]:
    """A job names its LocalQueue and its priority class in labels, whose values are shorter than names."""
    for kind, label in ((kinds.LOCAL_QUEUE, QUEUE_LABEL), (kinds.WORKLOAD_PRIORITY_CLASS, PRIORITY_LABEL)):
        # LocalQueues of one name in several namespaces have one cause, so only the first is reported.
        first_by_name = {manifest.name: manifest for manifest in reversed(cluster.objects.typed(kind))}
        for name, manifest in first_by_name.items():
            if len(name) <= LONGEST_LABEL_VALUE:
                continue
            message = (
                f"no job can name this {kind.name}: its name has {len(name)} characters, "
                f"and the label {label} holds {LONGEST_LABEL_VALUE}"
            )
            hint = f"give it a name of at most {LONGEST_LABEL_VALUE} characters"
            if kind == kinds.LOCAL_QUEUE and cluster.is_rendered and not cluster.scheduler.makes_local_queues:
                hint = "set the queue's localQueue to a shorter name, such as `localQueue: jobs`"
            yield rules.NAME_TOO_LONG.on(manifest, ("metadata", "name"), message, hint)
