"""Importing a KaiwoQueueConfig, by way of the Kueue objects from which the renderer would fold it."""

from collections.abc import Iterator

from apportion.gate.kueue import convert
from apportion.gate.verdict import Verdict
from apportion.importer.adopters import Adopter
from apportion.importer.draft import Draft
from apportion.importer.patches import WHOLE_SPEC, Patch, merge_patch_between, normal_forms
from apportion.kube import kinds
from apportion.kube.fields import Json
from apportion.kube.manifest import Identity, Manifest, of_kind
from apportion.review.changes.normal import normal_form
from apportion.systems.kaiwo import fields
from apportion.systems.kaiwo.kinds import KAIWO_QUEUE_CONFIG
from apportion.systems.kaiwo.render import EMBEDDED_KUEUE, NAMESPACE_LABELS
from apportion.systems.kaiwo.view import CONFIG_NAME, Unfolded

_API_VERSION = f"{kinds.KUEUE}/v1beta1"
# The section of the spec whose entries render each kind of item.
_SECTIONS: dict[tuple[str, str], str] = {
    kinds.TOPOLOGY: "topologies",
    kinds.RESOURCE_FLAVOR: "pools",
    kinds.CLUSTER_QUEUE: "queues",
    kinds.WORKLOAD_PRIORITY_CLASS: "priorities",
}


class KaiwoAdopter(Adopter):
    makes_kueue_objects = True
    pool_labels = ("kaiwo/nodepool",)

    def embedded_kueue(self, manifests: list[Manifest]) -> str | None:
        return EMBEDDED_KUEUE if of_kind(manifests, KAIWO_QUEUE_CONFIG) else None

    def unfold(self, draft: Draft) -> None:
        for config in draft.adoptable.get(KAIWO_QUEUE_CONFIG, ()):
            if config.stored.name == CONFIG_NAME:
                _adopt_config(draft, config)

    def patches(self, original: Verdict, rendered: Verdict) -> list[Patch] | None:
        if original.stored.type != KAIWO_QUEUE_CONFIG:
            return None
        return [_metadata_patch(original, rendered), *_item_patches(original, rendered)]


def _adopt_config(draft: Draft, config: Verdict) -> None:
    """Put the config's items in the place of any plain Kueue objects, which can then only be included."""
    draft.spec["scheduler"] = "kaiwo"
    draft.queue_namespace_labels = NAMESPACE_LABELS
    draft.pools_take_tolerations = False
    draft.claim(config.stored)
    draft.adoptable = {
        (group, kind): verdicts for (group, kind), verdicts in draft.adoptable.items() if group != kinds.KUEUE
    }
    for written, stored in zip(_items(config.manifest), _items(config.stored), strict=True):
        data = convert(stored.data | {"apiVersion": _API_VERSION, "kind": stored.kind})
        verdict = Verdict(written, Manifest.of(data, stored.origin), True, [])
        draft.adoptable.setdefault(stored.type, []).append(verdict)


def _metadata_patch(original: Verdict, rendered: Verdict) -> Patch:
    body = merge_patch_between(
        {"metadata": rendered.manifest.data["metadata"]},
        {"metadata": original.manifest.data["metadata"]},
        *normal_forms(rendered, original),
    )
    return Patch(original.stored.identity, WHOLE_SPEC, original.stored.kind, body)


def _item_patches(original: Verdict, rendered: Verdict) -> Iterator[Patch]:
    """Each item of the config is patched as the Kueue object from which it is folded."""
    rendered_items = _by_identity(rendered.manifest)
    rendered_stored, original_stored = _by_identity(rendered.stored), _by_identity(original.stored)
    for identity, item in _by_identity(original.manifest).items():
        if item.type not in _SECTIONS or identity not in rendered_items:
            continue
        forms = _form_with_type(rendered_stored[identity]), _form_with_type(original_stored[identity])
        body = merge_patch_between(rendered_items[identity].data, item.data, *forms)
        yield Patch(original.stored.identity, (_SECTIONS[item.type], item.name), item.kind, body)


def _form_with_type(item: Manifest) -> Json:
    """An item's normal form. An embedded object need not state its type, so whether it does counts too."""
    return {key: item.data[key] for key in ("apiVersion", "kind") if key in item.data} | normal_form(item)


def _by_identity(config: Manifest) -> dict[Identity, Manifest]:
    return {item.identity: item for item in _items(config)}


def _items(config: Manifest) -> Iterator[Manifest]:
    """Each item of a config as a Kueue object. Unlike Kaiwo's controller, this adds and drops nothing."""
    for kind, path, item in fields.items_of(config.data):
        origin, name = Unfolded(config, path, kind), fields.item_name(item)
        yield Manifest(fields.as_object(kind, item), origin, kinds.KUEUE, "v1beta1", kind.name, "", name)
        for namespace in item.get("namespaces") or ():
            data = fields.local_queue(name, namespace)
            yield Manifest(data, origin, kinds.KUEUE, "v1beta1", kinds.LOCAL_QUEUE.name, namespace, name)


ADOPTER = KaiwoAdopter()
