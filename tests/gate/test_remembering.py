"""What a process remembers of earlier objects never changes the verdict on a later one."""

import pytest

from apportion.gate.admission import Gate
from apportion.gate.cel.narrowing import fields_of
from apportion.kube import memo
from apportion.kube.documents import to_yaml
from apportion.kube.manifest import read_manifests
from apportion.kube.source import Source
from apportion.kube.versions import Versions

OFTEN = 3  # a result is kept when it comes the second time, and used the third


def read(data, file="a.yaml"):
    return read_manifests(Source(file, to_yaml(data)), [])[0]


def definition(spec):
    root = {"type": "object", "properties": {"spec": spec}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": root}}
    names = {"kind": "Widget", "plural": "widgets"}
    return read(
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": "widgets.example.com"},
            "spec": {"group": "example.com", "scope": "Cluster", "names": names, "versions": [version]},
        }
    )


def widget(spec, file="a.yaml"):
    return read(
        {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": spec}, file
    )


def record(*rules, **properties):
    return {"type": "object", "properties": properties, "x-kubernetes-validations": list(rules)}


PART = record(size={"type": "integer"}, colour={"type": "string", "default": "red"})
PARTS = {"type": "array", "maxItems": 8, "items": PART}


def test_an_equal_object_keeps_its_own_file_and_gets_its_defaults():
    gate = Gate(Versions(), [definition(record(left=PART))])
    for number in range(OFTEN + 1):
        verdict = gate.admit(widget({"left": {"size": 1}}, f"{number}.yaml"))
        assert verdict.stored.data["spec"] == {"left": {"size": 1, "colour": "red"}}
        assert verdict.stored.origin.locate(()).file == f"{number}.yaml"


def test_another_definition_or_type_is_judged_afresh():
    lenient, strict = (
        Gate(Versions(), [definition(record(left=record(size={"type": "integer", "maximum": most})))])
        for most in (9, 0)
    )
    for _ in range(OFTEN):
        assert not lenient.admit(widget({"left": {"size": 1}})).findings
    assert strict.admit(widget({"left": {"size": 1}})).findings
    assert lenient.admit(widget({"left": {"size": True}})).findings


def test_a_rule_on_a_recurring_part_fails_at_each_place():
    part = record(inner=record({"rule": "self.size > 0"}, size={"type": "integer"}))
    gate = Gate(Versions(), [definition(record(parts=PARTS | {"items": part}))])
    findings = gate.admit(widget({"parts": [{"inner": {"size": 0}}] * 4})).findings
    assert [finding.field for finding in findings] == [f"spec.parts[{index}].inner" for index in range(4)]


@pytest.mark.parametrize(
    "rule",
    [
        "self.left == self.right",
        "self.left in self.parts",
        "self.parts.all(part, part == self.right)",
        "sets.contains(self.parts, [self.right])",
        "self.right.colour == 'red'",
        "has(self.right.colour) && self.right.colour != 'blue'",
        "self.?right.?colour.orValue('') == 'red'",
    ],
)
def test_a_rule_sees_every_field_that_it_depends_on(rule):
    gate = Gate(Versions(), [definition(record({"rule": rule}, left=PART, right=PART, parts=PARTS))])
    red, blue = {"colour": "red"}, {"colour": "blue"}
    for _ in range(OFTEN):
        assert not gate.admit(widget({"left": red, "right": red, "parts": [red]})).findings
    other = {"left": red, "right": blue, "parts": [blue if " in " in rule else red]}
    assert [finding.rule for finding in gate.admit(widget(other)).findings] == ["cel-rule"]


def test_a_message_quotes_its_own_object():
    rule = {"rule": "has(self.right)", "messageExpression": "self.left.colour"}
    gate = Gate(Versions(), [definition(record(rule, left=PART, right=PART))])
    for colour in ["red"] * OFTEN + ["blue"]:
        [finding] = gate.admit(widget({"left": {"colour": colour}})).findings
        assert finding.message.endswith(colour)


def test_a_rule_that_only_counts_reads_only_what_it_names():
    fields = fields_of("!has(self.cohort) || self.flavors.all(x, size(x.resources) == size(self.covered))")
    assert fields == ({"flavors", "all", "resources", "covered"}, {"cohort"})


def test_a_memo_stays_small_and_keeps_only_what_recurs():
    kept = memo.Memo()
    assert kept.wants("first", 1)
    kept.update(dict.fromkeys(range(-memo.KEPT_AT_ONCE, 0)))
    assert [kept.wants("small", 1) for _ in range(2)] == [False, True]
    for number in range(4 * memo.MAX_RESULTS + 2):
        if kept.wants(number // 2, 1):
            kept[number // 2] = 1
    assert 0 < len(kept) <= memo.MAX_RESULTS


def test_a_memo_keeps_a_large_result_only_when_it_recurs_and_not_many_of_them():
    kept = memo.Memo()
    for name in "aabbcc":
        if kept.wants(name, memo.MAX_BYTES // 2):
            kept[name] = 1
    assert list(kept) == ["c"]
    assert not kept.wants("d", memo.SMALL_BYTES + 1)
