"""A cluster that is large enough to be shared among the cores gets the same answer as on one."""

import shutil

import pytest
from pipeline.definitions import STRICTER_QUEUES

from apportion.pipeline import screening, workers

NAMESPACE = "apiVersion: v1\nkind: Namespace\nmetadata: {name: %s}\n"
QUEUE = """\
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: %s, namespace: team-0}
spec: {clusterQueue: absent}
"""
SYNCER = """\
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: teams, namespace: flux-system}
spec:
  interval: 1m
  prune: false
  path: cluster/teams
  sourceRef: {kind: GitRepository, name: flux-system}
  commonMetadata: {labels: {team: "not a label"}}
"""
OTHER_FILES = {
    "nothing else": {},
    "faults": {
        "teams/bad.yaml": NAMESPACE % "Bad_Name" + "---\n" + NAMESPACE % "good",
        "broken.yaml": "kind: [",
        "empty.yaml": "",
        "values.yaml": "replicas: 1\n",
    },
    "a definition": {"crd.yaml": STRICTER_QUEUES},
    "a kustomization": {"teams/kustomization.yaml": "resources: [namespace-0.yaml]\n"},
    "a sync object": {"sync/teams.yaml": SYNCER},
}


@pytest.fixture
def shared_and_not(repo, monkeypatch):
    def run(*arguments):
        alone = repo.run("validate", *arguments)
        monkeypatch.setattr(workers, "FEWEST_TO_SHARE", 4)
        monkeypatch.setattr(workers, "_BATCH", 3)
        monkeypatch.setattr(workers, "_usable_cores", lambda: 2)
        shared = repo.run("validate", *arguments)
        assert (shared.code, shared.out) == (alone.code, alone.out)
        return shared.out

    return run


def write_cluster(repo, others):
    for number in range(5):
        repo.write(f"cluster/teams/namespace-{number}.yaml", NAMESPACE % f"team-{number}")
        repo.write(f"cluster/teams/queue-{number}.yaml", QUEUE % f"queue-{number}")
    for file, text in others.items():
        repo.write(f"cluster/{file}", text)


@pytest.mark.parametrize("others", OTHER_FILES)
def test_a_folder(repo, shared_and_not, others):
    write_cluster(repo, OTHER_FILES[others])
    assert "Checked" in shared_and_not("cluster", "--only=server")


def test_only_the_files_with_faults_are_read_again(repo, shared_and_not, monkeypatch):
    write_cluster(repo, OTHER_FILES["faults"])
    passed, screen = {}, screening.screen
    monkeypatch.setattr(screening, "screen", lambda files: passed.update(screen(files)) or passed)
    assert "Bad_Name" in shared_and_not("cluster", "--only=server")
    assert sum(passed.values()) == 10


def test_rendered_output_with_a_stray_and_a_missing_file(repo, shared_and_not):
    repo.run("init")
    repo.run("render")
    environment = min((repo.root / "out").iterdir())
    first, second, *_ = sorted((environment / "manifests").iterdir())
    shutil.copy(first, first.with_name("stray.yaml"))
    second.unlink()
    output = shared_and_not(f"--env={environment.name}", "--only=server")
    assert "this file is not synced" in output
    assert f"{second.name} is missing" in output
