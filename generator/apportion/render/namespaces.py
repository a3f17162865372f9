"""A Namespace for each one that a queue, a device plugin or the spec itself names."""

from collections.abc import Iterator

from apportion.kube.fields import FieldPath
from apportion.render import devices, kueue
from apportion.render.builder import Builder
from apportion.spec import model, rules

# The Kueue that Kaiwo ships manages jobs only in namespaces with this label.
KAIWO_LABELS = {"kueue-managed": "true"}
# Device plugins mount host paths, which the other Pod Security levels forbid.
_PLUGIN_LABELS = {"pod-security.kubernetes.io/enforce": "privileged"}

Claim = tuple[str, FieldPath, dict[str, str]]  # a namespace, the key that names it, and the labels it needs


def render(builder: Builder) -> None:
    claims: dict[str, list[Claim]] = {}
    for claim in _claims(builder.spec):
        claims.setdefault(claim[0], []).append(claim)
    _report_unused_externals(builder, claims)
    for name, found in claims.items():
        own = builder.spec.namespaces.get(name)
        if own and own.external:
            builder.refuse(("namespaces", name), own, ("labels",), "this namespace is owned elsewhere")
            continue
        sections = {key[0]: key for _, key, _ in found}
        if "queues" in sections and "devices" in sections:
            message = f"jobs in namespace {name} could be privileged, since a device plugin needs that there"
            builder.report(
                rules.CONFLICT, sections["devices"], message, "give the plugin a namespace of its own"
            )
        labels = {key: value for _, _, labels in found for key, value in labels.items()}
        builder.add(
            "kubernetes/namespace.yaml.j2",
            ("namespaces", name) if own else found[0][1],
            {("metadata", "labels"): ("labels",)} if own else {},
            {"name": name, "labels": labels},
            patched_by=[key[:2] for _, key, _ in found],
        )


def _claims(spec: model.Spec) -> Iterator[Claim]:
    for name, queue in spec.queues.items():
        for index, namespace in enumerate(queue.namespaces):
            yield (
                namespace,
                ("queues", name, "namespaces", index),
                KAIWO_LABELS if spec.scheduler == "kaiwo" else {},
            )
    for name, device in spec.devices.items():
        if device.provisioning is True and any(spec.pools[pool].state != "absent" for pool in device.pools):
            yield devices.namespace_of(device), ("devices", name, "namespace"), _PLUGIN_LABELS
    for name, own in spec.namespaces.items():
        yield name, ("namespaces", name), own.labels


def _report_unused_externals(builder: Builder, claims: dict[str, list[Claim]]) -> None:
    """With its name mistyped, a namespace that is owned elsewhere would be rendered and taken over."""
    spec = builder.spec
    claimed = {name for name, found in claims.items() if any(key[0] != "namespaces" for _, key, _ in found)}
    used = claimed | {spread.namespace for spread in spec.spreads.values()}
    used.update(*map(kueue.namespaces_of, spec.queues.values()))
    for name, own in spec.namespaces.items():
        if own.external and name not in used:
            hint = builder.suggest(name, claimed, "remove it")
            builder.report(rules.NO_EFFECT, ("namespaces", name, ""), f"nothing uses namespace {name}", hint)
