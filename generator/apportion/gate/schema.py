"""Structural schemas: one walk over an object drops its nulls, fills in its defaults and checks it.

    stored = schema.conform(data, (), walk := Walk())  # walk.faults then holds what is wrong

Follows Kubernetes 1.36, k8s.io/apiextensions-apiserver: pkg/apiserver/schema/defaulting/algorithm.go,
defaulting/prunenulls.go and listtype/validation.go.
"""

import base64
import functools
from collections.abc import Callable, Hashable
from typing import Any

from msgspec import Struct, json

from apportion.gate import rules, schema_faults
from apportion.gate.constraints import constraints
from apportion.gate.faults import Fault, shown, unique
from apportion.kube.fields import FieldPath, Json, dig
from apportion.kube.memo import Memo
from apportion.kube.source import MAX_FAULTS

OBJECT_META = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"
# Our mark on the schemas of built-in types, which Go decodes: there a null is no fault.
GO_TYPE = "x-go-type"
EMBEDDED = "x-kubernetes-embedded-resource"
INT_OR_STRING = "x-kubernetes-int-or-string"
OPEN = "x-kubernetes-preserve-unknown-fields"
VALIDATIONS = "x-kubernetes-validations"

_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "boolean": (bool,),
    "object boolean": (dict, bool),
    "integer": (int,),
    "number": (float, int),
}
JUNCTORS = ("allOf", "anyOf", "oneOf", "not")  # the "logical junctors" of Kubernetes' documentation


class DeferredCheck(Struct, gc=False):
    """A value that is judged after the walk, since it has CEL rules or is an embedded object."""

    schema: "Schema"
    path: FieldPath
    value: Any


class Walk(Struct):
    """What a walk over one object collects: its faults, and the values to judge afterwards."""

    faults: list[Fault] = []
    deferred: list[DeferredCheck] = []

    @property
    def misshapen(self) -> list[Fault]:
        """The faults after which no rule can rely on the types or on the required fields."""
        return [fault for fault in self.faults if fault.rule in (rules.WRONG_TYPE, rules.MISSING_FIELD)]


class _Passed(Struct, gc=False):
    """What the walk made of a map or list that has no fault."""

    stored: Any  # None if that is the value as written
    deferred: list[DeferredCheck]
    depth: int  # the length of its path, with which the paths of those checks start


