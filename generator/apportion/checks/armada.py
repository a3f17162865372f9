"""Armada's files against each other and against the pools. What one file says alone is the gate's."""

from collections.abc import Iterator

from apportion.checks import rules
from apportion.checks.wording import suggest
from apportion.cluster.fit import Pod
from apportion.cluster.pools import Pool
from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube.fields import FieldPath, dig
from apportion.kube.findings import Finding
from apportion.kube.quantity import is_gpu
from apportion.kube.taints import spell_taint, tolerates
from apportion.kube.words import listing

_mismatch = rules.ARMADA_MISMATCH.on


def classes(cluster: Cluster) -> Iterator[Finding]:
    """The server decides which classes a job may name, and the scheduler what they mean."""
    armada = cluster.armada
    if not armada or not armada.scheduler:
        return
    scheduler, server = armada.scheduler, armada.server
    known = scheduler.settings.priority_classes
    override = scheduler.settings.priority_class_name_override
    if override and not override.startswith("armada-") and not cluster.exists(kinds.PRIORITY_CLASS, override):
        charted = (dig(executor.manifest.data, "priorityClasses") for executor in armada.executors)
        if override not in str(list(charted)):
            message = f"every pod gets PriorityClass {override}, which is not among the inputs"
            yield rules.UNCHECKED_REFERENCE.on(
                scheduler.manifest,
                scheduler.path("priorityClassNameOverride"),
                message,
                "make sure that each executor's cluster has it",
            )
    if not server:
        return
    allowed = [name for name, allow in server.settings.allowed_priority_class_names.items() if allow]
    default = server.settings.default_priority_class_name
    for name in allowed:
        if name not in known and (server.writes("allowedPriorityClassNames", name) or name == default):
            message = f"the server allows class {name}, which the scheduler lacks, so its jobs silently run as {scheduler.settings.default_priority_class_name}"
            yield _mismatch(
                server.manifest,
                server.path("allowedPriorityClassNames", name),
                message,
                suggest(name, known, "define it in the scheduler's priorityClasses"),
            )
    for name in known:
        if name not in server.settings.allowed_priority_class_names:
            message = f"the server does not allow class {name}, so it refuses every job that names it"
            yield _mismatch(
                scheduler.manifest,
                scheduler.path("priorityClasses", name),
                message,
                "add it to the server's allowedPriorityClassNames",
            )
    if (
        default in known
        and default != scheduler.settings.default_priority_class_name
        and not server.writes("defaultPriorityClassName")
    ):
        message = f"the server gives {default} to jobs that name no class, so this default is never used"
        yield _mismatch(
            scheduler.manifest,
            scheduler.path("defaultPriorityClassName"),
            message,
            "set the server's defaultPriorityClassName too",
            severity="warning",
        )
    for name in server.settings.default_job_tolerations_by_priority_class:
        path = ("defaultJobTolerationsByPriorityClass", name)
        if name not in known and name not in allowed and server.writes(*path):
            yield _mismatch(
                server.manifest,
                server.path(*path),
                f"there is no class {name} to get these tolerations",
                suggest(name, known, "remove them"),
                severity="warning",
            )


def queue_limits(cluster: Cluster) -> Iterator[Finding]:
    """Armada ignores a limit on anything that it does not know."""
    armada = cluster.armada
    if not armada or not armada.scheduler:
        return
    scheduling = armada.scheduler.settings
    known = {
        "class": list(scheduling.priority_classes),
        "pool": [pool.name for pool in scheduling.pools],
        "resource": [
            kind.name for kind in (*scheduling.supported_resource_types, *scheduling.floating_resources)
        ],
    }
    for queue in armada.queues.values():
        named: list[tuple[str, FieldPath]] = []
        for name, limit in queue.settings.resource_limits_by_priority_class_name.items():
            root = ("resourceLimitsByPriorityClassName", name)
            named += [
                ("class", root),
                *(
                    ("resource", (*root, "maximumResourceFraction", key))
                    for key in limit.maximum_resource_fraction
                ),
            ]
            for pool, in_pool in limit.maximum_resource_fraction_by_pool.items():
                below = (*root, "maximumResourceFractionByPool", pool)
                named += [
                    ("pool", below),
                    *(
                        ("resource", (*below, "maximumResourceFraction", key))
                        for key in in_pool.maximum_resource_fraction
                    ),
                ]
        for noun, path in named:
            if path[-1] not in known[noun]:
                message = f"the scheduler has no {noun} {path[-1]}, so this limit is ignored"
                yield _mismatch(
                    queue.manifest, path, message, suggest(str(path[-1]), known[noun], "remove it")
                )


