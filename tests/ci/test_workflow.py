"""The workflow that `init` gives users, and the pre-commit hooks."""

import shlex

import pytest
import yaml
from ci.github import run_step

COMMIT = "0123456789abcdef" * 2 + "01234567"


@pytest.fixture
def workflow(repo):
    assert repo.run("init").code == 0
    return yaml.safe_load(repo.read(".github/workflows/apportion.yaml"))


@pytest.mark.parametrize(
    ("repository", "commit", "code"),
    [
        ("", "", 1),
        ("example/apportion", "main", 1),
        ("https://git.example.com/apportion", COMMIT, 1),
        ("example/apportion", COMMIT, 0),
    ],
)
def test_the_workflow_stops_until_the_tool_is_pinned(repo, workflow, repository, commit, code):
    pin = dict(zip(workflow["env"], (repository, commit), strict=True))
    result = run_step(workflow["jobs"]["check"]["steps"][0], repo.root, pin)
    assert result.returncode == code
    assert ("Set APPORTION_REPOSITORY" in result.stdout) == bool(code)


def test_the_workflow_runs_the_action_from_its_checkout_of_the_tool(workflow, project):
    *_, checkout, action = workflow["jobs"]["check"]["steps"]
    assert (project / action["uses"].removeprefix(f"./{checkout['with']['path']}/") / "action.yaml").is_file()


def test_the_hooks_pass_good_files_and_stop_bad_ones(repo, project):
    hooks = yaml.safe_load((project / ".pre-commit-hooks.yaml").read_text())
    render, validate = (shlex.split(hook["entry"])[1:] for hook in hooks)
    repo.run("init")
    assert repo.run(*render).code == 1
    repo.run("render")
    assert repo.run(*render).code == 0

    for name, code in [("research", 0), ("Research", 1)]:
        repo.write("namespace.yaml", {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        assert repo.run(*validate, "namespace.yaml").code == code
