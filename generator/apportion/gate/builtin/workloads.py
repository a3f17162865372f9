"""The kinds that make pods from a template."""

import re
from collections.abc import Iterable

from apportion.gate import metadata, names
from apportion.gate.builtin import pods, volumes
from apportion.gate.faults import (
    Fault,
    Faults,
    Request,
    entries,
    filled,
    forbidden,
    immutable,
    one_of,
    within,
)
from apportion.kube.fields import FieldPath, Json, dig
from apportion.kube.selectors import selects
from apportion.kube.versions import Versions, release

_SPEC = ("spec",)
_NO_SPEC = Fault(_SPEC, "is required", "add it")


def daemon_set(request: Request) -> Faults:
    yield from _replicated(request)
    strategy, path = dig(request.new, "spec", "updateStrategy") or {}, ("spec", "updateStrategy")
    yield from one_of(strategy, "type", ("", "RollingUpdate", "OnDelete"), path)
    if strategy.get("type") != "OnDelete":
        limits = {"maxUnavailable": 1, "maxSurge": 0} | strategy.get("rollingUpdate", {})
        here = (*path, "rollingUpdate")
        yield from _rollout(limits, here, capped=("maxUnavailable", "maxSurge"))
        if all(map(_number, limits.values())):
            yield Fault(
                (*here, "maxSurge"), "cannot be set unless maxUnavailable is 0", "set maxUnavailable: 0"
            )


def deployment(request: Request) -> Faults:
    yield from _replicated(request)
    spec = request.new.get("spec", {})
    strategy, path = spec.get("strategy", {}), ("spec", "strategy")
    yield from one_of(strategy, "type", ("", "RollingUpdate", "Recreate"), path)
    if strategy.get("type") == "Recreate":
        yield from forbidden(strategy, path, "with the type Recreate", "rollingUpdate")
    else:
        limits = {"maxUnavailable": "25%", "maxSurge": "25%"} | strategy.get("rollingUpdate", {})
        yield from _rollout(limits, (*path, "rollingUpdate"), capped=("maxUnavailable",))
    if spec.get("progressDeadlineSeconds", 600) <= max(spec.get("minReadySeconds", 0), 0):
        yield Fault(("spec", "progressDeadlineSeconds"), "must be more than minReadySeconds", "raise it")


def replica_set(request: Request) -> Faults:
    yield from _replicated(request)


def stateful_set(request: Request) -> Faults:
    spec = request.new.get("spec", {})
    claims = entries(spec, "volumeClaimTemplates", _SPEC)
    yield from _replicated(request, [dig(claim, "metadata", "name") for _, claim in claims])
    for here, claim in claims:
        yield from volumes.claim_spec(claim.get("spec", {}), (*here, "spec"))
    yield from names.DNS_LABEL.if_set(spec, "serviceName", _SPEC)
    yield from one_of(spec, "podManagementPolicy", ("", "OrderedReady", "Parallel"), _SPEC)
    yield from within(spec.get("ordinals", {}), "start", ("spec", "ordinals"))
    retention = "persistentVolumeClaimRetentionPolicy"
    for key in ("whenDeleted", "whenScaled"):
        yield from one_of(spec.get(retention, {}), key, ("", "Retain", "Delete"), ("spec", retention))
    strategy, path = spec.get("updateStrategy", {}), ("spec", "updateStrategy")
    yield from one_of(strategy, "type", ("", "RollingUpdate", "OnDelete"), path)
    yield from within(strategy.get("rollingUpdate", {}), "partition", (*path, "rollingUpdate"))
    if strategy.get("type") == "OnDelete":
        yield from forbidden(strategy, path, "with the type OnDelete", "rollingUpdate")
    yield from immutable(
        request, *(("spec", key) for key in ("serviceName", "podManagementPolicy", "volumeClaimTemplates"))
    )


def job(request: Request) -> Faults:
    if "spec" not in request.new:
        yield _NO_SPEC
        return
    spec = request.new["spec"]
    yield from _job_spec(spec, _SPEC, request.versions)
    if spec.get("manualSelector"):
        yield from _selector(spec)
    else:  # the name becomes the value of a label
        yield from names.LABEL_VALUE.if_set(request.new.get("metadata", {}), "name", ("metadata",))
    fixed = ["selector", "podFailurePolicy", "backoffLimitPerIndex", "managedBy", "successPolicy"]
    # Where and with what a suspended job will run can still change.
    fixed += [] if dig(request.old, "spec", "suspend") else ["template"]
    yield from immutable(request, *(("spec", key) for key in fixed))


