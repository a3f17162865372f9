"""Flux's own build and diff. Its controllers are not available, so the tests apply as they would."""

import pytest
import yaml
from e2e.lab import jobs
from e2e.lab.cluster import load, with_namespaces

LABEL = "kustomize.toolkit.fluxcd.io/"
# Text that substitution or a second YAML reader would change, and amounts that Kueue would respell.
AWKWARD = """
sync: {tool: flux, repo: "https://git.example.com/fleet.git"}
pools:
  awkward: {labels: {a: "1e3", b: "08", c: "0o17", d: "y", e: "12345e7"}}
priorities:
  costly: {value: 1, description: "costs $$ in ${CURRENCY}, ${list[@]} and $HOME"}
queues:
  "y":
    namespaces: ["1e3"]
    weight: 2000
    quota: {awkward: {cpu: 2000000m, memory: 1024Gi, example.com/widget: 2000, example.com/half: 0.5}}
"""


class Flux:
    def __init__(self, cluster, repo, name):
        self.cluster, self.repo = cluster, repo
        self.objects = list(repo.objects(name).values())
        self.bootstrap = list(repo.objects(name, "bootstrap").values())
        [self.kustomization] = [entry for entry in self.bootstrap if entry["kind"] == "Kustomization"]
        self.owner = {LABEL + key: self.kustomization["metadata"][key] for key in ("name", "namespace")}

    def run(self, verb, *options, check=True, **spec):
        file = self.repo.write("flux.yaml", self.kustomization | {"spec": self.kustomization["spec"] | spec})
        metadata = self.kustomization["metadata"]
        return self.cluster.run(
            *("flux", verb, "kustomization", metadata["name"], f"--namespace={metadata['namespace']}"),
            f"--path={self.repo.root / self.kustomization['spec']['path']}",
            f"--kustomization-file={file}",
            *options,
            check=check,
        )

    def labelled(self):
        """Our objects with the labels by which Flux tracks them."""
        return [
            entry
            | {"metadata": entry["metadata"] | {"labels": entry["metadata"].get("labels", {}) | self.owner}}
            for entry in self.objects
        ]


@pytest.fixture(scope="module", params=["dev", "awkward"])
def flux(request, cluster, examples):
    if request.param == "awkward":
        assert examples.render(AWKWARD, "awkward").code == 0
    return Flux(cluster, examples, request.param)


@pytest.mark.parametrize(
    "spec", [{}, {"postBuild": {"substitute": {"CURRENCY": "gold"}}}], ids=["plain", "substituted"]
)
def test_flux_builds_exactly_our_objects(flux, spec):
    built = flux.run("build", "--dry-run", "--strict-substitute", **spec).stdout
    objects = load(flux.repo.write("built.yaml", built.encode()))
    assert sorted(objects, key=yaml.safe_dump) == sorted(flux.labelled(), key=yaml.safe_dump)


def test_flux_finds_no_drift_after_applying(flux, cluster):
    cluster.install(with_namespaces(flux.bootstrap))
    assert flux.run("diff", check=False).returncode != 0
    cluster.install(flux.labelled(), manager="kustomize-controller")
    jobs.wait_for_queues(cluster, quiet=1)
    flux.run("diff")
