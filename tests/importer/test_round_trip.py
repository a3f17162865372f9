"""Any generated spec, rendered, imported and rendered again, gives the same objects."""

import os
import random
import shutil

import pytest
import yaml
from importer.objects import meaning, plain, read

GPU = "nvidia.com/gpu"
MODELLED = {
    *(
        "ClusterQueue",
        "LocalQueue",
        "ResourceFlavor",
        "Cohort",
        "Topology",
        "WorkloadPriorityClass",
        "Namespace",
    ),
    *("KaiwoQueueConfig", "NodePool", "WorkloadSpread", "IaaDevicePlugin", "ArmadaScheduler", "ArmadaQueue"),
}


class Specs(random.Random):
    def some(self, **choices):
        """About half of the keys, each with one of its choices."""
        return {key: self.choice(values) for key, values in choices.items() if self.random() < 0.5}

    def part(self, items):
        return self.sample(list(items), self.randint(1, len(items)))

    def spec(self):
        self.scheduler = self.choice(["kueue", "kueue", "kueue", "kaiwo", "armada"])
        self.provider = self.choice(["none", "none", "coreweave", "karpenter"])
        pools = {name: self.pool(name) for name in self.part(["cpu", "h100", "l4", "010"])}
        spec = {"version": 1, "scheduler": self.scheduler, "provider": self.provider, "pools": pools}
        spec["priorities"] = {name: self.priority(pools) for name in self.part(["high", "low", "y"])}
        spec["queues"] = {name: self.queue(name, pools) for name in self.part(["a", "b.c", "no", "d"])}
        spec |= self.some(
            unmetered=[[], ["ephemeral-storage", "example.com/licence"]],
            devices=[{"iaa": {"plugin": "intel-iaa", "pools": [self.choice([*pools])], "mode": "operator"}}],
            spreads=[{"chat": self.spread(pools)}],
            namespaces=[{"tools": {"labels": {"team": "1e3"}}}],
        )
        if self.scheduler != "armada":
            releases = ["0.12"] if self.scheduler == "kaiwo" else ["0.12", "0.14", "0.15", "0.16", "0.19"]
            spec["versions"] = {"kueue": self.choice(releases)}
            spec["topologies"] = {"racks": ["rack", "kubernetes.io/hostname"]}
            spec["cohorts"] = {"ml": {}, "org": {}}
        if self.scheduler == "kueue":
            spec["cohorts"]["ml"] = self.some(
                parent=["org"], weight=[0, 3], quota=[{self.choice([*pools]): "1 node"}]
            )
            spec |= self.some(patch=[{"ResourceFlavor": {"metadata": {"labels": {"app": "quota"}}}}])
        return spec

    def pool(self, name):
        gpus = {} if name == "cpu" else {GPU: 8}
        pool = {"nodes": self.randint(20, 30), "capacity": {"cpu": 96, "memory": "754Gi", **gpus}}
        pool |= {"labels": {"example.com/pool": name}} | self.some(
            taints=[["a=b:NoSchedule"], ["c:NoExecute"]]
        )
        if self.provider != "none":
            pool |= {"instanceType": "m.large"} | self.some(spot=[True], nodes=[{"max": 25}])
        if self.provider == "karpenter":
            pool["nodeClass"] = "EC2NodeClass/default"
        if self.scheduler == "kueue":
            pool |= self.some(tolerate=[True], topology=["racks"], state=["active"] * 5 + ["draining"])
        return pool

    def priority(self, pools):
        priority = {"value": self.randint(0, 999)} | self.some(description=["a: b # c", "two\nlines"])
        tainted = [name for name, pool in pools.items() if "taints" in pool]
        if self.scheduler == "armada" and tainted:
            away = [[{"priority": 0, "pools": tainted}], [{"priority": 0, "pool": tainted[0]}]]
            priority["armada"] = {"preemptible": True} | self.some(
                home=[tainted], away=away, limit=[{"cpu": "12.5%"}]
            )
        return priority

    def queue(self, name, pools):
        queue = {"namespaces": self.part([f"{name[0]}-1", f"{name[0]}-2"])} | self.some(weight=[2, 3, "500m"])
        if self.scheduler == "armada":
            return queue | self.some(armada=[{"cordoned": True}, {"labels": {"a": "b"}}])
        queue |= self.some(
            cohort=["ml", "org"],
            namespaceSelector=["all", {"matchExpressions": [{"key": "off", "operator": "DoesNotExist"}]}],
            queueingStrategy=["StrictFIFO"],
            stopPolicy=["Hold"],
            preemption=[{"withinClusterQueue": "LowerPriority"}, {"reclaimWithinCohort": "Never"}],
            flavorFungibility=[{"whenCanBorrow": "TryNextFlavor"}, {"whenCanPreempt": "MayStopSearch"}],
        )
        if self.scheduler == "kueue":
            queue |= self.some(
                localQueue=[f"{name}-jobs", [f"{name}-x", f"{name}-y"]],
                localQueues=[[f"guest/{name}"], [{"name": f"guest/{name}", "stopPolicy": "Hold"}]],
                patch=[{"ClusterQueue": {"metadata": {"annotations": {"owner": name}}}}],
            )
        return queue | {"quota": {pool: self.quota(pool, "cohort" in queue) for pool in self.part(pools)}}

    def quota(self, pool, has_cohort):
        maps = [{"memory": "1.5Gi", "cpu": "2500m"}] + ([{GPU: 2}, "3 gpus"] if pool != "cpu" else [])
        nominal = self.choice(["2 nodes", "10%", 0, *maps])
        limits = self.some(borrow=[0, "1 node", {"cpu": 1}], lend=[0, nominal]) if has_cohort else {}
        return {"nominal": nominal, **limits}

    def spread(self, pools):
        subsets = [
            {"pool": pool} | self.some(zone=["z1"], prefer=[[{"zone": "z2"}]]) for pool in self.part(pools)
        ]
        for subset in subsets[:-1]:
            subset["max"] = 2
        return {"namespace": "web", "target": "Deployment/chat", "subsets": subsets} | self.some(
            adaptive=["30s"]
        )


def rendered(repo, name):
    folder = repo.root / "out" / name
    armada = {path.name: yaml.safe_load(path.read_bytes()) for path in (folder / "armada").rglob("*.yaml")}
    return meaning(read(folder / "manifests")), plain(armada, "")


@pytest.mark.parametrize("seed", range(int(os.environ.get("APPORTION_ROUND_TRIPS", 30))))
def test_a_rendered_spec_imports_to_the_same_objects(repo, seed):
    specs = Specs(seed)
    for _ in range(20):  # the checks turn some down
        repo.write("environments/first.yaml", specs.spec())
        if (result := repo.run("render", "first")).code == 0:
            break
    assert result.code == 0, result
    shutil.copytree(repo.root / "out/first", repo.root / "old")
    if seed % 2:
        (repo.root / "old/context.yaml").unlink()
    result = repo.report("import", "second", "old")
    assert result.code == repo.run("render", "second").code == 0, result
    assert rendered(repo, "second") == rendered(repo, "first")
    assert not MODELLED & {found["object"].partition("/")[0] for found in result.json["included"]}
