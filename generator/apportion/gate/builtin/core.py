"""The rules for Namespaces, ConfigMaps, Secrets and PriorityClasses.

Mirrors pkg/apis/core/validation/validation.go of Kubernetes 1.34, and
pkg/apis/scheduling/validation/validation.go.
"""

import base64
import json
import re

from apportion.gate import metadata, names, rules
from apportion.gate.faults import Fault, Faults, Request, immutable, one_of
from apportion.kube.fields import Json, dig
from apportion.kube.priorities import BUILT_IN_PRIORITIES

MAX_DATA_BYTES = 2**20
HIGHEST_PRIORITY = 1_000_000_000
PREEMPTION_POLICIES = ("PreemptLowerPriority", "Never")

_POD_SECURITY = "pod-security.kubernetes.io/"
_POD_SECURITY_LABELS = [
    _POD_SECURITY + mode + suffix for mode in ("enforce", "audit", "warn") for suffix in ("", "-version")
]
# The keys that a type of Secret needs: one from each group.
_SECRET_KEYS: dict[str, list[tuple[str, ...]]] = {
    "kubernetes.io/basic-auth": [("username", "password")],
    "kubernetes.io/dockercfg": [(".dockercfg",)],
    "kubernetes.io/dockerconfigjson": [(".dockerconfigjson",)],
    "kubernetes.io/ssh-auth": [("ssh-privatekey",)],
    "kubernetes.io/tls": [("tls.crt",), ("tls.key",)],
}


def namespace(request: Request) -> Faults:
    """Check a Namespace's finalizers, and the labels that Pod Security admission reads."""
    if "spec" in request.new and not request.old:  # an update cannot touch the spec, so it is ignored
        yield from metadata.finalizers(request.new["spec"], ("spec",), qualified=True)
    labels, path = request.new.get("metadata", {}).get("labels", {}), ("metadata", "labels")
    for key, value in labels.items():
        if key not in _POD_SECURITY_LABELS:
            continue
        if not key.endswith("-version"):
            yield from one_of(labels, key, ("privileged", "baseline", "restricted"), path)
        elif not re.fullmatch(r"latest|v1\.(0|[1-9][0-9]*)", value):
            yield Fault(
                (*path, key), "is not a version of the Pod Security Standards", "write latest, or v1.MINOR"
            )


def config_map(request: Request) -> Faults:
    text, binary = request.new.get("data", {}), request.new.get("binaryData", {})
    for key in text.keys() & binary.keys():
        yield Fault(("binaryData", key), "is also a key of data", "keep it in one of them")
    yield from _data(request, _contents(request.new, "binaryData", "data"))
    if dig(request.old, "immutable"):
        for fault in immutable(request, ("immutable",), ("data",), ("binaryData",)):
            yield fault._replace(problem="cannot change, as the ConfigMap is marked immutable")
        for key in ("data", "binaryData"):
            if request.new.get(key) == {} and not dig(request.old, key):  # the server stored no map at all
                problem = "is empty, which counts as a change to a ConfigMap that is marked immutable"
                yield Fault((key,), problem, f"remove {key}", rules.IMMUTABLE_FIELD)


def secret(request: Request) -> Faults:
    """Check a Secret's keys against its type. No message may show a value of the Secret."""
    stored = _as_stored(request.new)
    contents, kind = stored["data"], stored["type"]
    yield from _data(request, contents)
    for keys in _SECRET_KEYS.get(kind, ()):
        if not contents.keys() & keys:
            yield Fault(
                ("data",),
                f"needs the key {' or '.join(keys)} for this type",
                f"set stringData.{keys[0]}, or use the type Opaque",
            )
        elif "docker" in kind and not _is_json_object(contents[keys[0]]):
            yield Fault(
                ("data", keys[0]),
                "is not a JSON object",
                "make it with kubectl create secret docker-registry",
            )
    account = ("metadata", "annotations", "kubernetes.io/service-account.name")
    if kind == "kubernetes.io/service-account-token" and not dig(request.new, *account):
        yield Fault(
            account, "is required for this type", "set the annotation to the name of a ServiceAccount"
        )
    frozen = ["type"]
    if dig(request.old, "immutable"):
        frozen += ["immutable", "data"]
    yield from immutable(request.mapped(_as_stored), *((key,) for key in frozen))


def _as_stored(secret: Json) -> Json:
    """A Secret as the server stores it: with `stringData` merged into `data`, and a type."""
    return secret | {"type": secret["type"] or "Opaque", "data": _contents(secret, "data", "stringData")}


def priority_class(request: Request) -> Faults:
    fields, name = request.new, dig(request.new, "metadata", "name") or ""
    if not name.startswith("system-"):
        if fields["value"] > HIGHEST_PRIORITY:
            yield Fault(("value",), "is in the range kept for the system", f"use at most {HIGHEST_PRIORITY}")
    elif BUILT_IN_PRIORITIES.get(name) != fields["value"] or fields.get("globalDefault"):
        yield Fault(("metadata", "name"), "starts with system-, which is reserved", "choose another name")
    yield from one_of(fields, "preemptionPolicy", PREEMPTION_POLICIES, ())
    yield from immutable(request, ("value",), ("preemptionPolicy",))


def _contents(fields: Json, encoded: str, plain: str) -> dict[str, bytes]:
    """The bytes under each key, from a section in base64 and a section in plain text."""
    decoded = {key: base64.b64decode(value) for key, value in fields.get(encoded, {}).items()}
    return decoded | {key: value.encode() for key, value in fields.get(plain, {}).items()}


def _data(request: Request, contents: dict[str, bytes]) -> Faults:
    """Check the keys and the total size of a ConfigMap or a Secret."""
    for section in ("data", "binaryData", "stringData"):
        for key in request.new.get(section, ()):
            yield from names.CONFIG_KEY.check(key, (section, key))
    if (size := sum(map(len, contents.values()))) > MAX_DATA_BYTES:
        yield Fault(
            ("data",),
            f"takes {size:,} bytes, and the limit is {MAX_DATA_BYTES:,}",
            "spread the keys over several objects",
        )


def _is_json_object(content: bytes) -> bool:
    try:
        return isinstance(json.loads(content), dict | None)
    except (ValueError, RecursionError):
        return False
