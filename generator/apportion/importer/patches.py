"""Patches for what the entries cannot express: the least that makes a rendered object its original."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, json

from apportion.gate.verdict import Verdict
from apportion.importer.adopters import adopter_for
from apportion.importer.draft import Draft
from apportion.importer.trial import Trial, without_sync_annotations
from apportion.kube import kinds
from apportion.kube.fields import FieldPath, Json, dig
from apportion.kube.manifest import Identity
from apportion.render.origin import SpecOrigin
from apportion.review.changes.normal import normal_form

# A patch that replaced one of these lists would leave the entry's own keys without effect.
_LISTS_FROM_KEYS = ("resourceGroups", "subsets")
WHOLE_SPEC: FieldPath = ()  # in place of an entry: the patch at the top, which reaches every object of a kind


class Patch(Struct):
    """The merge patch that one original object needs."""

    identity: Identity  # of the original object
    entry: FieldPath  # where the patch goes, such as ("queues", "vision")
    kind: str  # its key under the entry's `patch`
    body: Json  # empty if the object needs none


def add_patches(draft: Draft, trial: Trial) -> set[Identity]:
    """Patch the draft. Returns the objects that no patch can reproduce; if any, a new draft is needed."""
    needed = list(_needed_patches(trial))
    unpatchable = {patch.identity for patch in needed if _replaces_a_list_from_keys(patch)}
    chosen, outvoted = _one_for_each_entry_and_kind(needed)
    by_kind: dict[str, list[Patch]] = {}
    for patch in chosen:
        by_kind.setdefault(patch.kind, []).append(patch)

    included_kinds = {verdict.stored.kind for verdict in draft.included()}
    for kind, patches in by_kind.items():
        common: Json = {}
        if len(patches) > 1 and kind not in included_kinds:  # the top's patch reaches included objects too
            common = _common_part([patch.body for patch in patches])
        _write(draft, WHOLE_SPEC, kind, common)
        for patch in patches:
            _write(draft, patch.entry, kind, _without(patch.body, common))
    return unpatchable | {patch.identity for patch in outvoted}


def merge_patch_between(rendered: Json, original: Json, rendered_form: Any, original_form: Any) -> Json:
    """A merge patch from `rendered` to `original`, only for the keys at which their normal forms differ."""
    patch = {}
    for key in original | rendered:
        inner_forms = dig(rendered_form, key), dig(original_form, key)
        wanted = original.get(key)
        if inner_forms[0] == inner_forms[1] or wanted == rendered.get(key):
            continue
        present = rendered.get(key, {})
        if key == "metadata" or (isinstance(wanted, dict) and isinstance(present, dict)):
            wanted = merge_patch_between(present or {}, wanted or {}, *inner_forms) or wanted
        patch[key] = wanted
    return patch


def normal_forms(rendered: Verdict, original: Verdict) -> tuple[Json, Json]:
    """The two normal forms that `merge_patch_between` takes. Sync annotations make no difference in them."""
    stored = without_sync_annotations(rendered.stored, original.stored)
    return normal_form(stored), normal_form(original.stored)


def _needed_patches(trial: Trial) -> Iterator[Patch]:
    for original, rendered in trial.pairs():
        patches = adopter_for(original.stored).patches(original, rendered)
        if patches is None:
            yield _patch_for(original, rendered, is_changed=original.stored.identity in trial.changed)
        else:
            yield from patches


def _patch_for(original: Verdict, rendered: Verdict, *, is_changed: bool) -> Patch:
    body = {}
    if original.manifest.version != rendered.manifest.version:
        body["apiVersion"] = original.manifest.data["apiVersion"]
    if is_changed:
        forms = normal_forms(rendered, original)
        body |= merge_patch_between(rendered.manifest.data, original.manifest.data, *forms)
    return Patch(original.stored.identity, _entry_of(rendered), original.stored.kind, body)


def _entry_of(rendered: Verdict) -> FieldPath:
    """The entry whose `patch` reaches an object. A Namespace has its own, even if a queue asked for it."""
    if rendered.stored.type == kinds.NAMESPACE:
        return ("namespaces", rendered.stored.name)
    origin = rendered.manifest.origin
    assert isinstance(origin, SpecOrigin)
    return origin.entry


def _replaces_a_list_from_keys(patch: Patch) -> bool:
    return any(key in (patch.body.get("spec") or ()) for key in _LISTS_FROM_KEYS)


def _one_for_each_entry_and_kind(patches: list[Patch]) -> tuple[list[Patch], list[Patch]]:
    """An entry has one patch for a kind, which all the LocalQueues of a queue share, for example.

    Returns the patch that most of those objects need (on a tie, the empty one), and the outvoted patches.
    """
    candidates: dict[tuple[FieldPath, str], dict[bytes, list[Patch]]] = {}
    for patch in patches:
        by_body = candidates.setdefault((patch.entry, patch.kind), {})
        by_body.setdefault(json.encode(patch.body, order="sorted"), []).append(patch)
    chosen: list[Patch] = []
    outvoted: list[Patch] = []
    for by_body in candidates.values():
        majority, *minorities = sorted(by_body.values(), key=lambda same: (-len(same), bool(same[0].body)))
        chosen.append(majority[0])
        outvoted += (patch for same in minorities for patch in same)
    return chosen, outvoted


def _common_part(bodies: list[Json]) -> Json:
    """The keys and values, at any depth, that all of these patches have."""
    common = {}
    for key, value in bodies[0].items():
        values = [body[key] for body in bodies if key in body]
        if len(values) < len(bodies):
            continue
        if all(other == value for other in values):
            common[key] = value
        elif all(isinstance(other, dict) for other in values) and (inner := _common_part(values)):
            common[key] = inner
    return common


def _without(body: Json, common: Json) -> Json:
    """What is left of a patch once its common part stands at the top of the spec."""
    rest = {}
    for key, value in body.items():
        if key not in common:
            rest[key] = value
        elif value != common[key]:
            rest[key] = _without(value, common[key])
    return rest


def _write(draft: Draft, entry: FieldPath, kind: str, body: Json) -> None:
    if body:
        _entry_data(draft, entry).setdefault("patch", {})[kind] = body


def _entry_data(draft: Draft, entry: FieldPath) -> Json:
    if entry == WHOLE_SPEC:
        return draft.spec
    if len(entry) == 1:  # a section that is one entry, such as `kueue`
        return draft.section(str(entry[0]))
    section, name = draft.section(str(entry[0])), str(entry[1])
    if isinstance(section.get(name), list):  # a topology's short form has no room for a patch
        section[name] = {"levels": section[name]}
    data: Json = section.setdefault(name, {})
    return data
