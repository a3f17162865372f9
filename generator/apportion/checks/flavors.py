"""Flavors against the labels and devices of the nodes."""

from collections.abc import Iterator

from apportion.checks import rules
from apportion.checks.wording import at, misspelling_of, suggest
from apportion.cluster import providers
from apportion.cluster.pools import Pool
from apportion.cluster.queues import MULTIKUEUE_CONTROLLER, PROVISIONING_CONTROLLER, Flavor
from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube.findings import Finding
from apportion.kube.quantity import is_gpu
from apportion.kube.selectors import HOSTNAME_LABEL, carries
from apportion.kube.taints import repelling, toleration_for
from apportion.kube.words import listing, plural

_DEVICE_WORDS = (
    "intel.com/",
    "rdma/",
    "hugepages-",
    "google.com/tpu",
    "amazonaws.com/",
    "amazon.com/neuron",
    "habana.ai/",
)


def in_use(cluster: Cluster) -> Iterator[Flavor]:
    """The flavors that have quota and rely on nodes that are there already."""
    elastic = cluster.flavors_checked_by(PROVISIONING_CONTROLLER) | cluster.flavors_checked_by(
        MULTIKUEUE_CONTROLLER
    )
    for name, flavor in cluster.flavors.items():
        if name not in elastic and any(cluster.supply[name].promised.values()):
            yield flavor


def without_nodes(cluster: Cluster) -> Iterator[Finding]:
    nodes = [*cluster.pools, *(node for pool in cluster.pools for node in pool.members)]
    for flavor in in_use(cluster):
        if not nodes or cluster.supply[flavor.name].pools or not _ruled_out(flavor, cluster.pools, nodes):
            continue
        key, meant = _culprit(flavor, nodes)
        values = {node.labels[key] for node in nodes if key in node.labels}
        keys = {known for node in nodes for known in node.labels}
        near = suggest(flavor.labels[key], values) if values else suggest(key, keys)
        alone = flavor.labels[key] not in values
        wanted = (
            f"{key}={flavor.labels[key]}" if alone else listing(f"{k}={v}" for k, v in flavor.labels.items())
        )
        yield rules.FLAVOR_WITHOUT_NODES.on(
            flavor.manifest,
            ("spec", "nodeLabels", key),
            f"no node carries {wanted}, so the pods that flavor {flavor.name} admits stay Pending",
            f"did you mean {meant}?"
            if meant
            else (alone and near) or "correct the labels, or add the nodes to the inputs",
            notes=[f"the nodes have {key}: {listing(sorted(values))}"] if values else [],
            severity="error" if meant else None,
        )


def _ruled_out(flavor: Flavor, pools: list[Pool], nodes: list[Pool]) -> bool:
    """Node objects, where a pool has any, stand in for the labels that we do not know of."""
    return all(
        pool.carries(flavor.labels) is False
        or (pool.members and pool.provider != "karpenter")
        or _names_another_pool(flavor, pool)
        for pool in pools
    ) and not any(carries(node.labels, flavor.labels) for node in nodes)


def _names_another_pool(flavor: Flavor, pool: Pool) -> bool:
    """Karpenter starts no node for a label that the pool does not define, unless it is a well-known one."""
    defined = {*pool.labels, *(choice["key"] for choice in pool.choices)}
    custom = (key for key in flavor.labels if "kubernetes.io/" not in key and "karpenter." not in key)
    return pool.provider == "karpenter" and not pool.observed and any(key not in defined for key in custom)


def _culprit(flavor: Flavor, nodes: list[Pool]) -> tuple[str, str | None]:
    """The label that the fewest nodes carry, and the spelling that was meant if it is a slip."""
    key, value = min(
        flavor.labels.items(), key=lambda label: sum(label in node.labels.items() for node in nodes)
    )
    values = {node.labels[key] for node in nodes if key in node.labels}
    if values:
        return key, None if value in values else misspelling_of(value, values)
    return key, misspelling_of(
        key, {name for node in nodes for name, found in node.labels.items() if found == value}
    )


def overlapping(cluster: Cluster) -> Iterator[Finding]:
    """Declared pools are separate nodes, each with its own flavor."""
    declared = {
        pool.name: pool for pool in cluster.pools if not pool.observed and pool.name in cluster.flavors
    }
    sized = [pool for pool in declared.values() if pool.nodes]
    for flavor in in_use(cluster):
        own = declared.get(flavor.name)
        if not own or not own.nodes:
            continue
        # With no labels at all, only the resources that jobs ask for steer them.
        others = [
            pool.name
            for pool in sized
            if pool is not own
            and carries(pool.labels, flavor.labels)
            and (flavor.labels or any(is_gpu(name) and pool.node.get(name) for name in own.node))
            and not repelling(pool.taints, [toleration_for(taint) for taint in own.taints])
        ]
        if others:
            message = f"flavor {flavor.name} also selects the nodes of {listing(others)}, so its jobs can land there"
            hint = f"give pool {flavor.name} a label that only its nodes carry"
            yield rules.FLAVOR_OVERLAP.on(flavor.manifest, ("spec", "nodeLabels"), message, hint)


