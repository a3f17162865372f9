"""The reference YAML reader: libyaml's events, built into data by Kubernetes' rules.

Follows what kubectl reads with: sigs.k8s.io/yaml v1.6.0 (yaml.go) on go.yaml.in/yaml/v2 v2.4.3 (decode.go).
"""

import base64
from collections.abc import Iterator
from typing import Any

import yaml
from yaml import events

from apportion.kube import rules
from apportion.kube.fields import Json
from apportion.kube.findings import Finding, Location, Refusal, Rule
from apportion.kube.scalars import PADDED_NUMBER, Scalar, as_key, as_value, resolve
from apportion.kube.source import MAX_ALIASED_VALUES, MAX_DEPTH, MAX_FAULTS, Source, too_deep

# The hint for a syntax error, by telltale text on its line or on the line above.
_CAUSES = {
    "\t": "indent with spaces, not tabs",
    "\xa0": "there is a no-break space here or on the line above; type a plain one",
    "```": "remove the Markdown fence around the YAML",
    "{{": "quote text that starts with {; render a Helm template before reading it",
}
_GENERAL_HINT = "check the indentation, brackets and quotes here and on the line above"
_TAG = "tag:yaml.org,2002:"
_TAGGED_TYPES: dict[str, list[type]] = {
    "int": [int],
    "float": [int, float],
    "bool": [bool],
    "null": [type(None)],
}


