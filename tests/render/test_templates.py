import json
import shutil
import subprocess
import sys

import pytest
import yaml
from cases import scalars

NAMESPACE = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: {{ name }}\n"
QUEUE = "queues: {a: {namespaces: [a]}}"


def test_a_template_of_the_same_path_overrides_the_built_in_one(repo):
    repo.write(
        "templates/kubernetes/namespace.yaml.j2", NAMESPACE + "  labels:\n    env: {{ environment }}\n"
    )
    assert repo.render(QUEUE, name="y").code == 0
    metadata = repo.objects("y")["Namespace/a"]["metadata"]
    assert metadata["labels"] == {"env": "y"}
    assert metadata["annotations"]["kustomize.toolkit.fluxcd.io/prune"] == "disabled"


def test_the_examples_render_the_same_in_the_sandbox(repo, project):
    for file in [*project.glob("environments/**/*.*"), *project.glob("templates/**/*.j2")]:
        repo.write(file.relative_to(project), file.read_bytes())
    assert repo.run("render").code == 0
    for name in ("dev", "prod", "amd", "batch"):
        assert repo.objects(name) == type(repo)(project).objects(name)


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("{{ environment }}", "y"),
        ("team-{{ environment }}-{{ 1 }}", "team-y-1"),
        ("'{{ environment }}'", "y"),
        ('"{{ environment }}"', "y"),
        ("Queue {{ environment }} is full", "Queue y is full"),
        ("{{ environment }}:80", "y:80"),
        ('|-\n      up{env="{{ environment }}"} > {{ "0.5" }}', 'up{env="y"} > 0.5'),
        ("a {{ 'b, c' | raw }}", "a b, c"),
    ],
)
def test_a_value_inside_other_text_brings_no_quotes(repo, written, text):
    repo.write("templates/kubernetes/namespace.yaml.j2", f"{NAMESPACE}  annotations:\n    a: {written}\n")
    assert repo.render(QUEUE, name="y").code == 0
    assert repo.objects("y")["Namespace/a"]["metadata"]["annotations"]["a"] == text


@pytest.mark.parametrize("body", ["resources: []", "resources: ["])
def test_an_overridden_kustomization_must_list_every_object(repo, body):
    header = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"
    repo.write("templates/kustomize/kustomization.yaml.j2", header + body)
    assert repo.render(QUEUE).rules("error") == ["broken-template"]
    repo.write("templates/kustomize/kustomization.yaml.j2", header + "resources: {{ resources }}")
    assert repo.render(QUEUE).code == 0


def test_a_misnamed_template_is_reported(repo):
    repo.write("templates/kubernetes/namespaces.yaml.j2", NAMESPACE)
    [finding] = (found for found in repo.render(QUEUE).findings if found["rule"] == "unused-template")
    assert finding["hint"] == "did you mean kubernetes/namespace.yaml.j2?"


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("{% if %}", "broken-template"),
        ("  labels: {{ nmae }}", "broken-template"),
        ('  generateName: prefix-{{ "a, b" }}', "broken-template"),
        ("  lables: {}", "unknown-field"),
        ("  uid: {{ name.__class__.__mro__ }}", "broken-template"),
        ("  uid: {{ self.__init__.__globals__ }}", "broken-template"),
        ("  uid: {{ lipsum.__globals__.os.environ }}", "broken-template"),
        ('{% include "../environments/test.yaml" %}', "broken-template"),
        ('{% include "/etc/hostname" %}', "broken-template"),
        ('{% include "kubernetes/namespace.yaml.j2" %}', "limit-exceeded"),
        ("  uid: {{ (name * 10 ** 10) | length }}", "limit-exceeded"),
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "limit-exceeded"),
    ],
)
def test_a_broken_or_hostile_template_is_a_finding_at_its_line(repo, monkeypatch, line, rule):
    monkeypatch.setattr("apportion.render.sandbox.MAX_SECONDS", 0.5)
    repo.write("templates/kubernetes/namespace.yaml.j2", f"{NAMESPACE}{line}\n")
    [finding] = (found for found in repo.render(QUEUE).findings if found["severity"] == "error")
    assert (finding["rule"], finding["file"], finding["line"]) == (
        rule,
        "templates/kubernetes/namespace.yaml.j2",
        5,
    )


