import pytest
import yaml

from apportion.kube.fields import merge_patch

SPEC = """
version: 1
provider: coreweave
sync: {tool: argocd, repo: "https://git.example.com/fleet.git"}
pools:
  cpu: {instanceType: cd-gp-i64-erapids, nodes: 4}
  h100: {instanceType: gd-8xh100ib-i128, nodes: 8}
priorities:
  batch: {value: 100}
cohorts: {ml: {}}
queues:
  vision: {namespaces: [vision], cohort: ml, quota: {cpu: 1 node, h100: 24 gpus}}
  speech: {namespaces: [speech], cohort: ml, quota: {cpu: 1 node, h100: rest}}
"""


@pytest.fixture
def edit(repo):
    """Lays patches, as YAML text, over a small spec and renders it."""

    def render(*patches, name="prod", spec=SPEC):
        data = yaml.safe_load(spec)
        for patch in patches:
            data = merge_patch(data, yaml.safe_load(patch) or {})
        repo.write(f"environments/{name}.yaml", yaml.safe_dump(data, sort_keys=False))
        rendered = repo.run("render", name)
        assert rendered.code == 0, rendered

    return render


@pytest.fixture
def change(repo, edit):
    """Commits the spec with the patch `before`, renders it with `after` on top, and returns diff's JSON."""

    def run(after, before="", *options, **spec):
        edit(before, **spec)
        repo.commit()
        edit(before, after, **spec)
        return repo.report("diff", *options)

    return run


@pytest.fixture
def compare(repo):
    """diff of two sets of manifests, as JSON unless a format is given."""

    def run(old, new, *options):
        repo.write("old.yaml", old)
        repo.write("new.yaml", new)
        return (repo.run if "--format" in options else repo.report)("diff", "old.yaml", "new.yaml", *options)

    return run
