"""Kueue's labels and annotations where it does not read them, and variables that are set too late.

Follows pkg/controller/jobframework/interface.go and tas.go of Kueue 0.19.2.
"""

import re
from collections.abc import Iterator

from apportion.checks import rules
from apportion.cluster import jobs
from apportion.cluster.jobs import has_pods
from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube.fields import FieldPath, Json, dig, dotted
from apportion.kube.findings import Finding
from apportion.kube.kueue_features import IGNORES_QUEUE_ANNOTATION
from apportion.kube.manifest import Manifest

_LABELS, _ANNOTATIONS = ("metadata", "labels"), ("metadata", "annotations")
_REFERENCE = re.compile(r"(?<!\$)\$\(([\w.-]+)\)")
_TOPOLOGY_KEYS = (jobs.REQUIRED_TOPOLOGY, jobs.PREFERRED_TOPOLOGY, jobs.ANY_TOPOLOGY)


def misplaced_keys(cluster: Cluster) -> Iterator[Finding]:
    """A key that is also in its right place is a harmless copy."""
    for kind in filter(has_pods, cluster.objects.by_kind):
        for manifest in cluster.objects.typed(kinds.Kind(*kind)):
            for key in (jobs.QUEUE_LABEL, jobs.PRIORITY_LABEL, *_TOPOLOGY_KEYS):
                if found := misplaced(cluster, manifest, key):
                    yield _finding(manifest, key, *found)


def misplaced(cluster: Cluster, manifest: Manifest, key: str) -> tuple[FieldPath, FieldPath] | None:
    """The map in which a key stands unread, and the one in which it belongs."""
    template = jobs.TEMPLATES.get(manifest.type)
    job = ("spec", "jobTemplate") if manifest.type == jobs.CRON_JOB else ()
    right: FieldPath
    wrong: list[FieldPath]
    if key in _TOPOLOGY_KEYS:
        if template is None:
            return None  # an operator may copy it to the pods
        right, wrong = (*template, *_ANNOTATIONS), [_ANNOTATIONS, _LABELS, (*template, *_LABELS)]
    else:
        right, wrong = (*job, *_LABELS), [(*job, *_ANNOTATIONS)]
        if key == jobs.QUEUE_LABEL and not IGNORES_QUEUE_ANNOTATION.is_in(cluster.context.versions.kueue):
            wrong = []
        if job:
            wrong.append(_LABELS)
        if template and _is_suspended(manifest):  # otherwise Kueue may queue its pods one by one
            wrong.append((*template, *_LABELS))
    if dig(manifest.data, *right, key) is not None:
        return None
    return next(((path, right) for path in wrong if dig(manifest.data, *path, key) is not None), None)


def _is_suspended(manifest: Manifest) -> bool:
    return manifest.type == kinds.JOB and dig(manifest.data, "spec", "suspend") is True


def _finding(manifest: Manifest, key: str, wrong: FieldPath, right: FieldPath) -> Finding:
    message = f"{manifest.ref} has {key} under {dotted(wrong)}, where Kueue does not read it"
    is_stuck = key == jobs.QUEUE_LABEL and _is_suspended(manifest)
    if is_stuck:
        message += ", so that queue never starts it"
    hint = f"move it to {dotted(right)}"
    return rules.MISPLACED_SETTING.on(
        manifest, (*wrong, key), message, hint, severity="error" if is_stuck else "warning"
    )


def late_variables(cluster: Cluster) -> Iterator[Finding]:
    """The kubelet fills in `$(NAME)` only from the variables that stand earlier in a container's list."""
    for kind, template in jobs.TEMPLATES.items():
        for manifest in cluster.objects.typed(kinds.Kind(*kind)):
            containers = (*template, "spec", "containers")
            for index, container in enumerate(dig(manifest.data, *containers) or ()):
                for position, name, needed in _forward_references(container):
                    message = f"{name} refers to {needed} before it is set, so it keeps the text $({needed})"
                    path = (*containers, index, "env", position, "value")
                    hint = f"move {needed} above {name}"
                    yield rules.MISPLACED_SETTING.on(manifest, path, message, hint, about=(name, needed))


def _forward_references(container: Json) -> Iterator[tuple[int, str, str]]:
    """The position and name of each variable that refers to a later one, and that one's name."""
    if container.get("envFrom"):  # which may set any variable first
        return
    variables = container.get("env") or []
    first_at = {variable.get("name"): position for position, variable in reversed(list(enumerate(variables)))}
    for position, variable in enumerate(variables):
        for needed in _REFERENCE.findall(variable.get("value") or ""):
            if first_at.get(needed, 0) > position:
                yield position, str(variable.get("name")), needed
