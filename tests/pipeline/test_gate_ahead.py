"""One environment gets the same answer whether or not a second core runs the gate."""

import os

import pytest
from pipeline.definitions import STRICTER_QUEUES

from apportion.gate import admission
from apportion.pipeline import ahead, workers

QUEUES = "queues:\n" + "".join(f"  team-{number}: {{namespaces: [team-{number}]}}\n" for number in range(30))
CASES = {
    "sound": ("", {}, 0),
    "an older release": ('versions: {kueue: "0.14"}\n', {}, 0),
    "every queue refused": ("patch: {ClusterQueue: {spec: {queueingStrategy: Random}}}\n", {}, 1),
    "a field of a newer release": (
        'versions: {kueue: "0.16"}\n'
        "patch: {ClusterQueue: {spec: {concurrentAdmissionPolicy: {migration: {mode: TryPreferredFlavors}}}}}\n",
        {},
        1,
    ),
    "a pinned definition": ("", {"crds/queues.yaml": STRICTER_QUEUES}, 1),
    "an included definition": ("include: [extra]\n", {"environments/extra/crd.yaml": STRICTER_QUEUES}, 1),
    "a broken spec": ("pools: 3\n", {}, 1),
}


def render_on(cores, repo, monkeypatch, spec):
    monkeypatch.setattr(workers, "_usable_cores", lambda: cores)
    result = repo.render(spec)
    return result.code, result.findings, repo.files()


@pytest.fixture
def judged_here(monkeypatch):
    """The names of the objects that this process puts through the gate."""
    names, admit = [], admission.Gate.admit
    monkeypatch.setattr(
        admission.Gate,
        "admit",
        lambda gate, manifest, *rest: names.append(manifest.name) or admit(gate, manifest, *rest),
    )
    return names


@pytest.mark.parametrize("case", CASES)
def test_the_answer_is_the_same(repo, monkeypatch, case):
    more, files, code = CASES[case]
    for name, text in files.items():
        repo.write(name, text)
    on_two = render_on(2, repo, monkeypatch, QUEUES + more)
    assert on_two == render_on(1, repo, monkeypatch, QUEUES + more)
    assert on_two[0] == code


def test_only_what_fails_there_is_judged_here(repo, monkeypatch, judged_here):
    spec = QUEUES + "  odd: {namespaces: [odd], patch: {ClusterQueue: {spec: {queueingStrategy: Random}}}}\n"
    assert render_on(2, repo, monkeypatch, spec)[0] == 1
    assert judged_here == ["odd"]


def test_all_is_judged_here_if_the_second_process_dies(repo, monkeypatch, judged_here):
    monkeypatch.setattr(ahead, "_serve", lambda *_: os._exit(1))
    assert render_on(2, repo, monkeypatch, QUEUES)[0] == 0
    assert len(judged_here) == 90
