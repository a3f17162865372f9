"""Why a rendered object's fields are what they are."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from apportion.kube.fields import FieldPath, dig, dotted
from apportion.kube.findings import Location, near_match
from apportion.render.builder import Builder, Rendered
from apportion.render.origin import SpecOrigin
from apportion.spec.layers import QUOTA_KEYS
from apportion.spec.working import working

_SEPARATORS = re.compile(r"""[.\[\]"' ]*""")


class Setting(Struct):
    """A line that gives a value."""

    key: str
    value: Any
    location: Location


class Explanation(Struct):
    field: str
    value: Any
    settings: list[Setting]  # the one in force, then those that it overrode; none for a default
    entry: Location  # of the entry that rendered the object
    arithmetic: list[str]


def find_objects(builder: Builder, ref: str) -> list[Rendered]:
    """By `Kind/name` or `Kind/namespace/name`, in any case. Raises LookupError."""
    objects = [*builder.objects, *builder.folded]
    found = [
        rendered
        for rendered in objects
        if ref.lower()
        in (rendered.manifest.ref.lower(), f"{rendered.manifest.kind}/{rendered.manifest.name}".lower())
    ]
    if not found:
        hint = near_match(ref, (rendered.manifest.ref for rendered in objects), "write it as KIND/NAME")
        raise LookupError(f"{builder.environment.name} has no object {ref}; {hint}")
    return found


def explain(builder: Builder, rendered: Rendered, field: str | None) -> list[Explanation]:
    """Every value at or under a field. Items go by index or by name, and steps may be left out.

    Raises LookupError.
    """
    leaves = list(_leaves(rendered.manifest.data, (), ()))
    if field:
        chosen = [leaf for leaf in leaves if _matches(field, *leaf, skipping=False)]
        chosen = chosen or [leaf for leaf in leaves if _matches(field, *leaf, skipping=True)]
    else:
        chosen = [leaf for leaf in leaves if leaf[0][0] not in ("apiVersion", "kind")]
    if not chosen:
        hint = near_match(field or "", (dotted(path) for path, _ in leaves), "leave it out to see them all")
        raise LookupError(f"{rendered.manifest.ref} has no field {field}; {hint}")
    telling = [(path, named) for path, named in chosen if path[-1] != "name" or path[-2:-1] == named[-2:-1]]
    return [_explain(builder, rendered, path, named) for path, named in telling or chosen]


def _leaves(data: Any, path: FieldPath, named: FieldPath) -> Iterator[tuple[FieldPath, FieldPath]]:
    """The path of each value: by index, and with the names of list items that have one."""
    if isinstance(data, dict) and data:
        for key, value in data.items():
            yield from _leaves(value, (*path, key), (*named, key))
    elif isinstance(data, list) and any(isinstance(item, dict) for item in data):
        for index, item in enumerate(data):
            name = dig(item, "name")
            yield from _leaves(item, (*path, index), (*named, name if isinstance(name, str) else index))
    else:
        yield path, named


def _matches(field: str, path: FieldPath, named: FieldPath, skipping: bool) -> bool:
    rest = field.lstrip(".[")
    for spellings in zip(map(str, path), map(str, named), strict=True):
        step = next((word for word in spellings if re.match(rf"{re.escape(word)}(?![\w/-])", rest)), None)
        if step is not None:
            rest = _SEPARATORS.sub("", rest[len(step) :], count=1)
        elif not skipping:
            break
    return not rest


def _explain(builder: Builder, rendered: Rendered, path: FieldPath, named: FieldPath) -> Explanation:
    origin, inner = rendered.origin.resolve(path)
    settings = [
        Setting(dotted((*patch.entry, "patch", patch.kind)), value, patch.origin.locate(inner))
        for patch, value in origin.patches_at(inner)
    ]
    key = origin.key(inner) if dig(origin.data, *inner) is not None else None
    arithmetic = []
    if key and not settings and len(key) == 6 and key[2] == "quota" and key[4] in QUOTA_KEYS:
        section, name, _, pool, amount, resource = map(str, key)
        if (name, section) in builder.environment.grants.get(pool, ()) and inner[-1] != "name":
            arithmetic = working(builder.environment, (name, section), pool, amount, resource)
    if key:
        settings += _history(origin, key)
    if origin.file and dig(origin.data, *inner) is not None:
        settings.append(Setting("include", dig(origin.data, *inner), origin.file.locate(inner)))
    spelled = "".join(
        dotted(("x", step))[1:] if step == name else f"[{name}]"
        for step, name in zip(path, named, strict=True)
    )
    value = dig(rendered.manifest.data, *path)
    return Explanation(spelled.removeprefix("."), value, settings, origin.locate(()), arithmetic)


def _history(origin: SpecOrigin, key: FieldPath) -> list[Setting]:
    """Each layer's value for a key, or for the amount or text that the key leads into."""
    is_amount = len(key) == 6 and key[2] == "quota"
    while (
        key
        and dig(origin.layers.data, *key) is None
        and not isinstance(dig(origin.layers.data, *key[:-1]), dict | list)
    ):
        key = key[:-1]
    key = key[:5] if is_amount else key
    if dig(origin.layers.data, *key) is None:
        return []
    return [Setting(dotted(key), value, location) for location, value in origin.layers.history(key)]
