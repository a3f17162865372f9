"""Structural schemas, metadata, and what is served."""

import pytest

TEXT = "{type: string}"
KEYED = """
    type: array
    x-kubernetes-list-type: map
    x-kubernetes-list-map-keys: [port, protocol]
    items:
      type: object
      required: [port]
      properties: {port: {type: integer}, protocol: {type: string, default: TCP}}
"""
EITHER = """
    type: object
    properties: {a: {type: string}, b: {type: string}}
    oneOf: [{required: [a]}, {required: [b]}]
"""
EMBEDDED = "{type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}"


def fields(**schemas):
    return (
        "{type: object, properties: {" + ", ".join(f"{key}: {text}" for key, text in schemas.items()) + "}}"
    )


def named(kind, api_version="v1", **metadata):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"} | metadata}


@pytest.mark.parametrize(
    ("schema", "spec", "expected"),
    [
        (fields(a=TEXT), "{b: x}", ["unknown-field spec.b"]),
        (fields(a=TEXT), "{a: null}", ["explicit-null spec.a"]),
        (fields(a="{type: string, nullable: true}"), "{a: null}", []),
        (fields(a="{type: string, default: x}"), "{a: null}", []),
        ("{type: array, items: {type: string}}", "[null]", ["wrong-type spec[0]"]),
        ("{type: object, required: [a], properties: {a: {type: string, default: x}}}", "{}", []),
        ("{type: object, x-kubernetes-preserve-unknown-fields: true}", "{a: {b: null}}", []),
        ("{type: object}", "{a: 1}", ["unknown-field spec.a"]),
        ("{type: integer}", "true", ["wrong-type spec"]),
        ("{type: integer}", "1.0", []),
        ("{type: integer, format: int32}", "2147483648", ["wrong-type spec"]),
        ("{type: number, minimum: 0, exclusiveMinimum: true}", "0", ["invalid-value spec"]),
        ("{type: number, maximum: 1, multipleOf: 0.1}", "0.3", []),
        ("{type: integer, multipleOf: 2}", "3", ["invalid-value spec"]),
        ("{x-kubernetes-int-or-string: true}", "0.5", ["wrong-type spec"]),
        ("{type: string, maxLength: 2}", "éé", []),
        (r"{type: string, pattern: '^(?i)\pL[[:digit:]]\z'}", "É1", []),
        ("{type: string, pattern: '^a$'}", r'"a\n"', ["invalid-value spec"]),
        ("{type: string, pattern: '^(a+)+$'}", "a" * 200 + "b", ["invalid-value spec"]),
        (
            "{type: array, items: {type: integer}, x-kubernetes-list-type: set}",
            "[1, 2, 1]",
            ["duplicate-entry spec[2]"],
        ),
        (KEYED, "[{port: 1}, {port: 1, protocol: UDP}]", []),
        (KEYED, "[{port: 1}, {port: 1, protocol: TCP}]", ["duplicate-entry spec[1]"]),
        (EITHER, "{a: x}", []),
        (EITHER, "{}", ["invalid-value spec"]),
        (EITHER, "{a: x, b: x}", ["invalid-value spec"]),
        (EMBEDDED, "{apiVersion: v1, kind: Pod, other: 1}", []),
        (EMBEDDED, "{apiVersion: v1, kind: A, metadata: {generateName: .}}", []),
        (
            EMBEDDED,
            "{apiVersion: v1, kind: A, metadata: {generateName: a/}}",
            ["invalid-metadata spec.metadata.generateName"],
        ),
        (EMBEDDED, "{apiVersion: v1}", ["invalid-metadata spec.kind"]),
        (
            EMBEDDED,
            "{apiVersion: v1, kind: Pod, metadata: {lables: {}}}",
            ["unknown-field spec.metadata.lables"],
        ),
    ],
)
def test_a_value_against_its_schema(widget, schema, spec, expected):
    assert widget(schema, spec) == expected


@pytest.mark.parametrize(
    ("format", "good", "bad"),
    [
        ("date-time", "2030-01-31T12:00:00+01:00", "2030-02-30T12:00:00Z"),
        ("duration", "3 days", "soon"),
        ("byte", "YQ==", "YQ"),
        ("ipv4", "192.0.2.1", "192.0.2"),
        ("cidr", "2001:db8::/32", "10.0.0.0/33"),
        ("uri", "https://example.com/a", "example.com"),
        ("uuid", "123e4567-e89b-12d3-a456-426614174000", "123"),
        ("hostname", "a.example.com", "a_b"),
    ],
)
def test_formats(widget, format, good, bad):
    schema = {"type": "array", "items": {"type": "string", "format": format}}
    assert widget(schema, [good, bad]) == ["invalid-value spec[1]"]


@pytest.mark.parametrize(
    ("schema", "spec", "hint"),
    [
        (fields(cohortName=TEXT), "{cohort: a}", "did you mean cohortName?"),
        ("{type: string, enum: [Hold, None]}", "hold", "did you mean Hold?"),
        (TEXT, "570", "quote it"),
        (TEXT, "true", "quote it"),
    ],
)
def test_hints(widget, judge, schema, spec, hint):
    widget(schema, spec)
    assert [finding["hint"] for finding in judge.result.findings] == [hint]


