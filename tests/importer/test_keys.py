"""The keys that imports need are refused where they cannot be honoured."""

import pytest

PLUGIN = "pools: {p: {labels: {a: b}}}\ndevices: {d: {pools: [p], provisioning: false, %s}}"


@pytest.mark.parametrize(
    ("spec", "rule"),
    [
        (PLUGIN % "plugin: nvidia", "unsupported-setting"),
        (PLUGIN % "plugin: intel-iaa", "unsupported-setting"),
        (PLUGIN % "plugin: intel-iaa, mode: operator, perNode: 2", "unsupported-setting"),
        ("scheduler: kaiwo\nqueues: {q: {localQueues: [{name: lab/q, weight: 2}]}}", "unsupported-setting"),
        ("queues: {q: {localQueues: [{name: lab/q, weight: lots}]}}", "bad-value"),
        ("scheduler: armada\npriorities: {p: {value: 1, armada: {away: [{priority: 0}]}}}", "missing-key"),
        (
            "scheduler: armada\npriorities: {p: {value: 1, armada: {away: [{priority: 0, pool: x}]}}}",
            "undefined-name",
        ),
        (
            "scheduler: armada\narmada: {components: [scheduler]}\npools: {x: {}}\n"
            "priorities: {p: {value: 1, armada: {home: [x]}}}",
            "unsupported-setting",
        ),
    ],
)
def test_refusals(repo, spec, rule):
    assert set(repo.render(spec).rules("error")) == {rule}
