import json
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apportion.kube.quantity import UNIT, parse

GPU = "nvidia.com/gpu"
POOL = {
    "nodes": 4,
    "capacity": {"cpu": 128, "memory": "1000Gi", GPU: 8},
    "reserved": {"cpu": 4, "memory": "40Gi"},
}


def quotas(repo, claims, pool=POOL, cohort=None, field="nominalQuota"):
    """Render queues that claim parts of one pool, and return each one's quantities."""
    spec = {
        "pools": {"p": pool},
        "cohorts": {"c": {"quota": {"p": cohort}} if cohort else {}},
        "queues": {
            name: {"namespaces": [name], "cohort": "c", "quota": {"p": claim}}
            for name, claim in claims.items()
        },
    }
    result = repo.render("\n".join(f"{key}: {json.dumps(value)}" for key, value in spec.items()))
    assert result.code == 0, result
    return {
        data["metadata"]["name"]: {
            line["name"]: line.get(field)
            for line in data["spec"]["resourceGroups"][0]["flavors"][0]["resources"]
            if line["name"] != "ephemeral-storage"
        }
        for data in repo.objects().values()
        if data["kind"] in ("ClusterQueue", "Cohort")
    }


@pytest.mark.parametrize(
    ("amount", "cpu", "memory", "gpus"),
    [
        ("2 nodes", "248", "1920Gi", "16"),
        ("1 Node", "124", "960Gi", "8"),
        ("0.5 nodes", "62", "480Gi", "4"),
        ("3 gpus", "46500m", "360Gi", "3"),
        ("3GPUs", "46500m", "360Gi", "3"),
        ("10%", "46500m", "360Gi", "3"),
        ("50 %", "248", "1920Gi", "16"),
        ("rest", "496", "3840Gi", "32"),
        (0, "0", "0", "0"),
    ],
)
def test_each_form(repo, amount, cpu, memory, gpus):
    assert quotas(repo, {"a": amount}) == {"a": {"cpu": cpu, "memory": memory, GPU: gpus}}


def test_a_map_is_exact_and_leaves_out_the_rest(repo):
    assert quotas(repo, {"a": {"cpu": 0.0005, "memory": "1000001"}}) == {
        "a": {"cpu": "500u", "memory": "1000001"}
    }


def test_a_cpu_pool_rounds_down_to_millicores_and_mebibytes(repo):
    pool = {"nodes": 1, "capacity": {"cpu": 1, "memory": "1Gi", "example.com/slot": 10}}
    assert quotas(repo, {"a": "33.33%"}, pool)["a"] == {
        "cpu": "333m",
        "memory": "341Mi",
        "example.com/slot": "3",
    }


@pytest.mark.parametrize(
    ("claims", "gpus"),
    [
        ({"c3": "33.3%", "b": "33.3%", "a": "33.3%"}, {"a": 11, "b": 10, "c3": 10}),
        ({"a": "10%", "b": "15%", "d": "75%"}, {"a": 3, "b": 5, "d": 24}),
        ({"d": "rest", "b": "rest", "a": "rest"}, {"a": 11, "b": 11, "d": 10}),
        ({"a": "rest", "b": "1 node", "d": "10%"}, {"a": 21, "b": 8, "d": 3}),
    ],
)
def test_whole_gpus(repo, claims, gpus):
    assert {name: int(held[GPU]) for name, held in quotas(repo, claims).items()} == gpus


def test_rest_is_what_queues_cohorts_and_set_aside_leave_resource_by_resource(repo):
    held = quotas(repo, {"a": "rest", "b": {"cpu": 100}}, POOL | {"setAside": "1 node"}, cohort="4 gpus")
    assert held["a"] == {"cpu": "210", "memory": "2400Gi", GPU: "20"}


def test_limits_take_the_same_forms(repo):
    claims = {
        "a": {"nominal": "1 node", "borrow": "25%"},
        "b": {"nominal": "1 node", "borrow": 0},
        "d": {"nominal": "1 node", "borrow": {GPU: 2}},
        "e": "1 node",
    }
    limits = quotas(repo, claims, field="borrowingLimit")
    assert [(limits[name]["cpu"], limits[name][GPU]) for name in claims] == [
        ("124", "8"),
        ("0", "0"),
        (None, "2"),
        (None, None),
    ]


