"""A queue's `workers`: MultiKueue's objects on the manager, and a quota that is the sum of the workers'."""

from collections.abc import Collection
from typing import NamedTuple

from apportion.cluster.multikueue import quota_behind
from apportion.cluster.objects import Key
from apportion.cluster.queues import MULTIKUEUE_CONTROLLER
from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube.quantity import parse, spell
from apportion.render.builder import Builder
from apportion.render.kueue.check_objects import CheckObjects, config_name
from apportion.render.kueue.dialect import Dialect
from apportion.render.kueue.local_queues import local_queues_of
from apportion.render.kueue.quota import FlavorLines, Group, ResourceQuota, ample
from apportion.render.origin import Fields
from apportion.spec import model, rules
from apportion.spec.model.checks import Workers
from apportion.spec.values import KEY

_BLANK_FLAVOR: dict[str, object] = {"labels": {}, "taints": [], "tolerations": [], "topology": None}


class ManagerQueue(NamedTuple):
    """What `workers` puts into a ClusterQueue."""

    check: str
    groups: list[Group]


def default_check(queue: str) -> str:
    return f"{queue}-workers"


def default_secret(worker: str) -> str:
    return f"{worker}-kubeconfig"


def render(builder: Builder, dialect: Dialect) -> dict[str, ManagerQueue]:
    """Add the objects of every queue that has `workers`. Returns what each such queue needs, by name."""
    objects = CheckObjects(builder, dialect, "workers")
    found = {}
    for name, queue in builder.spec.queues.items():
        if queue.workers is None:
            continue
        settings = Workers(environments=queue.workers) if isinstance(queue.workers, list) else queue.workers
        local_queues = [(local.namespace, local.name) for local in local_queues_of(builder, name, queue)]
        _check_settings(builder, name, queue, settings, local_queues)
        check = settings.check or default_check(name)
        if settings.environments:
            _ask_for_objects(objects, name, check, settings, is_long_form=settings is queue.workers)
        workers = [builder.workers[worker] for worker in settings.environments if worker in builder.workers]
        found[name] = ManagerQueue(check, summed_groups(workers, local_queues, settings.flavor))
    objects.render()
    return found


def summed_groups(workers: Collection[Cluster], local_queues: list[Key], flavor: str) -> list[Group]:
    """One group with one flavor. What a worker does not meter stays ample, and is not multiplied."""
    unmetered = {resource for worker in workers for resource in worker.context.unmetered}
    quotas = FlavorLines()
    for resource, amount in quota_behind(workers, local_queues).items():
        nominal = spell(resource, amount)
        if resource in unmetered and amount >= parse(ample(resource)):
            nominal = ample(resource)
        quotas.append(ResourceQuota(resource, nominal, None, None))
    if not quotas:
        return []
    return [Group([quota.resource for quota in quotas], [(flavor, quotas)])]


def _check_settings(
    builder: Builder, name: str, queue: model.Queue, settings: Workers, local_queues: list[Key]
) -> None:
    path = ("queues", name, "workers")
    if not settings.environments:
        hint = "name an environment, or remove the key; in an overlay, with `workers: null`"
        builder.report(rules.BAD_VALUE, path, "the list of workers is empty", hint)
    if queue.quota:
        message = f"queue {name} has `workers`, so its quota is the sum of theirs"
        hint = "remove its `quota` and loans here, and set them in the workers; local jobs need another queue"
        builder.report(rules.CONFLICT, ("queues", name, "quota", KEY), message, hint)
    if not local_queues:
        message = f"queue {name} has no LocalQueue, which is all that links it to its workers' queues"
        hint = "add `namespaces` and `localQueue`, with the same names as in the workers"
        builder.report(rules.MISSING_KEY, (*path, KEY), message, hint)
    if settings.flavor in builder.pools:
        message = f"pool {settings.flavor} has the name of the flavor that stands for the workers"
        hint = "name another flavor, as in `workers: {environments: [...], flavor: remote}`"
        builder.report(rules.CONFLICT, (*path, "flavor"), message, hint)
    for worker in settings.secrets:
        fix = f"add {worker} to `environments`"
        builder.defined((*path, "secrets", worker, KEY), "worker", worker, settings.environments, fix)


def _ask_for_objects(
    objects: CheckObjects, queue: str, check: str, settings: Workers, *, is_long_form: bool
) -> None:
    entry, config, kind = ("queues", queue), settings.config or config_name(check), kinds.MULTIKUEUE_CONFIG
    listed_at = ("workers", "environments") if is_long_form else ("workers",)
    objects.ask(entry, "resource-flavor", kinds.RESOURCE_FLAVOR, settings.flavor, {}, **_BLANK_FLAVOR)
    objects.ask_for_check(entry, check, MULTIKUEUE_CONTROLLER, kind, config)
    fields: Fields = {("spec", "clusters"): listed_at}
    objects.ask(entry, "multikueue-config", kind, config, fields, clusters=settings.environments)
    for index, worker in enumerate(settings.environments):
        secret = settings.secrets.get(worker) or default_secret(worker)
        fields = {("metadata", "name"): (*listed_at, index)}
        objects.ask(entry, "multikueue-cluster", kinds.MULTIKUEUE_CLUSTER, worker, fields, secret=secret)
