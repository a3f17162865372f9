"""Whatever stands where, the gate gives findings and no traceback."""

import json
import os
import random

import pytest
import yaml
from e2e.verdicts.generator import EXAMPLES, WIDGET, Generator, copy

ROUNDS = int(os.environ.get("APPORTION_CASES", 1500))
JUNK = [
    None,
    True,
    0,
    -1,
    1.5,
    2**40,
    1e308,
    "",
    "a",
    "\0",
    "9" * 5000,
    "1e999",
    [],
    [None],
    [[]],
    [1],
    ["a"],
    [{}],
    {},
    {"a": None},
]
SCHEDULER = """
    scheduling:
      pools: [{name: a, awayPools: [a], jobDefaults: {tolerations: [{key: a}]}}]
      wellKnownNodeTypes: [{name: a, taints: [{key: a}]}]
      indexedResources: [{name: cpu, resolution: 1}]
      maxSchedulingDuration: 1s
      priorityClasses:
        a:
          priority: 2
          preemptible: true
          maximumResourceFractionPerQueueByPool: {a: {cpu: 0.5}}
          awayNodeTypes: [{priority: 1, nodeTypes: [{name: a, conditions: [{resource: cpu, operator: '<', value: 1}]}]}]
"""


def places(value):
    for key in range(len(value)) if isinstance(value, list) else value:
        yield value, key
        if isinstance(value[key], list | dict):
            yield from places(value[key])


def spoiled(data, chance):
    data = copy(data)
    parent, key = chance.choice(list(places(data)))
    parent[key] = copy(chance.choice(JUNK))
    return data


def test_spoiled_objects_and_updates(repo):
    generator = Generator(0)
    good = [generator.changed(generator.example(f"a{index}"), 2) for index in range(ROUNDS)]
    bad = [spoiled(data, generator.random) for data in good]
    bad += [spoiled(yaml.safe_load(SCHEDULER), generator.random) for _ in range(ROUNDS // 5)]
    repo.write("good.json", "\n".join(map(json.dumps, good)))
    repo.write("bad.json", "\n".join(map(json.dumps, bad)))
    for new, old in (("bad.json", "good.json"), ("good.json", "bad.json")):
        findings = repo.report("validate", new, "--previous", old, "--only", "server").findings
        assert len(findings) > ROUNDS / 4
        assert all(finding["file"] and finding["hint"] for finding in findings)


@pytest.mark.parametrize("seed", range(3))
def test_spoiled_definitions(repo, seed):
    chance, refused = random.Random(seed), 0
    widgets = [data | {"metadata": {"name": "a"}} for data in EXAMPLES if data["kind"] == "Widget"]
    for _ in range(ROUNDS // 30):
        repo.write("all.json", "\n".join(map(json.dumps, [spoiled(WIDGET, chance), *widgets])))
        refused += repo.report("validate", "all.json", "--previous", "all.json", "--only", "server").code
    assert refused > ROUNDS / 100