def test_included_files_are_gated_patched_and_located(repo):
    repo.write(
        "environments/extra/a.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: a}\ndata: {k: '${HOME}'}",
    )
    repo.write(
        "environments/extra/b.yaml.j2",
        "{% for name in queues %}\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: b, namespace: {{ name }}}\n{% endfor %}",
    )
    spec = f"{QUEUE}\ninclude: [extra]\npatch: {{ConfigMap: {{immutable: true}}}}"
    assert repo.render(spec).code == 0
    a, b = repo.objects()["ConfigMap/a/a"], repo.objects()["ConfigMap/a/b"]
    assert (a["immutable"], b["immutable"]) == (True, True)
    assert a["metadata"]["annotations"] == {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}
    repo.write(
        "environments/extra/a.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: a}\ndata: {k: 1}",
    )
    [error] = (found for found in repo.render(spec).findings if found["severity"] == "error")
    assert (error["file"], error["line"]) == ("environments/extra/a.yaml", 4)


def test_every_string_reaches_kubernetes_as_itself(repo):
    texts = [
        "y",
        "12345e7",
        "0o14",
        "a\nb",
        "a\n",
        "{{ 1 + 1 }}",
        "{% x",
        " a",
        "a: b # c",
        "\u2028\x85\x7f",
        "🙂",
        "~",
    ]
    priorities = {f"p{index}": {"value": index, "description": text} for index, text in enumerate(texts)}
    result = repo.render(f"""
        priorities: {yaml.dump(priorities, default_style=chr(34), default_flow_style=True, width=10**6).strip()}
        pools: {{no: {{labels: {{on: 12345e7, octal: 010, flag: true}}}}}}
        queues: {{y: {{namespaces: [n, 1e3], quota: {{no: {{cpu: 1}}}}}}}}
    """)
    assert result.code == 0, result
    objects = repo.objects()
    assert [objects[f"WorkloadPriorityClass/{name}"]["description"] for name in priorities] == texts
    assert objects["ResourceFlavor/no"]["spec"]["nodeLabels"] == {
        "on": "12345e7",
        "octal": "010",
        "flag": "true",
    }
    assert 'name: "y"\n  namespace: "1e3"\n' in repo.read("out/test/manifests/localqueue-1e3.y.yaml")


def test_kubectls_scalars_survive_as_text(repo):
    texts = [case["scalar"] for case in scalars()]
    annotations = {f"k{index}": text for index, text in enumerate(texts)}
    assert (
        repo.render(
            f"{QUEUE}\npatch: {json.dumps({'ClusterQueue': {'metadata': {'annotations': annotations}}})}"
        ).code
        == 0
    )
    assert repo.objects()["ClusterQueue/a"]["metadata"]["annotations"] == annotations
    assert repo.run("validate").code == 0


def test_names_stay_text_in_the_readme(repo):
    assert repo.render("scheduler: armada\nqueues: {'a|<b>\"]': {}}").code == 0
    readme = repo.read("out/test/README.md")
    assert '- **a\\|\\<b\\>"\\]**' in readme
    assert '["a#124;#60;b#62;#34;#93;"]' in readme


def test_a_templated_secret_is_not_quoted(repo):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a, namespace: a}\nstringdata: {k: hunter2}"
    repo.write("environments/extra/a.yaml.j2", secret)
    repo.render("include: [extra]")
    result = repo.run("render")
    assert (result.code, "a.yaml.j2:4" in result.out, "hunter2" in result.out) == (1, True, False)


def test_a_linked_folder_within_an_included_one_is_included(repo):
    repo.write("shared/a.yaml", "apiVersion: v1\nkind: Namespace\nmetadata: {name: shared}")
    extra = repo.write("environments/extra/empty.yaml", "").parent
    (extra / "link").symlink_to("../../shared")
    (extra / "loop").symlink_to(".")
    assert repo.render("include: [extra]").code == 0
    assert list(repo.objects()) == ["Namespace/shared"]
    (extra / "away").symlink_to("../../..")
    assert repo.render("include: [extra]").rules() == ["outside-repository"]


def test_a_copy_of_the_built_in_templates_changes_no_byte(repo, project):
    shutil.copytree(project / "environments", repo.root / "environments")
    assert repo.run("render").code == 0
    shutil.copytree(project / "templates", repo.root / "templates")
    assert repo.run("render", "--check").code == 0


def test_built_in_templates_and_plain_specs_need_neither_jinja_nor_pyyaml(repo):
    repo.write("environments/prod.yaml", "version: 1\nqueues:\n  vision: {namespaces: [vision]}\n")
    command = [sys.executable, "-X", "importtime", "-m", "apportion", "render"]
    imports = subprocess.run(
        command, cwd=repo.root, capture_output=True, text=True, check=True
    ).stderr.split()
    assert "minijinja" in imports
    assert not {"jinja2", "yaml"}.intersection(imports)
