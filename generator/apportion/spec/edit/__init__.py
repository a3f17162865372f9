"""Setting one key of a layered spec: in which file, and in what form."""

import json
from codecs import BOM_UTF16_BE
from collections.abc import Collection
from pathlib import Path
from typing import Any

from msgspec import Struct

from apportion.kube.documents import read_documents
from apportion.kube.fields import FieldPath, dig, dotted
from apportion.kube.findings import Refusal
from apportion.kube.manifest import FileOrigin
from apportion.kube.source import Source
from apportion.spec import rules
from apportion.spec.edit.keys import read_assignment
from apportion.spec.edit.splice import REMOVED, splice, updated
from apportion.spec.layers import Layer, Layers, is_amount, is_long_quota

_QUOTA = 4  # steps to a quota, as in queues.research.quota.h100
_ENTRY = 2


class Edit(Struct):
    file: str
    key: FieldPath
    content: bytes


def assign(
    layers: Layers, shared: Collection[str], words: list[str], text: str, pending: dict[str, bytes]
) -> Edit | None:
    """Set a key where it stands, unless other environments share that file: then in the environment's own.

    `pending` holds the files that earlier assignments changed. None if the key has this value already.
    """
    files = [_as_written(layer) for layer in layers.layers.values()]

    def keys(path: FieldPath) -> set[str]:
        found = [dig(file.data, *_spelled(file, path)) for file in files]
        found += [layers.data.get("pools")] if path[2:] == ("quota",) else []
        return {key for names in found if isinstance(names, dict) for key in names}

    key, value = read_assignment(words, text, keys)
    path = key
    if _is_in_quota(path) and len(path) == _QUOTA and value is not None and not is_long_quota(value):
        path = (*path, "nominal")
    target = _choose(files, shared, path)
    path, value = _whole(files, target, path, value)
    if value is None and _has(target, path) and not any(_has(f, path) for f in files[: files.index(target)]):
        value = REMOVED
    path, value = _in_its_form(target, path, value)
    name = target.origin.source.name
    wanted = updated(target.data, path, value)
    if _same(wanted, target.data):
        return None
    content = pending.get(name) or Path(name).read_bytes()
    return Edit(name, key, _rewrite(target.origin, content, path, wanted, value is REMOVED))


def _as_written(layer: Layer) -> Layer:
    """With its patches, and its quotas in the form that they have in the file."""
    documents = read_documents(layer.origin.source, [], keys_as_typed=True)
    return Layer(layer.origin, dig(documents, layer.origin.document) or {}, layer.short)


def _is_in_quota(path: FieldPath) -> bool:
    return len(path) >= _QUOTA and path[0] in ("queues", "cohorts") and path[2] == "quota"


def _spelled(file: Layer, path: FieldPath) -> FieldPath:
    is_short = path[:_QUOTA] in file.short and path[_QUOTA : _QUOTA + 1] == ("nominal",)
    return path[:_QUOTA] + path[_QUOTA + 1 :] if is_short else path


def _has(file: Layer, path: FieldPath) -> bool:
    path = _spelled(file, path)
    return file.reach(path)[0] == len(path)


def _choose(files: list[Layer], shared: Collection[str], path: FieldPath) -> Layer:
    """The last file that sets or removes the key, or else with the most of its entry."""
    if path[0] not in ("extends", "include"):  # their paths are relative to the file
        whole = next(
            (n for n, step in enumerate(path) if isinstance(step, int) or is_amount(path[:n])), len(path)
        )
        for depth in range(whole, min(_ENTRY, whole) - 1, -1):
            around = path[:depth]
            if holders := [file for file in files if _has(file, around) or file.reach(around)[1] is None]:
                return files[-1] if holders[-1].origin.source.name in shared else holders[-1]
    return files[-1]


def _whole(files: list[Layer], target: Layer, path: FieldPath, value: Any) -> tuple[FieldPath, Any]:
    """A list or an amount replaces as a whole, so one that is inherited is copied with the change."""
    for depth, step in enumerate(path[1:], 1):
        around = path[:depth]
        holder = next((file for file in reversed(files) if _has(file, around)), target)
        is_implied = around in holder.short and not isinstance(step, int)
        found = {} if is_implied else dig(holder.data, *_spelled(holder, around))
        if isinstance(step, int):
            fits = isinstance(found, list) and step < len(found)
        else:
            fits = isinstance(found, dict | None)
        if not fits:
            message = f"{dotted(around)} has no {'item' if isinstance(step, int) else 'key'} {step}"
            hint = f"set {dotted(around)} as a whole"
            raise Refusal(rules.BAD_VALUE.at(holder.origin.locate(around), message, hint))
        if holder is not target and (isinstance(found, list) or is_amount(around)):
            _whole([holder], holder, path, value)
            is_removal = value is None and _has(holder, path)
            return around, updated(found, path[depth:], REMOVED if is_removal else value)
    return path, value


def _in_its_form(target: Layer, path: FieldPath, value: Any) -> tuple[FieldPath, Any]:
    """A short quota stays short, and so is a new one, until it gets a limit."""
    quota, rest = path[:_QUOTA], path[_QUOTA:]
    if not _is_in_quota(path) or not rest:
        return path, value
    if quota in target.short and rest[0] != "nominal":
        return quota, updated({"nominal": dig(target.data, *quota)}, rest, value)
    is_new = not _has(target, quota) and rest == ("nominal",)
    if rest == ("nominal",) and (value is None or is_long_quota(value)):
        return (quota, {"nominal": value}) if is_new or quota in target.short else (path, value)
    return quota if is_new else _spelled(target, path), value


def _rewrite(origin: FileOrigin, content: bytes, path: FieldPath, wanted: Any, remove: bool) -> bytes:
    """Splice the change in, and read the result back to be sure of it."""
    encoding = json.detect_encoding(content)
    text = splice(content.decode(encoding), origin.document, path, wanted, remove=remove)
    content = (
        BOM_UTF16_BE + text.encode("utf-16-be") if content[:2] == BOM_UTF16_BE else text.encode(encoding)
    )
    try:
        source = Source.decode(origin.source.name, content)
        is_exact = _same(wanted, _as_written(Layer(FileOrigin(source, origin.document), {})).data)
    except Refusal:
        is_exact = False
    if not is_exact:
        message = f"{dotted(path)} cannot be changed without changing other keys"
        hint = "an anchor or a merge key shares it; edit the file by hand"
        raise Refusal(rules.CONFLICT.at(origin.locate(path), message, hint))
    return content


def _same(one: Any, other: Any) -> bool:
    """Unlike ==, this tells true from 1."""
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)
