"""A cluster counts as rendered only if apportion wrote its folder."""

import pytest

from apportion.pipeline.build import build
from apportion.pipeline.examine import admit
from apportion.pipeline.reading import read_paths

CONTEXT = "out/test/context.yaml"


@pytest.fixture(autouse=True)
def rendered(repo, monkeypatch):
    assert repo.render("priorities: {high: {value: 100}}").code == 0
    monkeypatch.chdir(repo.root)


def is_rendered(*paths, context=None):
    return admit(read_paths(paths, context)).cluster.is_rendered


def test_what_render_builds_is_rendered():
    assert build("test", "environments/test.yaml").cluster.is_rendered


@pytest.mark.parametrize("path", ["out/test", "out/test/manifests", "out"])
def test_a_folder_with_a_generated_context_is_rendered(path):
    assert is_rendered(path)


def test_a_folder_with_a_hand_written_context_is_not(repo):
    repo.write(CONTEXT, "version: 1\nscheduler: kueue\n")
    assert not is_rendered("out/test")


def test_other_manifests_that_borrow_a_generated_context_are_not(repo):
    repo.write("own.yaml", {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "own"}})
    assert not is_rendered("own.yaml", context=CONTEXT)
