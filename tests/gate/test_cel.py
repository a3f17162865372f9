"""CEL rules, on creation and on update."""

from pathlib import Path

import pytest
import yaml

EXPRESSIONS = yaml.safe_load(Path(__file__).with_name("expressions.yaml").read_text())
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
FIXED = "self == oldSelf"


def ruled(schema, rule, **more):
    return schema | {"x-kubernetes-validations": [{"rule": rule, **more}]}


def fields(**properties):
    return {"type": "object", "properties": properties}


def keyed(**properties):
    items = fields(name=TEXT, **properties) | {"required": ["name"]}
    return {
        "type": "array",
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["name"],
        "items": items,
    }


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_kubernetes_libraries(widget, judge, expression):
    rules = [{"rule": expression}, {"rule": f"!({expression})", "message": "negated"}]
    assert widget(TEXT | {"x-kubernetes-validations": rules}, "a") == ["cel-rule spec"]
    assert judge.result.findings[0]["message"] == "spec: negated"


@pytest.mark.parametrize(
    ("schema", "rule", "good", "bad"),
    [
        (
            fields(**{"a-b": NUMBER, "if": NUMBER}),
            "self.a__dash__b < self.__if__",
            {"a-b": 1, "if": 2},
            {"a-b": 2, "if": 1},
        ),
        (fields(a=NUMBER | {"default": 3}), "self.a == 3", {}, {"a": 1}),
        (fields(a=TEXT | {"nullable": True}), "!has(self.a)", {"a": None}, {"a": "x"}),
        (fields(a=NUMBER), "self.a >= 0", {"a": 0}, {}),
        ({"type": "number"}, "self / 2.0 == 0.5", 1, 2),
        (TEXT | {"format": "byte"}, "size(self) == 1", "YQ==", "YWI="),
        (TEXT | {"format": "duration"}, "self > duration('1h')", "1d", "5m"),
        (
            fields(a=TEXT | {"format": "date-time"}, b=TEXT | {"format": "date-time"}),
            "has(self.a) && self.a < self.b && self.a.getFullYear() == 2030",
            {"a": "2030-01-01T12:00:00+09:00", "b": "2030-01-01T04:00:00Z"},
            {"a": "2030-01-01T04:00:00Z", "b": "2030-01-01T12:00:00+09:00"},
        ),
    ],
)
def test_values_have_the_types_of_their_schema(widget, schema, rule, good, bad):
    assert widget(ruled(schema, rule), good) == []
    assert widget(ruled(schema, rule), bad) == ["cel-rule spec"]


def test_a_message_expression_and_a_field_path(widget, judge):
    schema = fields(a=fields(**{"b.c": NUMBER}))
    more = {
        "messageExpression": "'it is ' + string(self.a.b__dot__c)",
        "message": "plain",
        "fieldPath": ".a['b.c']",
    }
    assert widget(ruled(schema, "false", **more), {"a": {"b.c": 3}}) == ["cel-rule spec.a[b.c]"]
    assert judge.result.findings[0]["message"].endswith("it is 3")
    widget(ruled(schema, "false", **more), {})
    assert judge.result.findings[0]["message"].endswith("plain")


@pytest.mark.parametrize(
    "rule", ["self.unheardOf()", "self +", "self.all(a, self.all(b, self.all(c, true)))"]
)
def test_a_rule_that_cannot_be_evaluated_never_passes(widget, rule):
    assert widget(ruled({"type": "array", "items": NUMBER}, rule), list(range(1000))) == [
        "cel-unevaluable spec"
    ]


@pytest.mark.parametrize(
    ("schema", "old", "new", "expected"),
    [
        (ruled(TEXT, FIXED), None, "a", []),
        (ruled(TEXT, FIXED), "a", "b", ["immutable-field spec"]),
        (ruled(TEXT, "self != 'oldSelf'"), None, "oldSelf", ["cel-rule spec"]),
        (fields(a=ruled(TEXT, FIXED), b=TEXT), {"b": "x"}, {"a": "x"}, []),
        (
            fields(a=ruled(TEXT, FIXED) | {"default": "x"}, b=TEXT),
            {"b": "x"},
            {"a": "y"},
            ["immutable-field spec.a"],
        ),
        (ruled(keyed(), FIXED), [{"name": "a"}, {"name": "b"}], [{"name": "b"}, {"name": "a"}], []),
        (ruled({"type": "array", "items": TEXT}, FIXED), ["a", "b"], ["b", "a"], ["immutable-field spec"]),
        (
            keyed(size=ruled(NUMBER, "self >= oldSelf")),
            [{"name": "a", "size": 1}, {"name": "b", "size": 5}],
            [{"name": "b", "size": 4}, {"name": "a", "size": 1}],
            ["immutable-field spec[0].size"],
        ),
        (ruled(NUMBER, "self > oldSelf.orValue(5)", optionalOldSelf=True), None, 3, ["cel-rule spec"]),
        (ruled(NUMBER, "self > oldSelf.orValue(5)", optionalOldSelf=True), 2, 3, []),
    ],
)
def test_transition_rules(widget, schema, old, new, expected):
    assert widget(schema, new, old) == expected


@pytest.mark.parametrize(
    ("schema", "rule"), [(NUMBER | {"maximum": 1}, "invalid-value"), (ruled(NUMBER, "self <= 1"), "cel-rule")]
)
def test_an_update_may_keep_a_bad_value_but_not_change_it(widget, schema, rule):
    schema = fields(a=schema, b=TEXT)
    assert widget(schema, {"a": 2, "b": "x"}, {"a": 2}) == [f"{rule} spec.a (warning)"]
    assert widget(schema, {"a": 3}, {"a": 2}) == [f"{rule} spec.a"]
    assert widget(schema, {"a": 2, "b": "x"}, {"a": 2}, kubernetes="1.29") == [f"{rule} spec.a"]