def topology_levels(cluster: Cluster) -> Iterator[Finding]:
    for flavor in in_use(cluster):
        levels, pools = cluster.topologies.get(flavor.topology or ""), cluster.supply[flavor.name].pools
        if not levels:
            continue
        nodes = [node for pool in pools for node in ([pool] if pool.observed else pool.members)]
        wanted = [
            level
            for level in levels
            if level != HOSTNAME_LABEL or any(level in node.labels for node in nodes)
        ]
        lacking = [node for node in nodes if not node.labels.keys() >= set(wanted)]
        if not nodes:  # CoreWeave's A100 nodes are on no fabric
            lacking = [
                pool
                for pool in pools
                if "a100" in pool.labels.get(providers.INSTANCE_TYPE_LABEL, "")
                and pool.provider == "coreweave"
            ]
            wanted = [level for level in levels if level.startswith("backend.coreweave.cloud/")]
        if lacking and wanted:
            level = next(level for level in wanted if level not in lacking[0].labels)
            none = bool(nodes) and len(lacking) == len(nodes)
            who = "no node" if none else listing((node.title for node in lacking), most=3)
            effect = "it can place no job" if none else "Kueue places nothing there"
            topology = cluster.objects.get(kinds.TOPOLOGY, flavor.topology or "")
            assert topology
            yield rules.TOPOLOGY_LEVEL_MISSING.on(
                topology,
                ("spec", "levels", levels.index(level), "nodeLabel"),
                f"{who} of flavor {flavor.name} {'has' if none else 'goes without'} the level {level}, so {effect}",
                suggest(
                    level,
                    lacking[0].labels.keys() - set(levels),
                    "label the nodes, or use a topology without it",
                ),
                notes=[
                    f"the flavor names the topology{at(flavor.manifest.origin.locate(('spec', 'topologyName')))}"
                ],
                severity=None if none else "warning",
            )


def not_advertised(cluster: Cluster) -> Iterator[Finding]:
    for flavor in in_use(cluster):
        supply = cluster.supply[flavor.name]
        if any(pool.name in cluster.context.pools and pool.node for pool in supply.pools):
            continue  # the context says what there is, and quota is held against that
        for resource, amount in supply.promised.items():
            is_device = is_gpu(resource) or any(word in resource for word in _DEVICE_WORDS)
            if not amount or not is_device or cluster.configuration.generates(resource):
                continue
            if problem := _unadvertised(cluster, flavor, resource):
                holder = next(
                    h for h in cluster.holders_of([flavor.name]) if resource in h.quotas[flavor.name]
                )
                assert holder.manifest
                message = f"{holder.title} has quota for {resource} in flavor {flavor.name}, but {problem}"
                hint = "use the name that the nodes advertise, in quota and in jobs"
                yield rules.RESOURCE_NOT_ADVERTISED.on(
                    holder.manifest, holder.path(flavor.name, resource), message, hint
                )


def _unadvertised(cluster: Cluster, flavor: Flavor, resource: str) -> str | None:
    """A plugin among the inputs knows better than a dump of the nodes, which may be older."""
    pools = cluster.supply[flavor.name].pools
    hosts = pools or [Pool(flavor.name, flavor.labels)]
    plugins = [
        plugin
        for plugin in cluster.plugins
        if plugin.serves(resource) and any(pool.matches(plugin.terms) is not False for pool in hosts)
    ]
    if plugins:
        reasons = [plugin.withholds(resource) for plugin in plugins]
        return f"{plugins[0].manifest.ref} {reasons[0]}" if all(reasons) else None
    if not pools or not all(pool.observed and pool.nodes and pool.node for pool in pools):
        return (
            "its nodes have no GPUs"
            if pools and is_gpu(resource) and all(_lacks_gpus(pool) for pool in pools)
            else None
        )
    if any(pool.node.get(resource) for pool in pools):
        return None
    domain = resource.partition("/")[0]
    instead = sorted(
        {
            name
            for pool in pools
            for name, n in pool.node.items()
            if n and (name.startswith(domain) or is_gpu(name))
        }
    )
    offer = f"{listing(instead)} instead" if instead else "none"
    return f"its {plural(len(pools), 'node')} advertise{'s' * (len(pools) == 1)} {offer}"


def _lacks_gpus(pool: Pool) -> bool:
    return bool(pool.node) and not pool.has_gpus
