"""Reading ledgers from manifests, and adding them up across environments."""

from collections.abc import Iterable, Sequence
from functools import reduce

from msgspec import Struct

from apportion.checks.omissions import left_out_of
from apportion.kube import kinds
from apportion.kube.findings import Finding, Location, Refusal
from apportion.kube.quantity import gpus_first, is_gpu
from apportion.pipeline.examine import admit, in_environment
from apportion.pipeline.files import Files, find_clusters
from apportion.pipeline.reading import read_one_cluster
from apportion.pipeline.rules import NO_INPUT
from apportion.report.ledger import ON_WORKERS, Ledger, Split, ledger_of
from apportion.report.worth import Worth

# These are the most numerous objects and have no bearing on capacity, so they are not judged.
_SKIPPED_KINDS = (kinds.NAMESPACE, kinds.LOCAL_QUEUE)


class Survey(Struct):
    """Makes a cluster's ledger from its files or its folder, with findings for what had to be left out."""

    context: str | None  # the file given with --context
    every_resource: bool
    live: str | None = None  # the dump, or the folder of dumps, that --live names

    def __call__(self, source: Files | str) -> tuple[Ledger | None, list[Finding]]:
        try:
            files = find_clusters([source], self.context)[0] if isinstance(source, str) else source
            inputs = read_one_cluster(files)
        except Refusal as refusal:
            return None, list(refusal.findings)
        if not inputs.manifests and not inputs.findings and not files.name:
            location = Location(files.paths[0]) if files.paths else None
            return None, [
                NO_INPUT.at(
                    location, "there are no manifests", "name a folder or file of manifests, such as out/prod"
                )
            ]
        if not self.live:
            inputs.manifests = [found for found in inputs.manifests if found.type not in _SKIPPED_KINDS]
        examination = admit(inputs)
        findings = [*inputs.findings, *left_out_of(examination.cluster)]
        ledger = ledger_of(files.name or "cluster", examination.cluster, self.every_resource)
        if self.live:
            from apportion.report.usage import add_usage

            try:
                findings += add_usage(ledger, self.live, inputs, examination)
            except Refusal as refusal:
                return None, in_environment(files.name, refusal.findings)
        return ledger, in_environment(files.name, findings)


class FleetPool(Struct):
    """The pools of one name in all environments."""

    name: str
    resource: str
    environments: int = 0
    nodes: int | None = 0
    split: Split = Split()
    is_sliced: bool = False


def fleet_pools(ledgers: Sequence[Ledger]) -> list[FleetPool]:
    """The pools of all environments added up by name: GPU pools first, and the largest first."""
    totals: dict[tuple[str, str], FleetPool] = {}
    for pool in (pool for ledger in ledgers for pool in ledger.pools if ON_WORKERS not in pool.states):
        for account in pool.main:
            total = totals.setdefault((pool.name, account.resource), FleetPool(pool.name, account.resource))
            total.environments += 1
            if total.nodes is None or pool.nodes is None:
                total.nodes = None
            else:
                total.nodes += pool.nodes
            total.split += account.split
            total.is_sliced |= bool(pool.worth.slices)
    return sorted(
        totals.values(), key=lambda pool: (not is_gpu(pool.resource), -pool.split.capacity, pool.name)
    )


def fleet_worth(ledgers: Iterable[Ledger]) -> Worth:
    return reduce(Worth.plus, (ledger.worth for ledger in ledgers), Worth())


def fleet_physical(ledgers: Iterable[Ledger]) -> Split:
    return sum((ledger.physical for ledger in ledgers), Split())


def fleet_gpus(ledgers: Iterable[Ledger]) -> dict[str, Split]:
    totals: dict[str, Split] = {}
    for ledger in ledgers:
        for resource, split in ledger.gpus.items():
            totals[resource] = totals.get(resource, Split()) + split
    return {resource: totals[resource] for resource in sorted(totals, key=gpus_first)}
