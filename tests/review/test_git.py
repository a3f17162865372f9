"""Finding the base, and reading it without a trace."""

import os
import shutil
import subprocess
import sys

import pytest

SHRINK = "pools: {cpu: {nodes: 3}}"


@pytest.fixture
def branched(repo, edit):
    """A branch that shrinks a pool, while main has moved on."""
    edit()
    repo.commit()
    repo.git("switch", "-c", "feature")
    edit(SHRINK)
    repo.commit()
    repo.git("switch", "main")
    edit("priorities: {urgent: {value: 900}}")
    repo.commit()
    repo.git("switch", "feature")
    return repo


def objects(result):
    return [(change["action"], change["object"]) for change in result.json["changes"]]


@pytest.mark.parametrize("options", [[], ["--base", "main"]])
def test_the_base_is_where_the_branch_left_main(branched, options):
    result = branched.report("diff", *options)
    assert objects(result) == [("update", "NodePool/cpu")]
    assert result.json["base"] == branched.git("merge-base", "main", "HEAD")


def test_untracked_staged_and_reverted_files_count_as_they_stand(branched, edit):
    edit("priorities: {staged: {value: 1}}")
    branched.git("add", "-A")
    edit("priorities: {staged: {value: 1}, untracked: {value: 2}}")
    expected = [("create", "WorkloadPriorityClass/staged"), ("create", "WorkloadPriorityClass/untracked")]
    assert objects(branched.report("diff")) == expected


def test_nothing_is_written(branched):
    for path in (branched.root / "out").rglob("*.yaml"):
        os.utime(path, (1, 1))  # so that Git would like to refresh its index
    before = branched.files(".")
    assert branched.report("diff").code == 1
    assert branched.files(".") == before


@pytest.mark.parametrize("base", [None, "main", "HEAD~1", "0" * 40])
def test_the_first_commit(repo, edit, base):
    edit()
    repo.git("init")
    if base in ("HEAD~1", "0" * 40):
        repo.commit()
    result = repo.report("diff", *(["--base", base] if base else []))
    assert (result.code, result.findings) == (0, []), result
    assert {action for action, _ in objects(result)} == {"create"}


def test_a_new_environment_and_a_removed_one(repo, edit):
    edit()
    repo.commit()
    edit(name="dev")
    result = repo.report("diff")
    assert result.code == 0 and {change["environment"] for change in result.json["changes"]} == {"dev"}
    shutil.rmtree(repo.root / "out/prod")
    result = repo.report("diff")
    assert result.rules("error") == ["environment-removed"]
    assert "NodePool/h100" in [
        found["object"] for found in result.findings if found["rule"] == "object-stays"
    ]
    assert repo.report("diff", "--env", "dev").code == 0
    assert repo.report("diff", "--env", "prod").code == 1
    assert repo.report("diff", "--env", "nowhere").code == 2


def test_without_its_context_an_environment_is_still_reviewed(repo, edit):
    edit()
    repo.commit()
    edit(SHRINK)
    (repo.root / "out/prod/context.yaml").unlink()
    assert {"nodes-removed", "guard-weakened"} <= set(repo.report("diff").rules())


def test_a_repository_in_a_subfolder(repo, edit):
    edit()
    (repo.root / "fleet é").mkdir()
    shutil.move(repo.root / "out", repo.root / "fleet é")
    repo.commit()
    inner = type(repo)(repo.root / "fleet é")
    pool = "out/prod/manifests/coreweave-nodepool-cpu.yaml"
    inner.write(pool, inner.read(pool).replace("targetNodes: 4", "targetNodes: 3"))
    assert [(found["rule"], found["file"]) for found in inner.report("diff").findings] == [
        ("nodes-removed", pool)
    ]


def test_line_endings_are_no_change(repo, edit):
    edit()
    repo.commit()
    for name, content in repo.files().items():
        repo.write(name, content.replace(b"\n", b"\r\n"))
    assert repo.run("diff").out.startswith("No changes.")


