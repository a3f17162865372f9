"""The specs of a whole fleet: their merged layers, and an outline of each that a worker can hand back.

Nothing is typed or rendered for these, so they must expect values of any type.
"""

import contextlib
from collections.abc import Iterator, Mapping
from functools import cached_property

from msgspec import Struct

from apportion.kube.fields import dig
from apportion.kube.findings import Refusal
from apportion.spec.layers import Layers
from apportion.spec.merging import map_at
from apportion.spec.parts import Destination, spec_part
from apportion.spec.read_once import read_once
from apportion.spec.repository import Drafts

Fleet = Mapping[str, Layers]  # by environment

_KEYS_OF_A_WHOLE_QUEUE = ("quota", "cohort", "workers")


def read_fleet(specs: Mapping[str, str], drafts: Drafts | None = None) -> Fleet:
    """The layers of each spec. One that cannot be read is left out, and fails when it is rendered."""
    fleet = {}
    with read_once():
        for name, file in specs.items():
            with contextlib.suppress(Refusal):
                fleet[name] = Layers(file, [], drafts)
    return fleet


class Outline(Struct):
    """Enough of one spec to tell whether a rule about the fleet is broken, though not on which line."""

    is_complete: bool  # whether each of its files could be read
    server: str | None  # that it is synced to
    present_pools: set[str]
    absent_pools: set[str]
    skipped_pools: set[
        str
    ]  # which it does not declare, though a team, a default, a budget or a loan has them
    patterns: set[str]  # the keys under `environments` in its teams' files
    teamless_queues: list[str]  # whose entries only adjust a team, where there is none of that name

    @classmethod
    def of(cls, layers: Layers) -> "Outline":
        pools, organisation = map_at(layers.data, "pools"), layers.organisation
        absent = {name for name, entry in pools.items() if dig(entry, "state") == "absent"}
        destination = destination_of(layers)
        return cls(
            is_complete=layers.complete,
            server=destination.server if destination else None,
            present_pools=pools.keys() - absent,
            absent_pools=absent,
            skipped_pools={mention.pool for mention in organisation.skipped},
            patterns=set().union(*(team.environments for team in organisation.teams.values())),
            teamless_queues=list(_teamless_queues(layers)),
        )


class Survey:
    """The outline of every spec that can be read. Their `layers` are read again only to locate a finding."""

    def __init__(
        self, specs: Mapping[str, str], known: Mapping[str, Outline] = {}, drafts: Drafts | None = None
    ) -> None:
        """`known` are the outlines that need not be worked out here."""
        self.specs, self._drafts = specs, drafts
        unknown = read_fleet({name: file for name, file in specs.items() if name not in known}, drafts)
        found = {**known, **{name: Outline.of(layers) for name, layers in unknown.items()}}
        self.outlines = {name: found[name] for name in specs if name in found}

    @cached_property
    def layers(self) -> Fleet:
        return read_fleet(self.specs, self._drafts)


def destination_of(layers: Layers) -> Destination | None:
    tool = dig(layers.data, "sync", "tool")
    if not isinstance(tool, str):
        return None
    return spec_part(tool).destination(layers)


def _teamless_queues(layers: Layers) -> Iterator[str]:
    organisation = layers.organisation
    if not layers.complete or not any(pools.names for pools in organisation.team_pools.values()):
        return
    for name in sorted(map_at(layers.data, "queues").keys() - organisation.teams.keys()):
        keys = {key for part in organisation.own_parts_of(name) for key in part.data}
        if keys and keys.isdisjoint(_KEYS_OF_A_WHOLE_QUEUE):
            yield name
