"""An environment's file and all that it extends, laid over each other."""

import posixpath
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from apportion.kube.documents import read_documents
from apportion.kube.fields import FieldPath, Json, dotted
from apportion.kube.findings import Finding, Location, Origin, Refusal, near_match
from apportion.kube.manifest import FileOrigin
from apportion.kube.rules import LIMIT
from apportion.spec import rules
from apportion.spec.repository import Drafts, confine, read_inside
from apportion.spec.shapes import conform
from apportion.spec.values import MOST_NEAR_MATCHES

MAX_LAYERS = 100
QUOTA_KEYS = ("nominal", "borrow", "lend")
_EMPTY_HINT = "give it a value ({} for an empty entry), or remove the line"
_LIMIT_WORDS = (*QUOTA_KEYS, "nominalQuota", "borrowingLimit", "lendingLimit")
_SECTIONS = ("topologies", "pools", "priorities", "cohorts", "queues", "namespaces", "devices", "spreads")


class Patch(Struct):
    """One layer's patch for one kind. `entry` is the key that it stands on, and empty at the top."""

    entry: FieldPath
    kind: str
    body: Json
    origin: FileOrigin


class Include(Struct):
    path: str  # from the repository's root
    origin: FileOrigin


class Layer(Struct):
    """One file. In `data` quotas are in their long form; `short` lists those that were not."""

    origin: FileOrigin
    data: Json
    short: set[FieldPath] = set()

    def reach(self, path: FieldPath) -> tuple[int, Any]:
        """How many steps of a path this layer has, and the value there."""
        value: Any = self.data
        for depth, step in enumerate(path):
            if not (
                step in value
                if isinstance(value, dict)
                else isinstance(value, list) and step in range(len(value))
            ):
                return depth, value
            value = value[step]
        return len(path), value

    def locate(self, path: FieldPath) -> Location:
        is_short = path[:4] in self.short and path[4:5] == ("nominal",)
        return self.origin.locate(path[:4] + path[5:] if is_short else path)


