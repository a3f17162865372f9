import pytest

GROWTH = "[[1]]" + ".map(a, [a, a, a, a, a, a, a, a])" * 4


def policy(repo, rule):
    repo.write(
        "objects.yaml",
        [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in "ab"],
    )
    repo.write("limits.json", {"version": 1, "policies": {"costly": {"kind": "Namespace", "rule": rule}}})
    return repo.report("validate", "objects.yaml", "--context", "limits.json")


@pytest.mark.parametrize(
    "rule",
    [
        "['aaaaaaaa']" + ".map(a, a + a)" * 27 + ".all(text, text.matches('b'))",
        "'{0}'.replace('a', '{0}').replace('a', '{0}') == ''".format("a" * 30_000),
        "[[1]]" + ".map(a, [a, a, a, a, a, a, a, a])" * 14 + ".all(tree, tree == tree)",
    ],
    ids=["doubling", "replacing", "nesting"],
)
def test_a_rule_that_builds_huge_values_is_refused(repo, monkeypatch, rule):
    monkeypatch.setattr("apportion.gate.cel.time_limit.MAX_SECONDS", 0.3)
    result = policy(repo, rule)
    assert result.code == 1
    assert "takes more than" in result.findings[0]["message"]


def test_a_rule_that_only_looks_costly_is_judged(repo):
    result = policy(repo, f"{GROWTH}.all(tree, tree == tree) && object.metadata.name == 'a'")
    assert [(found["rule"], found["object"]) for found in result.findings] == [("policy", "Namespace/b")]