class Schema:
    """One node of a schema. Its children are compiled when a value first reaches them."""

    def __init__(self, source: Json, resolve: Callable[[str], Json], *, partial: bool = False) -> None:
        """`resolve` looks up a built-in type by name.

        A `partial` schema, such as a branch of anyOf, allows nulls and fields that it does not name.
        """
        if "$ref" in source:
            source = resolve(source["$ref"]) | source
        self.source, self._resolve, self._partial = source, resolve, partial
        self.properties: Json = source.get("properties") or {}
        if source.get(EMBEDDED):
            self.properties = self.properties | self._resource_properties()
        self.types = _types(source)
        self.nullable = bool(source.get("nullable")) or partial
        self.list_type = source.get("x-kubernetes-list-type")
        self.list_keys: list[str] = source.get("x-kubernetes-list-map-keys") or []
        self.validations: list[Json] = source.get(VALIDATIONS) or []
        self._is_deferred = bool(self.validations or source.get(EMBEDDED))
        self.is_open = partial or bool(source.get(OPEN)) or source.get("additionalProperties") is True
        self._required = frozenset(source.get("required") or ())
        self._defaults = {key: part["default"] for key, part in self.properties.items() if "default" in part}
        self._constraints = constraints(source)
        if not source.get(INT_OR_STRING):  # whose anyOf only repeats its types
            self._constraints += [
                functools.partial(self._junctor, name) for name in JUNCTORS if source.get(name)
            ]
        self._children: dict[str, Schema] = {}
        self._compiled: dict[int, Schema] = {}
        self._takes_any_text = str in self.types and not self._constraints and not self._is_deferred
        self._passed_text: Memo[bool] = Memo()
        self._passed_collections: Memo[_Passed] = Memo()  # by their JSON
        # The maps in a list recur far more often than the list does, so only they are remembered.
        holds_maps = dig(source, "items", "type") == "object"
        self._remembered_types = () if holds_maps else (dict, list)

    def field(self, key: str) -> "Schema | None":
        """The schema of a key of this map, if it has one."""
        if key in self.properties:
            return self._children.setdefault(key, self._compile(self.properties[key], self._partial))
        return self.values

    @functools.cached_property
    def values(self) -> "Schema | None":
        """The schema of the values under keys that `properties` does not name."""
        others = self.source.get("additionalProperties")
        if isinstance(others, dict):
            return self._compile(others, self._partial)
        return None

    @functools.cached_property
    def items(self) -> "Schema | None":
        """The schema of the items of this list."""
        items = self.source.get("items")
        if isinstance(items, dict):
            return self._compile(items, self._partial)
        return None

    def key_of(self, item: Any) -> Hashable:
        """What identifies an item of this list: its key fields in a keyed list, or else its whole value."""
        if self.list_type == "map" and type(item) is dict:
            keys = self.list_keys
            item = item.get(keys[0]) if len(keys) == 1 else [item.get(key) for key in keys]
        if type(item) is str:
            return item
        return json.encode(item, order="sorted")

    def by_key(self, items: list[Any]) -> dict[Hashable, Any]:
        return {self.key_of(item): item for item in items}

    def conform(self, value: Any, path: FieldPath, walk: Walk) -> Any:
        """The value as the server would store it: the same object, unless something in it changes.

        A map or list that recurs, as a flavor's quota does in many queues, is not walked each time.
        """
        if type(value) not in self._remembered_types or not path:
            return self._conform(value, path, walk)
        encoded = json.encode(value)
        if passed := self._passed_collections.get(encoded):
            for first in passed.deferred:
                walk.deferred.append(
                    DeferredCheck(first.schema, path + first.path[passed.depth :], first.value)
                )
            return value if passed.stored is None else passed.stored
        faults_before, deferred_before = len(walk.faults), len(walk.deferred)
        stored = self._conform(value, path, walk)
        if len(walk.faults) == faults_before and self._passed_collections.wants(encoded, len(encoded)):
            passed = _Passed(None if stored is value else stored, walk.deferred[deferred_before:], len(path))
            self._passed_collections[encoded] = passed
        return stored

    def _conform(self, value: Any, path: FieldPath, walk: Walk) -> Any:
        kind = type(value)
        if kind not in self.types:
            if self.source.get("format") == "go-bytes" and _is_list_of_bytes(value):  # as Go decodes []byte
                return base64.b64encode(bytes(value)).decode()
            if value is not None or not self.nullable:
                walk.faults.append(schema_faults.wrong_type(self, value, path))
            return value
        if kind is dict:
            value = self._conform_map(value, path, walk)
        elif kind is list:
            value = self._conform_list(value, path, walk)
        for constraint in self._constraints:
            if fault := constraint(value):
                walk.faults.append(fault._replace(path=path))
        if self._is_deferred:
            walk.deferred.append(DeferredCheck(self, path, value))
        return value

    def _conform_map(self, written: Json, path: FieldPath, walk: Walk) -> Json:
        value = written
        if None in written.values():
            value = self._without_nulls(written, path, walk)
        if self._defaults and not self._defaults.keys() <= value.keys():
            value = value | {key: default for key, default in self._defaults.items() if key not in value}
        changes = {}
        for key, item in value.items():
            child = self._children.get(key) or self.field(key)
            if child is None:
                if not self.is_open:
                    is_shown = len(walk.faults) < MAX_FAULTS
                    walk.faults.append(schema_faults.unknown(self, key, path, suggest=is_shown))
            elif type(item) is str:
                if not child._takes_any_text and item not in child._passed_text:
                    child._check_text(item, (*path, key), walk)
            elif (stored := child.conform(item, (*path, key), walk)) is not item:
                changes[key] = stored
        if not value.keys() >= self._required:
            walk.faults += [
                schema_faults.missing(self, key, path) for key in sorted(self._required - value.keys())
            ]
        if changes:
            return value | changes
        return value

    def _check_text(self, text: str, path: FieldPath, walk: Walk) -> None:
        """Text is stored as it is written, so it is enough to remember that it passed."""
        faults_before = len(walk.faults)
        self._conform(text, path, walk)
        has_passed = len(walk.faults) == faults_before and not self._is_deferred
        if has_passed and self._passed_text.wants(text, len(text)):
            self._passed_text[text] = True

    def _without_nulls(self, written: Json, path: FieldPath, walk: Walk) -> Json:
        """A map whose nulls are dropped or replaced, unless their schema is nullable."""
        value = dict(written)
        for key, item in written.items():
            if item is not None or (child := self.field(key)) is None or child.nullable:
                continue
            if key not in self.properties and (replacement := child._null_replacement()) is not None:
                value[key] = replacement
            else:
                del value[key]
            if not child.source.get(GO_TYPE) and "default" not in child.source:
                walk.faults.append(schema_faults.explicit_null(child, key, path))
        return value

    def _conform_list(self, written: list[Any], path: FieldPath, walk: Walk) -> list[Any]:
        value, child = written, self.items
        if child is None:
            return value
        for index, item in enumerate(written):
            filled = item
            if item is None and not child.nullable:
                filled = child._null_replacement()
            if (stored := child.conform(filled, (*path, index), walk)) is not item:
                if value is written:  # the input is shared, so copy it at the first change
                    value = list(written)
                value[index] = stored
        is_keyed = self.list_type in ("map", "set") and not self.source.get(GO_TYPE)
        if is_keyed and len(value) > 1 and len(set(map(self.key_of, value))) < len(value):
            walk.faults += self._duplicates(value, path)
        return value

    def _duplicates(self, items: list[Any], path: FieldPath) -> list[Fault]:
        keys = (key.decode() if isinstance(key, bytes) else key for key in map(self.key_of, items))
        repeats = unique(((*path, index), key) for index, key in enumerate(keys))
        return [fault._replace(rule=rules.DUPLICATE_ENTRY) for fault in repeats]

    def _null_replacement(self) -> Any:
        """What a null in a list or among a map's values turns into: the default, or Go's zero value."""
        if not self.source.get(GO_TYPE):
            return self.source.get("default")
        if self.source.get("format") == "go-quantity":
            return "0"
        return self.types[0]()

    def _junctor(self, name: str, value: Any) -> Fault | None:
        """Check a value against this schema's allOf, anyOf, oneOf or not."""
        if name == "not":
            if self._failures([self.source["not"]], value):
                return None
            hint = f"change it so that it does not match {shown(self.source['not'])}"
            return Fault((), "has a form that the `not` of its schema rules out", hint)
        branches = self.source[name]
        failures = self._failures(branches, value)
        matched = len(branches) - len(failures)
        unmet = f"does not meet the {name} of its schema"
        if name == "allOf" and failures:
            return Fault((), unmet, f"correct all of these: {' / '.join(failures)}")
        if not matched:
            return Fault((), unmet, f"correct one of these: {' / '.join(failures)}")
        if name == "oneOf" and matched > 1:
            hint = f"it matches {matched} alternatives; keep the fields of only one of {shown(branches)}"
            return Fault((), "has a form that the `oneOf` of its schema rules out", hint)
        return None

    def _failures(self, branches: list[Json], value: Any) -> list[str]:
        """The first fault of each branch that a value does not match."""
        failures = []
        for branch in branches:
            self._compile(branch, partial=True).conform(value, (), walk := Walk())
            if walk.faults:
                failures.append(walk.faults[0].message.removeprefix("the object "))
        return failures

    def _compile(self, source: Json, partial: bool) -> "Schema":
        """The schema of a child node, which is compiled only once."""
        if id(source) not in self._compiled:
            self._compiled[id(source)] = Schema(source, self._resolve, partial=partial)
        return self._compiled[id(source)]

    def _resource_properties(self) -> Json:
        """apiVersion, kind and metadata, which every object has. A definition may only narrow them."""
        meta, own = self._resolve(OBJECT_META), self.properties.get("metadata") or {}
        metadata = meta | {
            "properties": meta["properties"] | (own.get("properties") or {}),
            VALIDATIONS: own.get(VALIDATIONS),
        }
        names = {key: self.properties.get(key, {"type": "string"}) for key in ("apiVersion", "kind")}
        return names | {"metadata": metadata}


def _is_list_of_bytes(value: Any) -> bool:
    return type(value) is list and all(type(item) is int and 0 <= item < 256 for item in value)


def _types(source: Json) -> tuple[type, ...]:
    """The Python types of the values that a schema allows."""
    if source.get("format") == "go-quantity":
        return str, int, float
    if source.get(INT_OR_STRING):
        return int, str
    return _TYPES.get(source.get("type", ""), (dict, list, str, bool, int, float))