class Layers:
    """`data` is the merged spec, without `extends`, `include` and any `patch`, which do not merge."""

    def __init__(self, file: str, findings: list[Finding], drafts: Drafts | None = None) -> None:
        self.findings, self.drafts = findings, drafts
        self.layers: dict[str, Layer] = {}
        self.data: Json = {}
        self.patches: list[Patch] = []
        self.includes: list[Include] = []
        self.complete = True  # false if a layer could not be read
        self._load(file, None, [])

    def locate(self, path: FieldPath) -> Location:
        """In the last layer that has most of the path."""
        return max(reversed(self.layers.values()), key=lambda layer: layer.reach(path)[0]).locate(path)

    def history(self, path: FieldPath) -> Iterator[tuple[Location, Any]]:
        """Each layer's value for a key, the winner first."""
        for layer in reversed(self.layers.values()):
            depth, value = layer.reach(path)
            if depth == len(path):
                yield layer.locate(path), value

    def _load(self, file: str, named_at: Origin | None, chain: list[str]) -> None:
        layer = self._read(file, named_at)
        chain = [*chain, layer.origin.source.name]
        for path, origin in self._paths(layer, "extends"):
            try:
                if path in chain:
                    cycle = " extends ".join([*chain[chain.index(path) :], path])
                    self.findings.append(
                        rules.EXTENDS_CYCLE.at(origin.locate(()), cycle, "remove one of these")
                    )
                elif len(chain) + len(self.layers) >= MAX_LAYERS:
                    message = f"more than {MAX_LAYERS} files are laid over each other"
                    raise Refusal(LIMIT.at(origin.locate(()), message, "join some of them"))
                elif path not in self.layers:
                    self._load(path, origin, chain)
            except Refusal as refusal:
                self.findings += refusal.findings
                self.complete = False
        known = {include.path for include in self.includes}
        self.includes += (Include(*found) for found in self._paths(layer, "include") if found[0] not in known)
        self._take_patches(layer)
        _lengthen_quotas(layer)
        self.layers[chain[-1]] = layer
        self.data = self._merge(self.data, layer.data, (), layer)

    def _read(self, file: str, named_at: Origin | None) -> Layer:
        source = read_inside(file, named_at, self.drafts)
        documents = read_documents(source, self.findings, keys_as_typed=True)
        filled = [index for index, document in enumerate(documents) if document is not None] or [0]
        if len(filled) > 1:
            hint = "remove the --- above, or move manifests to a file of their own and `include` it"
            raise Refusal(rules.BAD_VALUE.at(source.locate(filled[1], ()), "a spec is one document", hint))
        origin = FileOrigin(source, filled[0])
        data = documents[filled[0]] if documents else None
        if isinstance(data, dict) and "kind" in data and "apiVersion" in data:
            hint = "move it to a subfolder and name it under `include`"
            raise Refusal(rules.BAD_VALUE.at(origin.locate(()), "this is a manifest, not a spec", hint))
        return Layer(origin, conform({} if data is None else data, Json, origin, self.findings))

    def _paths(self, layer: Layer, key: str) -> Iterator[tuple[str, FileOrigin]]:
        """The files that a layer lists under a key, from the repository's root."""
        written = layer.data.pop(key, [])
        listed = written if isinstance(written, list) else [written]
        for index, path in enumerate(listed):
            origin = layer.origin.within(key, index) if listed is written else layer.origin.within(key)
            try:
                if not isinstance(path, str) or not path.isprintable():
                    hint = f"write `{key}: [FILE]`, relative to this file"
                    raise Refusal(rules.BAD_VALUE.at(origin.locate(()), f"{key} takes paths of files", hint))
                folder = posixpath.dirname(origin.source.name)
                yield confine(posixpath.join(folder, path.replace("\\", "/")), origin), origin
            except Refusal as refusal:
                self.findings += refusal.findings
                self.complete &= key != "extends"

    def _take_patches(self, layer: Layer) -> None:
        entries: list[tuple[FieldPath, Any]] = [((), layer.data), (("sync",), layer.data.get("sync", {}))]
        for section in _SECTIONS:
            found = layer.data.get(section, {})
            if isinstance(found, dict):
                entries += (((section, name), entry) for name, entry in found.items())
            else:
                entries.append(((section,), found))
        for key, entry in entries:
            if entry is None:
                self.patches = [patch for patch in self.patches if patch.entry[: len(key)] != key]
            elif isinstance(entry, dict) and "patch" in entry:
                self._add_patches(key, entry.pop("patch"), layer.origin.within(*key, "patch"))

    def _add_patches(self, entry: FieldPath, written: Any, origin: FileOrigin) -> None:
        if not isinstance(written, dict | None):
            hint = "key it by kind: `patch: {ClusterQueue: {spec: ...}}`"
            self.findings.append(rules.BAD_VALUE.at(origin.locate(()), "a patch is a map", hint))
            return
        for kind, body in {"": None}.items() if written is None else written.items():
            if isinstance(body, dict):
                self.patches.append(Patch(entry, kind, body, origin.within(kind)))
            elif body is None:
                kept = [
                    patch for patch in self.patches if patch.entry != entry or kind not in ("", patch.kind)
                ]
                if len(kept) == len(self.patches):
                    self._removes_nothing(
                        origin.locate((kind,)), f"the patch {kind}".strip(), "remove the line"
                    )
                self.patches = kept
            else:
                hint = "write the fields to change, as in the object itself"
                self.findings.append(rules.BAD_VALUE.at(origin.locate((kind,)), "a patch is a map", hint))

    def _merge(self, base: Any, over: Json, path: FieldPath, layer: Layer) -> Json:
        """JSON Merge Patch, except that an amount replaces as a whole and a null must remove something."""
        merged = dict(base) if isinstance(base, dict) and not is_amount(path) else {}
        for key, value in over.items():
            if isinstance(value, dict):
                merged[key] = self._merge(merged.get(key), value, (*path, key), layer)
            elif value is not None:
                merged[key] = value
            elif merged.pop(key, None) is None:
                self._empty_key((*path, key), merged, layer)
        return merged

    def _empty_key(self, path: FieldPath, beside: Json, layer: Layer) -> None:
        location = layer.locate(path)
        if is_amount(path[:-1]):
            hint = "write the whole amount, as it replaces an inherited one, and numbers with no commas"
            self.findings.append(rules.BAD_VALUE.at(location, f"{path[-1]} has no quantity", hint))
            return
        match = near_match(str(path[-1]), beside) if len(self.findings) < MOST_NEAR_MATCHES else ""
        self._removes_nothing(location, dotted(path), "; ".join(filter(None, (_EMPTY_HINT, match))))

    def _removes_nothing(self, location: Location, what: str, hint: str) -> None:
        if self.complete:
            message = f"{what} is empty, and there is nothing inherited to remove"
            self.findings.append(rules.NULL_REMOVES_NOTHING.at(location, message, hint))


def is_amount(path: FieldPath) -> bool:
    return (len(path) == 5 and path[2] == "quota") or (len(path) == 3 and path[2] == "setAside")


def _lengthen_quotas(layer: Layer) -> None:
    """A short quota means `{nominal: X}`, so that it never erases an inherited limit."""
    for section in ("queues", "cohorts"):
        holders = layer.data.get(section)
        for name, holder in holders.items() if isinstance(holders, dict) else ():
            quotas = holder.get("quota") if isinstance(holder, dict) else None
            for pool, quota in quotas.items() if isinstance(quotas, dict) else ():
                if quota is not None and not is_long_quota(quota):
                    holder["quota"][pool] = {"nominal": quota}
                    layer.short.add((section, name, "quota", pool))


def is_long_quota(quota: Any) -> bool:
    """A mistyped `nominal` must not pass for a resource."""
    if not isinstance(quota, dict):
        return False
    words = [key for key in quota if "/" not in key and key not in ("cpu", "memory")]
    return (
        not quota
        or any(key in QUOTA_KEYS for key in words)
        or any(near_match(key, _LIMIT_WORDS) for key in words)
    )