def executors(cluster: Cluster) -> Iterator[Finding]:
    armada = cluster.armada
    if not armada:
        return
    scheduling = armada.scheduler.settings if armada.scheduler else None
    for executor in armada.executors:
        manifest, settings = executor.manifest, executor.settings
        if scheduling and scheduling.node_id_label not in settings.tracked_node_labels:
            message = f"the list replaces the built-in one and lacks {scheduling.node_id_label}, by which the scheduler names nodes"
            yield _mismatch(manifest, executor.path("trackedNodeLabels"), message, "add it")
    if not armada.executors:
        return
    executor = armada.executors[0]
    barriers: dict[str, str] = {}
    for node_type in scheduling.well_known_node_types if scheduling else ():
        taints = [
            taint for taint in node_type.taints if isinstance(taint.get("key"), str) and "effect" in taint
        ]
        barriers |= dict.fromkeys(
            armada.untolerated(Pool(node_type.name, taints=taints)), f"node type {node_type.name}"
        )
    for pool in cluster.pools:
        if not pool.observed:  # a dump also holds nodes that are not meant for Armada
            barriers |= dict.fromkeys(armada.untolerated(pool), pool.title)
    for key, owner in barriers.items():
        message = (
            f"toleratedTaints lacks {key}, so the executor reports the nodes of {owner} as unschedulable"
        )
        yield _mismatch(executor.manifest, executor.path("toleratedTaints"), message, "add the key")


def pools(cluster: Cluster) -> Iterator[Finding]:
    armada = cluster.armada
    if not armada or not armada.scheduler:
        return
    scheduler, scheduling = armada.scheduler, armada.scheduler.settings
    names = [pool.name for pool in scheduling.pools]
    if armada.executors:
        homes = {armada.pool_of(pool): pool.title for pool in cluster.pools}
        if not cluster.pools:  # labels that we cannot see may put the nodes elsewhere
            homes = {executor.settings.pool: "the executor" for executor in armada.executors}
        for name, owner in homes.items():
            if name not in names:
                message = (
                    f"the nodes of {owner} are in Armada pool {name}, which the scheduler does not schedule"
                )
                hint = suggest(name, names, "add it: this list replaces the built-in one")
                yield _mismatch(
                    scheduler.manifest,
                    scheduler.path("pools"),
                    message,
                    hint,
                    severity=None if cluster.pools else "warning",
                )
    supported = [kind.name for kind in scheduling.supported_resource_types]
    gpus = {
        name: pool for pool in cluster.pools for name, amount in pool.node.items() if amount and is_gpu(name)
    }
    for resource in sorted(gpus.keys() - set(supported)):
        message = (
            f"{gpus[resource].title} has {resource}, and the scheduler rejects every job that asks for it"
        )
        yield _mismatch(
            scheduler.manifest,
            scheduler.path("supportedResourceTypes"),
            message,
            "add it, beside the built-in ones",
        )


def away_types(cluster: Cluster) -> Iterator[Finding]:
    """An away entry must open the way to some nodes, and its class still needs a home."""
    armada = cluster.armada
    if not armada or not armada.scheduler or not cluster.pools:
        return
    scheduler, scheduling = armada.scheduler, armada.scheduler.settings
    defaults = [toleration for pool in scheduling.pools for toleration in pool.job_defaults.tolerations]
    resources = [kind.name for kind in scheduling.supported_resource_types]
    for name, priority_class in scheduling.priority_classes.items():
        home = armada.tolerations(name, resources) + defaults
        for index, away in enumerate(priority_class.away_node_types):
            granted = scheduling.tolerations_of(
                {away.well_known_node_type_name, *(item.name for item in away.node_types)}
            )
            meant = [
                pool
                for pool in cluster.pools
                if any(tolerates(t, taint) for t in granted for taint in pool.taints)
            ]
            left = [Pod({}, [], home + granted, strict=True).repelled_by(pool) for pool in meant]
            path = scheduler.path("priorityClasses", name, "awayNodeTypes", index)
            if granted and not meant:
                message = f"no node has the taints of this away entry, so class {name} gains nothing by it"
                yield _mismatch(
                    scheduler.manifest,
                    path,
                    message,
                    "give its node types the pools' taints, with their values and effects",
                    severity="warning",
                )
            elif left and all(left):
                message = f"this away entry leaves {listing(map(spell_taint, left[0]))} on {meant[0].title}, so only jobs that tolerate it get there"
                yield _mismatch(
                    scheduler.manifest, path, message, "add the taint to the node type", severity="warning"
                )
        homeless = all(Pod({}, [], home, strict=True).repelled_by(pool) for pool in cluster.pools)
        if (
            homeless
            and armada.server
            and priority_class.away_node_types
            and not any(pool.away_pools for pool in scheduling.pools)
        ):
            message = f"class {name} tolerates no pool at home, and Armada rejects a job that fits only away"
            yield _mismatch(
                scheduler.manifest,
                scheduler.path("priorityClasses", name),
                message,
                "give the class a home, or its jobs tolerations",
                severity="warning",
            )
