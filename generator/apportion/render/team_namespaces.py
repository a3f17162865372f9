"""Keeps each team out of namespaces that are reserved, or that something else uses.

`spec/team_rights.py` has already held the names in a team file to NAME and NAME-*.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from apportion.kube import kinds
from apportion.kube.fields import FieldPath, dig, dotted
from apportion.kube.findings import Location
from apportion.kube.selectors import NAMESPACE_NAME_LABEL
from apportion.render import devices
from apportion.render.builder import Builder, Rendered
from apportion.render.kueue.local_queues import namespaces_of
from apportion.render.parts import render_part
from apportion.spec import model, rules
from apportion.spec.defaults import is_defaults
from apportion.spec.team_rights import namespaces_in
from apportion.spec.values import KEY

_KUEUE_NAMESPACE = "kueue-system"


class Use(NamedTuple):
    """Something that uses a namespace: an entry of the spec, or else an included object."""

    entry: FieldPath = ()
    included: Rendered | None = None

    def locate(self, builder: Builder) -> Location:
        if self.included:
            return self.included.origin.locate(("metadata",))
        return builder.environment.layers.locate((*self.entry, KEY))

    def __str__(self) -> str:
        return self.included.manifest.ref if self.included else dotted(self.entry)


def check_team_namespaces(builder: Builder) -> None:
    """Report each namespace that a team cannot have. It runs once the included objects are there."""
    if not builder.environment.layers.organisation.teams:
        return
    reserved = _reserved(builder)
    claims = list(_claimed_by_teams(builder, reserved))
    uses: dict[str, list[Use]] = {}
    for namespace, use in _uses(builder) if claims else ():
        uses.setdefault(namespace, []).append(use)
    for team, key, namespace, is_written in claims:
        path = ("queues", team, *key)
        other = next((use for use in uses.get(namespace, ()) if use.entry != ("queues", team)), None)
        if owner := _owner(namespace, reserved):
            message = f"namespace {namespace} belongs to {owner}, and team {team} cannot have it"
            hint = f"choose another, such as {team}-jobs" if is_written else "give the team another name"
        elif other and is_written and namespace != team:
            message = f"namespace {namespace} is also used by {other} at {other.locate(builder)}"
            hint = f"choose another, or ask for this one under `queues.{team}.{key[0]}`"
        else:
            continue
        layers = builder.environment.layers
        location = layers.locate(path) if is_written else layers.organisation.teams[team].locate()
        builder.findings.append(rules.TEAM_OVERSTEPS.at(location, message, hint, about=(team, namespace)))


def _claimed_by_teams(
    builder: Builder, reserved: dict[str, str]
) -> Iterator[tuple[str, FieldPath, str, bool]]:
    """Each team's namespaces with their keys, and whether the team wrote them or its name led to them.

    The one that is named after the team is its own, unless it is reserved.
    """
    layers = builder.environment.layers
    for name, team in layers.organisation.teams.items():
        queue = dig(layers.data, "queues", name) or {}
        for key, namespace in namespaces_in(queue):
            if namespace == name and not _owner(namespace, reserved):
                continue
            part = layers.organisation.part_with(name, key[:1])
            assert part
            if part.origin.source.name == team.file:
                yield name, key, namespace, True
            elif is_defaults(part.origin.prefix) and "{name}" in str(dig(part.data, *key)):
                yield name, key, namespace, False


def _owner(namespace: str, reserved: dict[str, str]) -> str | None:
    """The program to which a namespace belongs, if any."""
    is_built_in = namespace == "default" or namespace.startswith("kube-")
    return reserved.get(namespace, "Kubernetes" if is_built_in else None)


def _reserved(builder: Builder) -> dict[str, str]:
    """The namespaces of the programs that run the cluster, each with the program."""
    reserved = {_KUEUE_NAMESPACE: "Kueue"}
    for rendered in builder.objects:
        if rendered.manifest.group == kinds.KUEUE_CONFIGURATION.group:
            reserved[str(rendered.manifest.data.get("namespace", _KUEUE_NAMESPACE))] = "Kueue"
    for name, device in builder.spec.devices.items():
        reserved[devices.namespace_of(device)] = f"the device plugin {name}"
    if (sync := builder.spec.sync) and (tool := render_part(sync.tool)):
        reserved[sync.namespace or tool.DEFAULT_NAMESPACE] = "the sync tool"
    return reserved


def _uses(builder: Builder) -> Iterator[tuple[str, Use]]:
    spec = builder.spec
    for name, queue in spec.queues.items():
        for namespace in (*namespaces_of(queue), *_selected_by_name(queue)):
            yield namespace, Use(("queues", name))
    for name, spread in spec.spreads.items():
        yield spread.namespace, Use(("spreads", name))
    for name in spec.namespaces:
        yield name, Use(("namespaces", name))
    words_by_template: dict[str, set[str]] = {}
    for rendered in builder.objects:
        manifest, origin = rendered.manifest, rendered.origin
        namespace = manifest.name if manifest.kind == kinds.NAMESPACE.name else manifest.namespace
        if origin.entry or not namespace:
            continue
        if template := origin.template:  # one that loops over the queues' namespaces only serves them
            if template.name not in words_by_template:
                words_by_template[template.name] = set(re.findall(r"[\w-]+", template.text))
            if namespace not in words_by_template[template.name]:
                continue
        yield namespace, Use(included=rendered)


def _selected_by_name(queue: model.Queue) -> Iterator[str]:
    """The namespaces that a queue's own `namespaceSelector` lists."""
    if name := dig(queue.namespace_selector, "matchLabels", NAMESPACE_NAME_LABEL):
        yield str(name)
    expressions = dig(queue.namespace_selector, "matchExpressions")
    for expression in expressions if isinstance(expressions, list) else ():
        names = dig(expression, "values")
        is_by_name = (dig(expression, "key"), dig(expression, "operator")) == (NAMESPACE_NAME_LABEL, "In")
        if is_by_name and isinstance(names, list):
            yield from map(str, names)