@pytest.mark.parametrize(
    ("metadata", "field"),
    [
        ({"name": "A"}, "name"),
        ({"name": ""}, "name"),
        ({"namespace": "a.b"}, "namespace"),
        ({"labels": {"a": "b c"}}, "labels.a"),
        ({"annotations": {"a/b/c": ""}}, "annotations[a/b/c]"),
        ({"annotations": {"a": "é" * 2**17}}, "annotations"),
        ({"finalizers": ["mine"]}, "finalizers[0]"),
    ],
)
def test_metadata(judge, metadata, field):
    assert judge(named("ConfigMap", **metadata)) == [f"invalid-metadata metadata.{field}"]


def test_what_a_server_adds_or_ignores_passes(judge):
    queue = named("ClusterQueue", "kueue.x-k8s.io/v1beta2", namespace="Ignored", creationTimestamp=None)
    assert (
        judge(
            [
                queue | {"status": {"pendingWorkloads": None}},
                named("ClusterRole", "rbac.authorization.k8s.io/v1", name="a:B"),
            ]
        )
        == []
    )


@pytest.mark.parametrize(
    ("kind", "api_version", "versions", "hint"),
    [
        ("CronJob", "batch/v1beta1", {}, "use batch/v1"),
        ("Ingress", "extensions/v1beta1", {}, "networking.k8s.io"),
        ("Deploymnet", "apps/v1", {}, "did you mean Deployment?"),
        ("ValidatingAdmissionPolicy", "admissionregistration.k8s.io/v1", {"kubernetes": "1.29"}, "v1beta1"),
        ("ClusterQueue", "kueue.x-k8s.io/v1beta2", {"kueue": "0.14"}, "use kueue.x-k8s.io/v1beta1"),
        ("Cohort", "kueue.x-k8s.io/v1alpha1", {"kueue": "0.13"}, "use kueue.x-k8s.io/v1beta1"),
    ],
)
def test_an_api_version_that_is_not_served(judge, kind, api_version, versions, hint):
    assert judge(named(kind, api_version), **versions) == ["api-version-not-served apiVersion"]
    assert hint in judge.result.findings[0]["hint"]


def test_an_unknown_kind_says_how_to_add_it(repo, judge):
    assert judge(named("Widget", "example.com/v1")) == ["missing-schema kind"]
    assert "schema add" in judge.result.findings[0]["hint"]
    result = repo.report("validate", "new.yaml", "--only", "server", "--ignore-missing-schemas")
    assert (result.code, result.rules("note")) == (0, ["missing-schema"])


def test_a_definition_among_the_inputs_wins_over_a_pinned_one(repo, widget):
    assert widget("{type: integer}", "1") == []
    repo.write("crd.json", repo.read("crds/widget.yaml").replace('"integer"', '"string"'))
    assert repo.report("validate", "new.yaml", "crd.json", "--only", "server").rules() == ["wrong-type"]


@pytest.mark.parametrize(
    "schema",
    ["{type: object, properties: 3}", "{type: text}", "{$ref: other}", "{type: array, items: {type: 1}}"],
)
def test_a_broken_definition_is_a_finding_on_its_objects(widget, schema):
    assert widget(schema, "[1]") == ["bad-definition kind"]


def test_a_definition_cannot_drop_the_version_that_it_stored(repo, widget, judge):
    widget("{type: integer}", "1")
    old = repo.read("crds/widget.yaml")
    assert judge(old.replace('"v1"', '"v2"'), old) == ["immutable-field spec.versions"]


def test_text_that_passed_in_one_object_is_no_excuse_for_another(widget):
    schema = "{type: array, items: {type: object, required: [a], properties: {a: {type: string}, b: {type: string}}}}"
    assert widget(schema, "[{a: x, b: x}]") == []
    assert widget(schema, "[{b: x}]") == ["missing-field spec[0].a"]


def test_the_formats_for_names_count_from_kubernetes_1_35(widget):
    assert widget("{type: string, format: k8s-short-name}", "A") == []
    assert widget("{type: string, format: k8s-short-name}", "A", kubernetes="1.35") == ["invalid-value spec"]


def test_a_pinned_definition_that_allows_anything_keeps_the_webhooks_rules(repo, widget, judge):
    widget("{x-kubernetes-preserve-unknown-fields: true}", "1")
    crd = repo.read("crds/widget.yaml").replace("example.com", "kueue.x-k8s.io").replace("Widget", "Cohort")
    repo.write("crds/widget.yaml", crd.replace('"name": "v1"', '"name": "v1beta2"'))
    cohort = named("Cohort", "kueue.x-k8s.io/v1beta2")
    assert judge(cohort | {"spec": {"new": 1, "fairSharing": {"weight": -1}}}) == [
        "webhook-rule spec.fairSharing.weight"
    ]
    assert judge(cohort | {"spec": {"resourceGroups": 1}}) == [
        "unfamiliar-shape spec.resourceGroups (warning)"
    ]


def test_a_bad_name_is_not_excused_by_a_previous_object_that_cannot_exist(judge):
    cohort = named("Cohort", "kueue.x-k8s.io/v1beta2", name="A")
    assert judge(cohort, cohort) == ["invalid-metadata metadata.name"]


def test_an_object_has_one_controller(judge):
    owner = {"apiVersion": "v1", "kind": "Node", "name": "a", "uid": "a", "controller": True}
    assert judge(named("ConfigMap", ownerReferences=[owner, owner])) == []
    assert judge(named("ConfigMap", ownerReferences=[owner, owner | {"uid": "b"}])) == [
        "invalid-metadata metadata.ownerReferences[1].controller"
    ]
