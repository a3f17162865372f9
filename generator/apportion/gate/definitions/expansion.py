"""Expanding the shorthands of a definitions file into the plain schema of one API version and release.

- `$ref: name` stands for an entry of the file's `parts`, or of `shared.yaml`. Keys beside it are merged
  over that part. It can stand in place of a schema, or of one of its CEL rules.
- `$ref: kueue.name` with `$as: v1beta1 0.12` takes another system's part, at that API version and release.
- `$where` maps conditions to merge patches. A condition is `always`, an API version (`v1beta1`), a bound on
  the system's release (`<0.14`, `>=0.15`), or several of those that must all hold.
- A schema with `properties` or `additionalProperties` is an object, and one with `items` an array.
- In a kind that is defined only in part, every object also takes fields that its `properties` do not name.
"""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from apportion import systems
from apportion.gate.schema import OPEN, VALIDATIONS
from apportion.kube.documents import read_documents
from apportion.kube.fields import Json, merge_patch
from apportion.kube.source import Source
from apportion.kube.versions import release

_IMPLIED_TYPES = {"properties": "object", "additionalProperties": "object", "items": "array"}


@cache
def load(system: str) -> Any:
    """The definitions file of an optional system, or else the file of that name beside this module."""
    if systems.named(system):
        file = Path(systems.__file__).parent / system / "definitions.yaml"
    else:
        file = Path(__file__).with_name(f"{system}.yaml")
    return read_documents(Source.read(file, file.name), [], keys_as_typed=True)[0]


class Expander(NamedTuple):
    """Expands the schemas of one system's file, for one API version and one release of that system."""

    system: str
    api_version: str = ""
    system_release: str = "0.0"
    partial: bool = False

    def expand(self, written: Json) -> Json:
        """A schema with no shorthand left in it, at any depth."""
        schema = self._resolve(written)
        if self.partial and "properties" in schema:
            schema[OPEN] = True
        for key, implied_type in _IMPLIED_TYPES.items():
            if key not in schema:
                continue
            schema = {"type": implied_type} | schema
            if key == "properties":
                schema[key] = {name: self.expand(field) for name, field in schema[key].items()}
            else:
                schema[key] = self.expand(schema[key])
        if VALIDATIONS in schema:
            schema[VALIDATIONS] = list(map(self._resolve, schema[VALIDATIONS]))
        return schema

    def holds(self, condition: str) -> bool:
        """Whether a condition, such as `v1beta1 <0.14`, holds for this API version and release."""
        return all(map(self._term_holds, condition.split()))

    def _term_holds(self, term: str) -> bool:
        if term.startswith("<"):
            return self._is_older_than(term.removeprefix("<"))
        if term.startswith(">="):
            return not self._is_older_than(term.removeprefix(">="))
        return term in (self.api_version, "always")

    def _is_older_than(self, bound: str) -> bool:
        first = release(bound)
        if "-rc" in bound:
            return release(self.system_release) < first
        # Compare only the numbers that the bound gives, so that 0.14.0-rc1 is not older than 0.14.
        return release(self.system_release) < first[: bound.count(".") + 1]

    def _resolve(self, written: Json) -> Json:
        """A schema with its own `$ref` and `$where` applied, but not those of its children."""
        schema = {key: value for key, value in written.items() if not key.startswith("$")}
        if "$ref" in written:
            schema = merge_patch(self._referenced_part(written), schema)
        for condition, patch in written.get("$where", {}).items():
            if self.holds(condition):
                schema = merge_patch(schema, patch)
        return schema

    def _referenced_part(self, written: Json) -> Json:
        other_system, _, name = written["$ref"].rpartition(".")
        if other_system:
            return Expander(other_system, *written["$as"].split()).expand({"$ref": name})
        own_parts = load(self.system).get("parts", {})
        return self._resolve(own_parts.get(name) or load("shared")["parts"][name])