def cron_job(request: Request) -> Faults:
    if "spec" not in request.new:
        yield _NO_SPEC
        return
    spec = request.new["spec"]
    if len(dig(request.new, "metadata", "name") or "") > 52:
        yield Fault(
            ("metadata", "name"), "has more than 52 characters", "leave room for the suffix of its jobs"
        )
    schedule = spec["schedule"].strip()
    if release(request.versions.kubernetes) < (1, 29):
        schedule = re.sub(r"^(CRON_)?TZ=\S+ +", "", schedule)
    if not _is_schedule(schedule):
        yield Fault(("spec", "schedule"), "is not a cron schedule", "write five fields, such as 0 3 * * *")
    yield from one_of(spec, "concurrencyPolicy", ("", "Allow", "Forbid", "Replace"), _SPEC)
    for key in ("startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"):
        yield from within(spec, key, _SPEC)
    path = ("spec", "jobTemplate")
    yield from filled(spec["jobTemplate"], path, "spec")
    if job_spec := spec["jobTemplate"].get("spec"):
        yield from _job_spec(job_spec, (*path, "spec"), request.versions)
        yield from forbidden(job_spec, (*path, "spec"), "for a CronJob", "selector")


def _is_schedule(text: str) -> bool:
    if text.startswith("@"):
        return bool(re.fullmatch(r"@(yearly|annually|monthly|weekly|daily|midnight|hourly|every \S+)", text))
    ranges = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))
    return len(text.split()) == 5 and all(
        (
            match := re.fullmatch(
                r"([*?]|[0-9]{1,9}|[a-zA-Z]{3})(?:-([0-9]{1,9}|[a-zA-Z]{3}))?(/0*[1-9][0-9]*)?", term
            )
        )
        and all(low <= int(end) <= high for end in match.group(1, 2) if end and end.isdigit())
        for field, (low, high) in zip(text.split(), ranges, strict=True)
        for term in filter(None, field.split(","))
    )


def _job_spec(spec: Json, path: FieldPath, versions: Versions) -> Faults:
    yield from pods.template(spec["template"], (*path, "template"), versions)
    policies = ("Never",) if "podFailurePolicy" in spec else ("OnFailure", "Never")
    if (pod := spec["template"].get("spec")) and pod["restartPolicy"] not in policies:
        here = (*path, "template", "spec", "restartPolicy")
        yield Fault(here, f"must be {' or '.join(policies)} for this job", "set it")
    for key in (
        "parallelism",
        "completions",
        "activeDeadlineSeconds",
        "backoffLimit",
        "ttlSecondsAfterFinished",
        "backoffLimitPerIndex",
        "maxFailedIndexes",
    ):
        yield from within(spec, key, path)
    yield from one_of(spec, "completionMode", ("NonIndexed", "Indexed"), path)
    yield from one_of(spec, "podReplacementPolicy", ("Failed", "TerminatingOrFailed"), path)
    if spec.get("completionMode") != "Indexed":
        yield from forbidden(
            spec,
            path,
            "unless completionMode is Indexed",
            "backoffLimitPerIndex",
            "maxFailedIndexes",
            "successPolicy",
        )
    elif "completions" not in spec and ("parallelism" in spec or path != _SPEC):
        yield Fault((*path, "completions"), "is required when completionMode is Indexed", "add it")


def _replicated(request: Request, claims: Iterable[str] = ()) -> Faults:
    """What the kinds whose pods run for ever have in common."""
    if "spec" not in request.new:
        yield _NO_SPEC
        return
    spec, path = request.new["spec"], ("spec", "template")
    yield from _selector(spec)
    yield from immutable(request, ("spec", "selector"))
    for key in ("replicas", "minReadySeconds", "revisionHistoryLimit"):
        if key != "revisionHistoryLimit" or request.new["kind"] != "StatefulSet":
            yield from within(spec, key, _SPEC)
    yield from pods.template(spec.get("template", {}), path, request.versions, filter(None, claims))
    pod, here = dig(spec, "template", "spec") or {}, (*path, "spec")
    if pod.get("restartPolicy") in ("OnFailure", "Never"):
        yield Fault((*here, "restartPolicy"), f"must be Always for a {request.new['kind']}", "remove it")
    yield from forbidden(pod, here, f"for a {request.new['kind']}", "activeDeadlineSeconds")


def _selector(spec: Json) -> Faults:
    selector, path = spec.get("selector", {}), ("spec", "selector")
    if faults := list(metadata.label_selector(selector, path)):
        yield from faults
    elif not any(selector.values()):
        yield Fault(path, "cannot be empty", "select on the template's labels")
    elif not selects(selector, dig(spec, "template", "metadata", "labels") or {}):
        here = ("spec", "template", "metadata", "labels")
        yield Fault(
            here, "do not match spec.selector", "give the template the labels that the selector asks for"
        )


def _rollout(limits: Json, path: FieldPath, capped: tuple[str, ...]) -> Faults:
    for key, value in limits.items():
        if isinstance(value, int):
            yield from within(limits, key, path)
        elif not re.fullmatch("[0-9]+%", value):
            yield Fault(
                (*path, key), "is neither a number nor a percentage", "write 1 with no quotes, or 10%"
            )
        elif key in capped and _number(value) > 100:
            yield Fault((*path, key), "is more than 100%", "lower it")
    if not any(map(_number, limits.values())):
        yield Fault((*path, "maxUnavailable"), "cannot be 0 while maxSurge is 0", "raise one of them")


def _number(value: int | str) -> int:
    return value if isinstance(value, int) else int(value[:-1]) if re.fullmatch("[0-9]{1,18}%", value) else 0