@pytest.mark.parametrize(
    "clone_options", [["--branch", "feature"], ["--branch", "feature", "--no-single-branch"]]
)
def test_a_shallow_clone_says_how_to_deepen_it(branched, new_repo, clone_options):
    branched.git("switch", "main")
    clone = new_repo()
    clone.git("clone", "--depth", "1", *clone_options, branched.root.as_uri(), ".")
    for options in ([], ["--base", "origin/main"]):
        result = clone.report("diff", *options)
        assert (result.code, result.rules()) == (1, ["no-base"])
        assert "fetch-depth: 0" in result.findings[0]["hint"]


def test_a_partial_clone_is_not_filled_from_its_remote(branched, new_repo):
    branched.git("config", "uploadpack.allowFilter", "true")
    clone = new_repo()
    clone.git("clone", "--filter=blob:none", branched.root.as_uri(), ".")
    result = clone.report("diff", "--base", "origin/main")
    assert result.rules() == ["no-base"] and "--filter" in result.findings[0]["hint"], result


@pytest.mark.parametrize("base", ["origin/gone", "--output=written", "HEAD~9"])
def test_a_missing_base(branched, base):
    result = branched.report("diff", f"--base={base}")
    assert (result.code, result.rules()) == (1, ["no-base"])
    assert "git fetch" in result.findings[0]["hint"] and not (branched.root / "written").exists()


def test_head_is_the_base_only_where_there_is_no_other_branch(repo, edit):
    edit()
    repo.commit()
    repo.git("branch", "-m", "trunk")
    assert repo.report("diff").code == 0
    repo.git("switch", "-c", "feature")
    assert repo.report("diff").rules() == ["no-base"]


def test_no_repository_and_no_output(repo, edit):
    assert "diff OLD NEW" in repo.report("diff").findings[0]["hint"]
    repo.commit()
    assert repo.report("diff").rules() == ["no-input"]


def test_a_spec_that_was_not_rendered_is_pointed_out(repo, edit):
    edit()
    repo.commit()
    repo.write("environments/prod.yaml", repo.read("environments/prod.yaml").replace("24 gpus", "8 gpus"))
    assert "apportion render" in repo.run("diff").out


def test_a_broken_base_can_be_mended(repo, edit):
    edit()
    repo.write("out/prod/manifests/clusterqueue-vision.yaml", "<<<<<<< ours\na: [\n")
    repo.commit()
    shutil.rmtree(repo.root / "out")
    edit()
    result = repo.report("diff")
    assert (result.code, result.rules()) == (0, ["unreadable-base"])


def test_a_changed_pinned_definition_is_held_against_unchanged_objects(repo, edit):
    def pin(most):
        schema = {"type": "object", "properties": {"size": {"type": "integer", "maximum": most}}}
        version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
        names = {"kind": "Widget", "plural": "widgets"}
        spec = {"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]}
        kind = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
        repo.write("crds/widgets.yaml", kind | {"metadata": {"name": "widgets.example.com"}, "spec": spec})

    pin(9)
    widget = {
        "apiVersion": "example.com/v1",
        "kind": "Widget",
        "metadata": {"name": "w", "namespace": "vision"},
    }
    repo.write("environments/extra/widget.yaml", widget | {"size": 5})
    edit("include: [extra/widget.yaml]")
    repo.commit()
    pin(3)
    assert repo.report("diff").rules() == ["invalid-value"]


def test_nothing_heavy_is_imported_when_nothing_changed(repo, edit):
    edit()
    repo.commit()
    command = [sys.executable, "-X", "importtime", "-m", "apportion", "diff"]
    imports = subprocess.run(command, cwd=repo.root, capture_output=True, text=True, check=True).stderr
    assert "apportion.review.sources.git" in imports
    assert not any(name in imports for name in ("apportion.gate", " yaml", "jinja2"))
