"""The CEL rules of a schema (`x-kubernetes-validations`).

Follows pkg/apiserver/schema/cel/validation.go of k8s.io/apiextensions-apiserver, in Kubernetes 1.34.
"""

import base64
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from apportion.gate import cel, rules
from apportion.gate.cel.syntax import escaped, mentions, with_conversions
from apportion.gate.faults import Fault
from apportion.gate.rule_view import View
from apportion.gate.schema import DeferredCheck, Schema
from apportion.gate.updates import aligned
from apportion.kube.fields import FieldPath, Json, dig
from apportion.kube.memo import Memo

_CONVERSIONS = {"date-time": "timestamp({})", "date": "timestamp({})", "duration": "duration({})"}


class Breach(NamedTuple):
    """A rule that does not hold. If it `ratchets`, an update that leaves the value alone still passes."""

    fault: Fault
    ratchets: bool = False


# The runtime copies all of a value before it reads any of it, which is most of a rule's cost. Values recur:
# a block of defaults in every object, a queue's quotas in every environment that inherits the queue.
_verdicts: Memo[list[Breach]] = Memo()


class Validation:
    """One rule on one node of a schema. A transition rule is one that compares with `oldSelf`."""

    def __init__(self, written: Json, conversions: dict[str, str]) -> None:
        self._written, self._conversions = written, conversions
        self._old_is_optional = bool(written.get("optionalOldSelf"))
        self.is_transition = mentions(written["rule"], "oldSelf")
        self.runs_on_create = not self.is_transition or self._old_is_optional
        self.expressions: list[str] = [written["rule"], written.get("messageExpression") or "''"]

    def judge(self, value: Any, old: Any) -> Breach | None:
        """The fault, with a path relative to the value, if the rule does not hold."""
        rule, variables = self._written["rule"], {"self": value, "oldSelf": old}
        try:
            if self._program(rule, self._old_is_optional).evaluate(variables) is True:
                return None
        except cel.Unevaluable as error:
            problem = f"cannot be judged here, since the rule `{_one_line(rule)}` fails: {error}"
            hint = "try it with kubectl apply --dry-run=server"
            return Breach(Fault((), problem, hint, rules.CEL_UNEVALUABLE))
        except cel.CelError as error:
            missing = re.search(r'Key not found in map : "?([^"]*)', str(error))
            hint = f"set {missing[1]}, which the rule reads" if missing else f"the rule fails with: {error}"
            return Breach(Fault((), f": {self._message(variables)}", hint, rules.CEL_RULE))
        path, problem = _field_path(self._written.get("fieldPath", "")), f": {self._message(variables)}"
        if self.is_transition and old is not None:
            hint = "restore the old value, or make a new object under another name"
            return Breach(Fault(path, problem, hint, rules.IMMUTABLE_FIELD))
        fault = Fault(path, problem, f"the rule is `{_one_line(rule)}`", rules.CEL_RULE)
        return Breach(fault, ratchets=not self.is_transition)

    def _program(self, expression: str, old_is_optional: bool = False) -> cel.Program:
        if self._conversions:
            expression = with_conversions(expression, self._conversions)
        if old_is_optional:
            expression = (
                f"cel.bind(oldSelf, oldSelf == null ? optional.none() : optional.of(oldSelf), {expression}\n)"
            )
        return cel.compile(expression, ("self", "oldSelf"))

    def _message(self, variables: Json) -> str:
        """The result of `messageExpression` if that is one line of text, or else the rule's `message`."""
        try:
            message = self._program(self._written.get("messageExpression") or "''").evaluate(variables)
        except cel.CelError:
            message = None
        if isinstance(message, str) and message.strip() and "\n" not in message:
            return message.strip()
        return _one_line(self._written.get("message") or "a rule of its definition does not hold")


class _NodeRules(NamedTuple):
    """The rules of one node. With `needs_cel_form`, CEL sees its values differently from JSON."""

    on_create: list[Validation]
    on_update: list[Validation]
    has_transitions: bool
    needs_cel_form: bool


