"""The CEL rules of a schema (`x-kubernetes-validations`)."""

import base64
import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

from msgspec import json

from apportion.gate import cel, rules
from apportion.gate.cel.syntax import mentions, with_conversions
from apportion.gate.faults import Fault
from apportion.gate.schema import Schema, Site
from apportion.gate.updates import aligned
from apportion.kube.fields import FieldPath, Json

_RESERVED = re.compile(
    "true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace"
    "|return|var|void|while"
)
_ESCAPES = {"__": "__underscores__", ".": "__dot__", "-": "__dash__", "/": "__slash__"}
_CONVERSIONS = {"date-time": "timestamp", "date": "timestamp", "duration": "duration"}
_SMALL = 256
# The runtime copies all of a value before it reads any, and two rules of Kueue's sit on every queue's quotas.
# Where such a test passes, its rule holds.
_SUFFICIENT: dict[str, Callable[[Json], bool]] = {
    "self.flavors.all(x, size(x.resources) == size(self.coveredResources))": lambda group: all(
        len(flavor["resources"]) == len(group["coveredResources"]) for flavor in group["flavors"]
    ),
    "!has(self.cohortName) && has(self.resourceGroups) ? self.resourceGroups.all(rg, rg.flavors.all(f, "
    "f.resources.all(r, !has(r.borrowingLimit)))) : true": lambda spec: (
        bool(spec.get("cohortName")) or b"borrowingLimit" not in json.encode(spec)
    ),
}


class Breach(NamedTuple):
    """If it `ratchets`, an update that leaves the value alone still passes."""

    fault: Fault
    ratchets: bool = False


class Validation:
    """One rule on one node of a schema."""

    def __init__(self, written: Json, conversions: dict[str, str]) -> None:
        self._written, self._conversions = written, conversions
        self.is_transition = mentions(written["rule"], "oldSelf")
        self.runs_on_create = not self.is_transition or bool(written.get("optionalOldSelf"))

    def judge(self, value: Any, old: Any) -> Breach | None:
        """The fault, with a path relative to the value, if the rule does not hold."""
        rule, variables = self._written["rule"], {"self": value, "oldSelf": old}
        try:
            if self._program(rule, self._written.get("optionalOldSelf", False)).evaluate(variables) is True:
                return None
        except cel.Unevaluable as error:
            problem = f"cannot be judged here, since the rule `{_one_line(rule)}` fails: {error}"
            return Breach(
                Fault((), problem, "try it with kubectl apply --dry-run=server", rules.CEL_UNEVALUABLE)
            )
        except cel.CelError as error:
            missing = re.search(r'Key not found in map : "?([^"]*)', str(error))
            hint = f"set {missing[1]}, which the rule reads" if missing else f"the rule fails with: {error}"
            return Breach(Fault((), f": {self._message(variables)}", hint, rules.CEL_RULE))
        path, problem = _field_path(self._written.get("fieldPath", "")), f": {self._message(variables)}"
        if self.is_transition and old is not None:
            hint = "restore the old value, or make a new object under another name"
            return Breach(Fault(path, problem, hint, rules.IMMUTABLE_FIELD))
        return Breach(
            Fault(path, problem, f"the rule is `{_one_line(rule)}`", rules.CEL_RULE), not self.is_transition
        )

    def _program(self, expression: str, optional: bool = False) -> cel.Program:
        if self._conversions:
            expression = with_conversions(expression, self._conversions)
        if optional:
            expression = (
                f"cel.bind(oldSelf, oldSelf == null ? optional.none() : optional.of(oldSelf), {expression}\n)"
            )
        return cel.compile(expression, ("self", "oldSelf"))

    def _message(self, variables: Json) -> str:
        try:
            message = self._program(self._written.get("messageExpression") or "''").evaluate(variables)
        except cel.CelError:
            message = None
        if isinstance(message, str) and message.strip() and "\n" not in message:
            return message.strip()
        return _one_line(self._written.get("message") or "a rule of its definition does not hold")