def test_an_autoscaled_pool_counts_at_its_maximum(repo):
    assert quotas(repo, {"a": "100%"}, POOL | {"nodes": {"min": 1, "max": 10}})["a"][GPU] == "80"


def test_a_pool_of_unknown_size_takes_exact_quotas_only(repo):
    assert quotas(repo, {"a": {"cpu": 10**6}, "b": 0}, {}) == {"a": {"cpu": "1M"}, "b": {"cpu": "0"}}
    result = repo.render("pools: {p: {}}\nqueues: {a: {quota: {p: 50%}}}")
    assert result.rules() == ["unknown-pool-size"]


def test_quota_beyond_the_pool_is_an_error_at_a_quota_line(repo):
    result = repo.render(f"""
        pools:
          p: {json.dumps(POOL | {"setAside": "1 node"})}
        queues:
          a: {{namespaces: [a], quota: {{p: 12 gpus}}}}
          b: {{namespaces: [b], quota: {{p: 13 gpus}}}}
    """)
    assert result.code == 1
    assert {(found["rule"], found["object"]) for found in result.findings} == {
        ("quota-over-capacity", "ResourceFlavor/p")
    }
    assert result.findings[0]["line"] in (5, 6)


@settings(max_examples=60)
@given(
    nodes=st.integers(1, 40),
    node=st.fixed_dictionaries(
        {"cpu": st.integers(1, 200), "memory": st.integers(10**9, 10**12)}, optional={GPU: st.integers(1, 8)}
    ),
    set_aside=st.sampled_from([0, "7%", "0.3 nodes", {"cpu": "700m"}]),
    cuts=st.lists(st.integers(0, 10_000), min_size=1, max_size=6).map(sorted),
    takers=st.integers(0, 3),
)
def test_shares_never_add_up_to_more_than_the_pool(new_repo, nodes, node, set_aside, cuts, takers):
    percents = [Fraction(high - low, 100) for low, high in zip([0, *cuts], [*cuts, 10_000], strict=True)]
    claims = {
        f"q{index}": f"{float(percent)}%"
        for index, percent in enumerate(percents[: len(percents) - bool(takers)])
    }
    claims |= {f"rest{index}": "rest" for index in range(takers)}
    held = quotas(new_repo(), claims, {"nodes": nodes, "capacity": node, "setAside": set_aside})
    for resource, amount in node.items():
        total = sum(parse(quota[resource]) for quota in held.values())
        assert total <= nodes * amount * UNIT
        if resource == GPU and not set_aside:
            assert total == nodes * amount * UNIT


def test_a_vendors_memory_is_not_rounded_like_bytes(repo):
    pool = {"nodes": 1, "capacity": {"cpu": 8, "volcano.sh/vgpu-memory": 81000}}
    assert quotas(repo, {"a": "50%"}, pool)["a"] == {"cpu": "4", "volcano.sh/vgpu-memory": "40500"}


def test_the_arithmetic_shown_allows_for_what_is_set_aside(repo):
    assert quotas(repo, {"a": "8 gpus"}, POOL | {"setAside": {"cpu": 96}})["a"]["cpu"] == "100"
    explained = repo.run("explain", "test", "ClusterQueue/a", "cpu.nominalQuota").out
    assert "8 GPUs x 400 / 32 GPUs, rounded down = 100 cpu" in explained


@pytest.mark.parametrize(
    ("pool", "warned"),
    [({"nodes": 1}, [4]), ({"nodes": 4}, []), ({"nodes": 0}, []), ({"nodes": 1, "state": "draining"}, [])],
)
def test_a_percentage_that_comes_to_no_gpu_is_a_warning(repo, pool, warned):
    result = repo.render(f"""
        pools: {json.dumps({"p": POOL | pool})}
        queues:
          small: {{namespaces: [small], quota: {{p: 5%}}}}
          large: {{namespaces: [large], quota: {{p: 95%}}}}
    """)
    assert result.code == 0
    assert [finding["line"] for finding in result.findings if finding["rule"] == "no-effect"] == warned
