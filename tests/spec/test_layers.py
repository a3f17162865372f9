import pytest

BASE = """
    version: 1
    pools:
      a: {nodes: 4, capacity: {cpu: 10, memory: 10Gi}, labels: {pool: a}}
      b: {nodes: 4, capacity: {cpu: 10, memory: 10Gi}, labels: {pool: b}}
    cohorts: {c: {}}
    queues:
      q:
        namespaces: [one, two]
        cohort: c
        quota:
          a: {nominal: {cpu: 5, memory: 5Gi}, borrow: 1 node}
          b: 1 node
        patch: {ClusterQueue: {metadata: {labels: {base: x, gone: x}}}}
"""


@pytest.fixture
def overlay(repo):
    def render(text):
        repo.write("environments/base/org.yaml", BASE)
        result = repo.render(f"extends: [base/org.yaml]\n{text}")
        assert result.code == 0, result
        return repo.objects()

    return render


def flavors(queue):
    return {flavor["name"]: flavor["resources"] for flavor in queue["spec"]["resourceGroups"][0]["flavors"]}


def test_a_short_quota_replaces_the_amount_whole_and_keeps_the_limit(overlay):
    lines = flavors(overlay("queues: {q: {quota: {a: {cpu: 7}}}}")["ClusterQueue/q"])["a"]
    assert lines[:2] == [
        {"name": "cpu", "nominalQuota": "7", "borrowingLimit": "10"},
        {"name": "memory", "nominalQuota": "0", "borrowingLimit": "10Gi"},
    ]


def test_inherited_keys_keep_their_place_and_new_ones_follow(overlay):
    objects = overlay("pools: {n: {labels: {pool: n}}}\nqueues: {q: {quota: {n: {cpu: 1}, b: 2 nodes}}}")
    assert list(flavors(objects["ClusterQueue/q"])) == ["a", "b", "n"]


def test_order_sets_the_preference(overlay):
    assert list(flavors(overlay("queues: {q: {order: [b]}}")["ClusterQueue/q"])) == ["b", "a"]


def test_lists_replace_and_null_removes(overlay):
    objects = overlay("queues: {q: {namespaces: [three], quota: {a: {borrow: null}, b: null}}}")
    assert [ref for ref in objects if ref.startswith("Namespace")] == ["Namespace/three"]
    assert flavors(objects["ClusterQueue/q"])["a"][0] == {"name": "cpu", "nominalQuota": "5"}
    assert list(flavors(objects["ClusterQueue/q"])) == ["a"]


def test_patches_apply_in_turn_with_the_top_first(overlay):
    objects = overlay(
        "patch: {ClusterQueue: {metadata: {labels: {base: top, all: x}}}}\n"
        "queues: {q: {patch: {ClusterQueue: {metadata: {labels: {gone: null, own: x}}}}}}"
    )
    assert objects["ClusterQueue/q"]["metadata"]["labels"] == {"base": "x", "all": "x", "own": "x"}


def test_an_overlay_can_drop_a_patch_or_its_entry(overlay):
    assert "labels" not in overlay("queues: {q: {patch: null}}")["ClusterQueue/q"]["metadata"]
    assert "ClusterQueue/q" not in overlay("queues: {q: null}")


def test_a_draining_pool_keeps_its_flavor_at_zero(overlay):
    objects = overlay("pools: {b: {state: draining}}")
    assert "ResourceFlavor/b" in objects
    assert {
        (line["nominalQuota"], line["borrowingLimit"]) for line in flavors(objects["ClusterQueue/q"])["b"]
    } == {("0", "0")}
    assert overlay("pools: {b: {state: draining, nodes: 0}}") == objects


def test_an_absent_pool_leaves_with_its_quota_lines(overlay):
    objects = overlay("pools: {b: {state: absent}}\nqueues: {q: {order: [b, a]}}")
    assert "ResourceFlavor/b" not in objects
    assert list(flavors(objects["ClusterQueue/q"])) == ["a"]


def test_later_wins_and_includes_add_up(repo):
    for name, value in (("one", 1), ("two", 2)):
        repo.write(
            f"environments/{name}/layer.yaml", f"priorities: {{p: {{value: {value}}}}}\ninclude: [ns.yaml]"
        )
        repo.write(
            f"environments/{name}/ns.yaml",
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}},
        )
    assert repo.render("extends: [one/layer.yaml, two/layer.yaml]").code == 0
    objects = repo.objects()
    assert objects["WorkloadPriorityClass/p"]["value"] == 2
    assert {"Namespace/one", "Namespace/two"} < objects.keys()


def test_explain_shows_the_line_what_it_overrode_and_the_arithmetic(repo, overlay):
    overlay("queues: {q: {quota: {b: 30%}}}")
    [field] = repo.report("explain", "test", "ClusterQueue/q", "flavors[b].resources[cpu]").json["fields"]
    assert field["value"] == "12"
    assert (field["setBy"]["file"], field["setBy"]["line"]) == ("environments/test.yaml", 3)
    assert [(old["file"], old["line"], old["value"]) for old in field["overrides"]] == [
        ("environments/base/org.yaml", 12, "1 node")
    ]
    assert field["arithmetic"][-1] == "30% of 40, rounded down = 12 cpu"
    text = repo.run("explain", "test", "ClusterQueue/q", "metadata.labels.base").out
    assert "set at environments/base/org.yaml:13, queues.q.patch.ClusterQueue: x" in text


def test_explain_names_near_matches(repo, overlay):
    overlay("")
    for words, hint in (
        (["tset", "ClusterQueue/q"], "test"),
        (["test", "ClusterQueue/qq"], "ClusterQueue/q"),
        (["test", "ClusterQueue/q", "spec.cohortNmae"], "spec.cohortName"),
        (["quota-over-capacty"], "quota-over-capacity"),
    ):
        result = repo.run("explain", *words)
        assert (result.code, f"did you mean {hint}?" in result.err) == (2, True), result