def validate(check: DeferredCheck, old: Any) -> list[Breach]:
    """Apply a node's rules to its value, and on an update to the old value that matches it."""
    if old is not None and _rules_of(check.schema).has_transitions:
        breaches = _judge(check.schema, check.value, aligned(check.schema, old, check.value))
    else:
        breaches = _judge_remembering(check.schema, check.value)
    if not breaches:
        return breaches
    return [Breach(fault._replace(path=check.path + fault.path), ratchets) for fault, ratchets in breaches]


def _judge_remembering(schema: Schema, value: Any) -> list[Breach]:
    """Judge a new value, unless the rules have seen one that differs only in fields that they do not read."""
    encoded = _view_of_rules(schema).of(value)
    breaches = _verdicts.get(key := (schema, encoded))
    if breaches is None:
        breaches = _judge(schema, value, None)
        if _verdicts.wants(key, len(encoded)):
            _verdicts[key] = breaches
    return breaches


@cache
def _view_of_rules(schema: Schema) -> View:
    return View(schema, [text for rule in _rules_of(schema).on_create for text in rule.expressions])


def _judge(schema: Schema, value: Any, old: Any) -> list[Breach]:
    node = _rules_of(schema)
    if node.needs_cel_form:
        value, old = _as_cel(schema, value), _as_cel(schema, old)
    due = node.on_create if old is None else node.on_update
    return [breach for validation in due if (breach := validation.judge(value, old))]


@cache
def _rules_of(schema: Schema) -> _NodeRules:
    text = " ".join(f"{rule['rule']} {rule.get('messageExpression', '')}" for rule in schema.validations)
    nodes = [*_named_nodes("self", schema.source), ("oldSelf", schema.source)]
    conversions = _conversions(nodes, text)
    validations = [Validation(rule, conversions) for rule in schema.validations]
    has_escaped_names = "__" in text
    has_other_types = any(
        node.get("type") == "number" or node.get("format") == "byte" or node.get("nullable")
        for _, node in nodes
    )
    return _NodeRules(
        on_create=[validation for validation in validations if validation.runs_on_create],
        on_update=validations,
        has_transitions=any(validation.is_transition for validation in validations),
        needs_cel_form=has_escaped_names or has_other_types or bool(conversions),
    )


def _conversions(nodes: list[tuple[str, Json]], text: str) -> dict[str, str]:
    """The conversion, such as `timestamp({})`, for each field name in the rules that always needs it."""
    functions: dict[str, set[str]] = {}
    for name, node in nodes:
        conversion = _CONVERSIONS.get(node.get("format", ""), "")
        if of_items := _CONVERSIONS.get(dig(node, "items", "format")):
            conversion = f"{{}}.map(item, {of_items.format('item')})"
        functions.setdefault(name, set()).add(conversion)
        functions.setdefault(f"{name}[]", set()).add(of_items or "")
    return {
        name: function
        for name, (function, *others) in functions.items()
        if function and not others and name.removesuffix("[]") and name.removesuffix("[]") in text
    }


def _named_nodes(name: str, source: Json) -> Iterator[tuple[str, Json]]:
    """A node and all below it, each with its name in CEL. List items and map values have no name."""
    yield name, source
    for key, part in (source.get("properties") or {}).items():
        yield from _named_nodes(escaped(key), part)
    for key in ("items", "additionalProperties"):
        if isinstance(source.get(key), dict):
            yield from _named_nodes("", source[key])


def _as_cel(schema: Schema | None, value: Any) -> Any:
    """A value as a rule sees it: with escaped field names, no null fields, and its schema's types."""
    if schema is None or value is None:
        return value
    if isinstance(value, list):
        return [_as_cel(schema.items, item) for item in value]
    if isinstance(value, dict):
        converted = {}
        for key, item in value.items():
            if key not in schema.properties:
                converted[key] = _as_cel(schema.values, item)
            elif item is not None:
                converted[key] = converted[escaped(key)] = _as_cel(schema.field(key), item)
        return converted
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


def _field_path(written: str) -> FieldPath:
    """The steps of a rule's `fieldPath`, such as `.labels['a.b']`."""
    steps = re.findall(r"\.([^.\[]+)|\['((?:\\.|[^\\'])*)'\]", written)
    return tuple(plain or re.sub(r"\\(.)", r"\1", quoted) for plain, quoted in steps)


def _one_line(text: str) -> str:
    return " ".join(text.split())
