"""`schema add`, `schema export`, and kubeconform on what is exported."""

import json
import shutil
import subprocess

import jsonschema
import pytest
import yaml

needs_kubeconform = pytest.mark.skipif(not shutil.which("kubeconform"), reason="kubeconform is not on PATH")

CRD = """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com, uid: abc}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}
"""
WIDGET = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "size": "big"}
BARE = {
    "type": "object",
    "additionalProperties": False,
    "properties": {
        "size": {"type": ["integer", "null"]},
        "port": {"oneOf": [{"type": "string"}, {"type": "integer"}]},
    },
}


@pytest.mark.parametrize(
    "text",
    [
        CRD,
        f"{{{{- if .Values.crds.managed }}}}\n{CRD}{{{{- end }}}}\n",
        f"apiVersion: v1\nkind: Namespace\nmetadata: {{name: a}}\n---\n{CRD}",
    ],
    ids=["plain", "helm", "bundle"],
)
def test_a_pinned_definition_judges_its_objects(repo, judge, text):
    assert repo.run("schema", "add", "-", input=text).code == 0
    assert list(repo.files("crds")) == ["crds/widgets.example.com.yaml"]
    assert "uid" not in repo.read("crds/widgets.example.com.yaml")
    assert judge(WIDGET) == ["wrong-type size"]


def test_a_bare_schema_needs_to_be_told_its_kind(repo, judge):
    repo.write("schema.json", BARE)
    assert "--kind" in repo.run("schema", "add", "schema.json").out
    assert (
        repo.run("schema", "add", "schema.json", "--api-version", "example.com/v1", "--kind", "Widget").code
        == 0
    )
    assert judge(WIDGET | {"port": "http", "other": 1}) == ["wrong-type size", "unknown-field other"]


@pytest.mark.parametrize(
    "text",
    [
        "a: b",
        "a: [",
        CRD.replace("widgets.example.com", "../../escape"),
        CRD.replace("type: integer", "type: whole"),
        CRD.replace("scope: Cluster", "scope: {{ .Values.scope }}"),
        CRD + "---\n" + CRD.replace("storage: true", "storage: false"),
    ],
)
def test_nothing_is_pinned_from_a_bad_file(repo, text):
    result = repo.report("schema", "add", "-", input=text)
    assert (result.code, repo.files(".")) == (1, {})
    assert all(finding["line"] for finding in result.findings)


def test_upstreams_helm_template_and_bare_schema(repo, shared):
    chart, bare = (
        next(shared.glob("upstream/kruise/*.helm.yaml")),
        shared / "upstream/coreweave/nodepool_v1alpha1.json",
    )
    assert repo.run("schema", "add", chart).code == 0
    assert repo.run("schema", "add", "-", input=bare.read_text()).code == 0
    assert len(repo.files("crds")) == 2
    pinned = yaml.safe_load(repo.read("crds/nodepools.compute.coreweave.com.yaml"))["spec"]
    wrapped = yaml.safe_load(
        (shared / "upstream/coreweave/compute.coreweave.com_nodepools.yaml").read_text()
    )["spec"]
    assert (pinned["scope"], pinned["names"]) == (wrapped["scope"], wrapped["names"])
    ours, theirs = (
        each["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"] for each in (pinned, wrapped)
    )
    assert ours == theirs


@pytest.fixture(scope="module")
def exported(new_repo):
    repo = new_repo()
    repo.run("schema", "add", "-", input=CRD)
    assert repo.run("schema", "export", "schemas").code == 0
    return repo


@pytest.mark.parametrize(
    "file", ["example.com/widget_v1", "kueue.x-k8s.io/clusterqueue_v1beta2", "v1/namespace_v1"]
)
def test_exported_schemas_are_strict_json_schema(exported, file):
    schema = json.loads(exported.read(f"schemas/{file}.json"))
    jsonschema.Draft4Validator.check_schema(schema)
    validator = jsonschema.Draft4Validator(schema)
    assert validator.is_valid({"metadata": {"name": "a", "creationTimestamp": None}})
    assert not validator.is_valid({"metadata": {"nmae": "a"}})
    assert not validator.is_valid({"other": 1})


@needs_kubeconform
def test_kubeconform_finds_the_exported_schemas(exported):
    exported.write(
        "all.yaml",
        [WIDGET | {"size": 1}, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}],
    )
    location = "schemas/{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json"
    command = ["kubeconform", "-strict", "-summary", "-schema-location", location, "all.yaml"]
    assert (
        "Valid: 2"
        in subprocess.run(command, cwd=exported.root, capture_output=True, text=True, check=True).stdout
    )


@needs_kubeconform
def test_kubeconforms_findings_get_a_line(repo):
    repo.write("all.yaml", CRD + "---\n" + yaml.dump(WIDGET))
    findings = repo.report("validate", "all.yaml", "--only", "server", "--kubeconform").findings
    assert [(found["rule"], found["field"], found["line"]) for found in findings] == [
        ("wrong-type", "size", 18),
        ("kubeconform", "size", 18),
    ]


def test_a_missing_kubeconform_is_a_finding(repo, monkeypatch):
    monkeypatch.setenv("PATH", str(repo.root))
    result = repo.report("validate", "-", "--kubeconform", input=CRD)
    assert (result.code, result.findings[-1]["message"]) == (1, "kubeconform is not on PATH")


def test_the_specs_schema_is_printed(repo):
    assert "pools" in repo.run("schema", "spec").out


def widget_crd(group="example.com", version="v1", spec=None):
    schema = {"type": "object", "properties": {"spec": spec or {"type": "object"}}}
    served = {"name": version, "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"widgets.{group}"},
        "spec": {
            "group": group,
            "scope": "Cluster",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [served],
        },
    }


def test_a_kind_is_not_pinned_twice(repo):
    repo.write("crds/z.yaml", widget_crd())
    repo.write("new.yaml", widget_crd(version="v2"))
    [finding] = repo.report("schema", "add", "new.yaml").findings
    assert (finding["file"], list(repo.files("crds"))) == ("crds/z.yaml", ["crds/z.yaml"])


@pytest.mark.parametrize(
    "change",
    [
        {"group": "../elsewhere"},
        {"version": "v1/../../../elsewhere"},
        {"spec": {"type": "object", "anyOf": [{"$ref": "file:///elsewhere.json"}]}},
    ],
)
def test_a_pinned_definition_cannot_steer_the_export_elsewhere(repo, change):
    repo.write("crds/widget.yaml", widget_crd(**change))
    repo.run("schema", "export", "schemas")
    written = {path: content for path, content in repo.files(".").items() if not path.startswith("crds/")}
    assert written
    assert not [
        path
        for path, content in written.items()
        if "widget" in path or "elsewhere" in path or b"elsewhere.json" in content
    ]