class Reader:
    """Reads one source. Repeated keys go to `findings`; any other fault raises a Refusal."""

    def __init__(self, source: Source, findings: list[Finding], keys_as_typed: bool) -> None:
        self.source, self.findings, self.keys_as_typed = source, findings, keys_as_typed
        self.events = yaml.parse(source.text, yaml.CBaseLoader)
        if not keys_as_typed and ("?" in source.text or "\\/" in source.text):
            self.events = self._within_kubectls_syntax(self.events)
        self.anchors: dict[str, Any] = {}
        self.aliased_values = self.repeated_keys = 0
        self.reads_octal = not keys_as_typed  # in our own files, only within a patch

    def documents(self) -> list[Any]:
        try:
            starts = (event for event in self.events if isinstance(event, events.DocumentStartEvent))
            return [self._document() for _ in starts]
        except yaml.MarkedYAMLError as error:
            raise Refusal(self._syntax_error(error)) from None
        except yaml.reader.ReaderError as error:
            line = self.source.text.encode().count(b"\n", 0, error.position)
            message = f"YAML cannot hold the control character U+{error.character:04X}"
            raise Refusal(rules.SYNTAX.at(self.source.at(line), message, "delete the character")) from None

    def _within_kubectls_syntax(self, parsed: Iterator[Any]) -> Iterator[Any]:
        """Refuse the two things that libyaml reads and kubectl's older port of it does not."""
        in_brackets = [False]
        for event in parsed:
            if isinstance(event, events.CollectionStartEvent):
                in_brackets.append(bool(event.flow_style))
            elif isinstance(event, events.CollectionEndEvent):
                in_brackets.pop()
            elif isinstance(event, events.ScalarEvent):
                if in_brackets[-1] and not event.style and "?" in event.value:
                    message = "kubectl cannot read an unquoted ? inside [ ] or { }"
                    raise self._refusal(rules.SYNTAX, event, message, "quote the text")
                if event.style == '"' and "\\/" in self._written(event).replace("\\\\", ""):
                    message = "kubectl does not know the escape \\/"
                    raise self._refusal(rules.SYNTAX, event, message, "write /")
            yield event

    def _document(self) -> Any:
        self.anchors.clear()
        return self._value(next(self.events), 0)

    def _value(self, event: Any, depth: int) -> Any:
        """The value that starts with an event."""
        value: Any
        if type(event) is events.ScalarEvent:
            if not self.reads_octal and PADDED_NUMBER.fullmatch(event.value):
                value = event.value  # 010 stays text, where kubectl would read 8
            else:
                value = self._scalar(event, as_value)
        elif type(event) is events.AliasEvent:
            return self._alias(event, depth)
        elif depth >= MAX_DEPTH:
            raise self._too_deep(event)
        elif type(event) is events.MappingStartEvent:
            value = self._map(depth + 1)
        else:
            value = []
            while type(item := next(self.events)) is not events.SequenceEndEvent:
                value.append(self._value(item, depth + 1))
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor in self.anchors:
            return self._copy(self.anchors[event.anchor], event, depth)
        message = f"there is no anchor &{event.anchor}"
        if self._is_confidential(event):  # the "alias" may be a password that starts with *
            message = "there is no anchor of this name"
        hint = "define the anchor first, or quote text that starts with *"
        raise self._refusal(rules.SYNTAX, event, message, hint)

    def _map(self, depth: int) -> Json:
        mapping: Json = {}
        lines: dict[str, int] = {}
        while type(event := next(self.events)) is not events.MappingEndEvent:
            if type(event) is events.ScalarEvent and event.value == "<<" and event.implicit[0]:
                self._merge(mapping, event, self._value(next(self.events), depth))
                continue
            key = self._key(event, depth)
            if key in lines:
                self._repeated(event, key, lines[key])
            lines[key] = self._line(event)
            reads_octal_outside = self.reads_octal
            self.reads_octal = reads_octal_outside or key == "patch"
            mapping[key] = self._value(next(self.events), depth)
            self.reads_octal = reads_octal_outside
        return mapping

    def _repeated(self, event: Any, key: str, first_line: int) -> None:
        self.repeated_keys += 1
        if self.repeated_keys > MAX_FAULTS:
            message = f"more than {MAX_FAULTS} keys are repeated, so the rest of the file was not read"
            raise self._refusal(rules.LIMIT, event, message, "put --- between documents")
        message = f"the key {key} is already set on line {first_line}"
        self.findings.append(rules.REPEATED_KEY.at(self._at(event), message, "keep one of the two"))

    def _merge(self, mapping: Json, event: Any, merged: Any) -> None:
        """Apply a merge key, `<<`. In a list of maps the first one wins."""
        others = merged if isinstance(merged, list) else [merged]
        for other in reversed(others):
            if not isinstance(other, dict):
                raise self._refusal(rules.SYNTAX, event, "<< merges only maps", "give it an alias of a map")
            if self.keys_as_typed:  # in our own files, as YAML specifies, the map's own keys win
                mapping.update(other | mapping)
            else:  # in kubectl, a merge overrides the keys above it
                mapping.update(other)

    def _key(self, event: Any, depth: int) -> str:
        if type(event) is events.ScalarEvent:
            key: str = event.value if self.keys_as_typed else self._scalar(event, as_key)
            if event.anchor:
                self.anchors[event.anchor] = key
            return key
        aliased = self._value(event, depth)
        if isinstance(aliased, str | int | float):
            return as_key(aliased)
        hint = "quote text that starts with { or [; render a Helm template before reading it"
        raise self._refusal(rules.SYNTAX, event, "a key must be text", hint)

    def _scalar(self, event: Any, convert: Any) -> Any:
        try:
            return convert(_resolve_event(event))
        except ValueError as error:
            hint = "quote it if it is text"
            message = f"{event.value or 'empty'}: {error}"
            if self._is_confidential(event):
                message = "YAML cannot read this value"
            raise self._refusal(rules.SYNTAX, event, message, hint) from None

    def _copy(self, value: Any, alias: Any, depth: int) -> Any:
        """Expand an alias, counting its values so that a small file cannot fill the memory."""
        self.aliased_values += 1
        if isinstance(value, str):
            self.aliased_values += len(value) // 64  # long text counts as several values
        if self.aliased_values > MAX_ALIASED_VALUES:
            message = f"aliases expand to more than {MAX_ALIASED_VALUES:,} values"
            raise self._refusal(rules.LIMIT, alias, message, "use fewer aliases, or split the file")
        if not isinstance(value, dict | list):
            return value
        if depth >= MAX_DEPTH:
            raise self._too_deep(alias)
        if isinstance(value, list):
            return [self._copy(item, alias, depth + 1) for item in value]
        return {key: self._copy(item, alias, depth + 1) for key, item in value.items()}

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> Finding:
        mark: Any = error.problem_mark or error.context_mark
        location = self.source.at(mark.line, mark.column)
        before = "".join(self.source.lines[mark.line : mark.line + 1])[: mark.column]
        still_open = sum(map(before.count, "[{")) - sum(map(before.count, "]}"))
        if still_open > MAX_DEPTH:  # libyaml looks ahead along a line, and may meet a limit of its own first
            return too_deep(location)
        nearby = "\n".join(self.source.lines[max(mark.line - 1, 0) : mark.line + 1])
        hint = next((hint for sign, hint in _CAUSES.items() if sign in nearby), _GENERAL_HINT)
        if "\n>>>>>>> " in self.source.text:
            hint = "resolve the merge conflict in this file"
        return rules.SYNTAX.at(location, " ".join(filter(None, (error.problem, error.context))), hint)

    def _too_deep(self, event: Any) -> Refusal:
        return Refusal(too_deep(self._at(event)))

    def _refusal(self, rule: Rule, event: Any, message: str, hint: str) -> Refusal:
        return Refusal(rule.at(self._at(event), message, hint))

    def _is_confidential(self, event: Any) -> bool:
        return self.source.is_confidential(event.start_mark.line)

    def _written(self, event: Any) -> str:
        return self.source.text[event.start_mark.index : event.end_mark.index]

    def _line(self, event: Any) -> int:
        return int(event.start_mark.line) + 1

    def _at(self, event: Any) -> Location:
        return self.source.span(event.start_mark, event.end_mark)


def _resolve_event(event: Any) -> Scalar:
    """The value of a scalar, by its tag or else by its spelling. Raises ValueError if the two disagree."""
    text: str = event.value
    if event.tag is None:
        is_unquoted = event.implicit[0]
        return resolve(text) if is_unquoted else text
    tag = event.tag.removeprefix(_TAG)
    if tag == "binary":
        return base64.b64decode(text).decode(errors="replace")
    if tag not in _TAGGED_TYPES:
        return text
    scalar = resolve(text)
    if type(scalar) not in _TAGGED_TYPES[tag]:
        raise ValueError(f"not a !!{tag}")
    return scalar
