"""A spec in the making, and which of the original objects each of its entries stands for."""

import re
from collections import Counter
from collections.abc import Container
from functools import cached_property
from typing import Any

import msgspec

from apportion.cluster.derived import DerivedOrigin
from apportion.cluster.schedulers import KUEUE, Scheduler, scheduler_named
from apportion.gate.verdict import Verdict
from apportion.importer.entries import without_empty
from apportion.importer.intake import Original
from apportion.kube.fields import FieldPath, Json
from apportion.kube.findings import Finding, has_errors
from apportion.kube.manifest import Identity, Manifest
from apportion.spec import model
from apportion.spec.pools import ResolvedPool, resolve_pool
from apportion.spec.values import Values

_LONGEST_POOL_STEM = 58  # leaves room for a number within the 63 characters of a label's value


class Draft:
    """The data of a spec, which the steps of the import fill in.

    An entry *claims* the objects that will be rendered from it. An object that no entry claims is included
    in the spec as it is.
    """

    def __init__(self, original: Original, excluded: Container[Identity]) -> None:
        self.original = original
        self.context = original.cluster.context
        self.spec: Json = {"version": 1}
        self.claims: dict[FieldPath, set[Identity]] = {}  # by entry, such as ("queues", "vision")
        self.findings: list[Finding] = []
        self.adoptable = _adoptable(original, excluded)  # by kind: the objects that entries may claim
        # A scheduler's Adopter may change these two.
        self.queue_namespace_labels: Json = {}  # what rendering puts on each namespace of a queue
        self.pools_take_tolerations = True  # whether a pool may have `tolerate` and `tolerations`

    @property
    def scheduler(self) -> Scheduler:
        return scheduler_named(self.spec.get("scheduler", KUEUE.name))

    def objects(self, kind: tuple[str, str]) -> list[Manifest]:
        """The adoptable objects of a kind, with their defaults, and Kueue's in the shape of v1beta2."""
        return [verdict.stored for verdict in self.adoptable.get(kind, ())]

    def section(self, name: str) -> Json:
        """The entries under a top-level key, such as `pools`."""
        entries: Json = self.spec.setdefault(name, {})
        return entries

    def claim(self, manifest: Manifest, *entry: str) -> None:
        """Record that an entry renders an object. With no entry, the spec as a whole does."""
        if isinstance(manifest.origin, DerivedOrigin):
            manifest = manifest.origin.owner
        self.claims.setdefault(entry, set()).add(manifest.identity)

    def add(self, section: str, manifest: Manifest, **keys: Any) -> Json:
        """Claim an object for the entry of its name, and give that entry the non-empty keys that it lacks."""
        self.claim(manifest, section, manifest.name)
        entry: Json = self.section(section).setdefault(manifest.name, {})
        for key, value in without_empty(**keys).items():
            entry.setdefault(key, value)
        return entry

    def claimed(self) -> set[Identity]:
        return set().union(*self.claims.values())

    def included(self) -> list[Verdict]:
        """The original objects that no entry claims."""
        claimed = self.claimed()
        return [found for found in self.original.cluster.verdicts if found.stored.identity not in claimed]

    def resolve(self, name: str) -> ResolvedPool:
        """A pool as the renderer would see it now."""
        data = {"version": 1, "provider": self.spec.get("provider", "none")}
        spec = msgspec.convert(data | {"pools": {name: self.spec["pools"][name]}}, model.Spec)
        return resolve_pool(name, spec, Values(self))

    @cached_property
    def pools(self) -> dict[str, ResolvedPool]:
        """Every pool, resolved once. Use it only after the pools are final."""
        return {name: self.resolve(name) for name in self.section("pools")}

    def free_pool_name(self, wanted: str) -> str:
        """A valid name that resembles `wanted`, and that no pool has yet."""
        stem = re.sub("[^a-z0-9]+", "-", wanted.lower())[:_LONGEST_POOL_STEM].strip("-") or "pool"
        name, number = stem, 1
        while name in self.section("pools"):
            number += 1
            name = f"{stem}-{number}"
        return name

    def locate(self, path: FieldPath) -> None:
        """`Values` asks for the line of a key, but a draft has no lines yet."""


def _adoptable(original: Original, excluded: Container[Identity]) -> dict[tuple[str, str], list[Verdict]]:
    """By kind, the objects that pass the gate, occur only once and are not excluded."""
    copies = Counter(verdict.stored.identity for verdict in original.cluster.verdicts)
    by_kind: dict[tuple[str, str], list[Verdict]] = {}
    for verdict in original.cluster.verdicts:
        identity = verdict.stored.identity
        is_accepted = verdict.typed and not has_errors(verdict.findings)
        if is_accepted and copies[identity] == 1 and identity not in excluded:
            by_kind.setdefault(verdict.stored.type, []).append(verdict)
    return by_kind
