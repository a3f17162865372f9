"""What the import asks of an optional system.

A system's `adopt` part holds an Adopter as ADOPTER, and overrides only what concerns that system. The
objects of a system with no such part are included in the spec as they are.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from apportion import systems
from apportion.kube.fields import Json
from apportion.kube.findings import Finding
from apportion.kube.manifest import Manifest
from apportion.systems import System

if TYPE_CHECKING:
    from apportion.gate.verdict import Verdict
    from apportion.importer.draft import Draft
    from apportion.importer.hooks import Hooks
    from apportion.importer.patches import Patch


class Adopter:
    """How one system's objects become entries of a spec. The methods stand in the order of their use."""

    hooks: "Hooks | None" = None  # how a sync tool marks the objects that it applies only at set moments
    sync_annotations: tuple[str, ...] = ()  # those that rendering may add for a sync tool
    makes_kueue_objects = False  # whether its operator makes, and owns, Kueue's objects
    pool_labels: tuple[str, ...] = ()  # node labels, besides a provider's, that make a good name for a pool
    gpu_model_labels: tuple[str, ...] = ()  # node labels whose value is the model of the node's GPUs

    def placeholder_in(self, text: str) -> str | None:
        """The first piece of a text that a sync tool may replace on the way to the cluster."""
        return None

    def fills_placeholders(self, manifest: Manifest) -> bool:
        """Whether a sync tool may replace placeholders in this object."""
        return False

    def policy_of(self, manifest: Manifest, findings: list[Finding]) -> Json | None:
        """The part to import of a configuration file. None for any other object, which is imported whole."""
        return None

    def version(self, manifests: list[Manifest]) -> str | None:
        """The release of this system that the input shows, for its key under `versions`."""
        return None

    def embedded_kueue(self, manifests: list[Manifest]) -> str | None:
        """The release of Kueue whose types this system's objects embed."""
        return None

    def unfold(self, draft: "Draft") -> None:
        """Offer the draft the Kueue objects that stand inside this system's own."""

    def pool_entry(self, manifest: Manifest) -> Json | None:
        """The keys under `pools.NAME` for a provider's pool object. None includes the object as it is."""
        return None

    def describe_scheduler(self, draft: "Draft") -> None:
        """Add a scheduler's entries. The pools are not final yet, so it may add more."""

    def describe(self, draft: "Draft") -> None:
        """Add the entries that refer to pools or queues, both of which are final by now."""

    def patches(self, original: "Verdict", rendered: "Verdict") -> "list[Patch] | None":
        """The patches for an object that is rendered from many entries. None for any other object."""
        return None


_NO_PART = Adopter()


def adopter_of(system: System | None) -> Adopter:
    """A system's Adopter. Without the system or its part, one that does nothing."""
    module = systems.part(system, "adopt")
    adopter: Adopter = module.ADOPTER if module else _NO_PART
    return adopter


def adopter_for(manifest: Manifest) -> Adopter:
    """The Adopter of the system that an object belongs to."""
    return adopter_of(systems.of_group(manifest.group))


def adopters(among: Iterable[System] = systems.SYSTEMS) -> list[Adopter]:
    return [module.ADOPTER for module in systems.parts("adopt", among)]


def systems_in(manifests: list[Manifest]) -> list[System]:
    """The systems that have objects among these manifests."""
    groups = {manifest.group for manifest in manifests}
    return [system for system in systems.SYSTEMS if not groups.isdisjoint(system.groups)]
