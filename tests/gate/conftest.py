import pytest
import yaml


def load(text):
    return yaml.load(text, yaml.CSafeLoader) if isinstance(text, str) else text


@pytest.fixture
def judge(repo):
    """The server's verdict on objects, given as data or YAML, as `rule field` with a warning marked."""

    def run(new, old=None, **versions):
        repo.write("new.yaml", load(new))
        repo.write("versions.yaml", {"version": 1, "versions": versions})
        previous = ["--previous", repo.write("old.yaml", load(old))] if old else []
        run.result = repo.report(
            "validate", "new.yaml", "--only", "server", "--context", "versions.yaml", *previous
        )
        return [
            " ".join(
                filter(None, (found["rule"], found["field"], found["severity"] != "error" and "(warning)"))
            )
            for found in run.result.findings
        ]

    return run


@pytest.fixture
def widget(repo, judge):
    """Judges the spec of a custom object against the schema of that spec."""

    def run(schema, spec, old=None, **versions):
        root = {"type": "object", "properties": {"spec": load(schema)}}
        version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": root}}
        names = {"kind": "Widget", "plural": "widgets"}
        repo.write(
            "crds/widget.yaml",
            {
                "apiVersion": "apiextensions.k8s.io/v1",
                "kind": "CustomResourceDefinition",
                "metadata": {"name": "widgets.example.com"},
                "spec": {"group": "example.com", "names": names, "scope": "Cluster", "versions": [version]},
            },
        )
        frame = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}}
        return judge(frame | {"spec": load(spec)}, old and frame | {"spec": load(old)}, **versions)

    return run