def validate(site: Site, old: Any) -> list[Breach]:
    """Apply a node's rules to its value, and on an update to the old value that matches it."""
    if _surely_holds(site):
        return []
    if old is not None and not any(validation.is_transition for validation in _prepared(site.schema)[0]):
        old = None
    if old is None and len(encoded := json.encode(site.value)) < _SMALL:
        found = _judge_small(site.schema, encoded)
    else:
        found = _judge(site.schema, site.value, old)
    return [Breach(fault._replace(path=site.path + fault.path), ratchets) for fault, ratchets in found]


def _surely_holds(site: Site) -> bool:
    only, *others = site.schema.validations
    try:
        return not others and only["rule"] in _SUFFICIENT and _SUFFICIENT[only["rule"]](site.value)
    except (AttributeError, KeyError, TypeError):  # the same rule on another kind of value
        return False


@lru_cache(maxsize=4096)
def _judge_small(schema: Schema, encoded: bytes) -> list[Breach]:
    """Small values, such as a block of defaults, recur in object after object."""
    return _judge(schema, json.decode(encoded), None)


def _judge(schema: Schema, value: Any, old: Any) -> list[Breach]:
    validations, differs = _prepared(schema)
    old = aligned(schema, old, value)
    if differs:
        value, old = _as_cel(schema, value), _as_cel(schema, old)
    due = (validation for validation in validations if old is not None or validation.runs_on_create)
    return [breach for validation in due if (breach := validation.judge(value, old))]


@cache
def _prepared(schema: Schema) -> tuple[list[Validation], bool]:
    """A node's rules, and whether CEL sees its values differently from JSON."""
    text = " ".join(f"{rule['rule']} {rule.get('messageExpression', '')}" for rule in schema.validations)
    nodes = [*_nodes("self", schema.source), ("oldSelf", schema.source)]
    functions: dict[str, set[str]] = {}
    for name, node in nodes:
        functions.setdefault(name, set()).add(_CONVERSIONS.get(node.get("format", ""), ""))
    conversions = {
        name: function
        for name, (function, *others) in functions.items()
        if function and not others and name and name in text
    }
    differs = (
        "__" in text
        or bool(conversions)
        or any(
            node.get("type") == "number" or node.get("format") == "byte" or node.get("nullable")
            for _, node in nodes
        )
    )
    return [Validation(rule, conversions) for rule in schema.validations], differs


def _nodes(name: str, source: Json) -> Iterator[tuple[str, Json]]:
    yield name, source
    for key, part in (source.get("properties") or {}).items():
        yield from _nodes(_escaped(key), part)
    for key in ("items", "additionalProperties"):
        if isinstance(source.get(key), dict):
            yield from _nodes("", source[key])


def _as_cel(schema: Schema | None, value: Any) -> Any:
    if schema is None or value is None:
        return value
    if isinstance(value, list):
        return [_as_cel(schema.items, item) for item in value]
    if isinstance(value, dict):
        return {
            name: _as_cel(schema.field(key), item)
            for key, item in value.items()
            if item is not None or key not in schema.properties
            for name in ({key, _escaped(key)} if key in schema.properties else [key])
        }
    if schema.source.get("type") == "number":
        return float(value)
    return _formatted(schema.source.get("format"), value) if isinstance(value, str) else value


def _formatted(format: str | None, text: str) -> str | bytes:
    """Text in the form that CEL's conversion of this format takes."""
    from apportion.gate.formats import FORMATS, duration

    if format == "duration" and (span := duration(text)) is not None:
        return f"{span.total_seconds():f}s"
    if format == "byte" and FORMATS["byte"][0](text):
        return base64.b64decode(text)
    return f"{text}T00:00:00Z" if format == "date" else text


def _escaped(name: str) -> str:
    return (
        f"__{name}__"
        if _RESERVED.fullmatch(name)
        else re.sub(r"__|[./-]", lambda match: _ESCAPES[match[0]], name)
    )


def _field_path(written: str) -> FieldPath:
    steps = re.findall(r"\.([^.\[]+)|\['((?:\\.|[^\\'])*)'\]", written)
    return tuple(plain or re.sub(r"\\(.)", r"\1", quoted) for plain, quoted in steps)


def _one_line(text: str) -> str:
    return " ".join(text.split())
