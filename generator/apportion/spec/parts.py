"""What an optional system adds to the reading of a spec.

A system's `spec` part holds a subclass of SpecPart as SPEC, and overrides the methods that concern it.
A system that adds nothing needs no such part.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct

from apportion import systems
from apportion.kube.fields import FieldPath
from apportion.kube.findings import Location
from apportion.kube.quantity import Resources
from apportion.spec import model

if TYPE_CHECKING:
    from apportion.spec.layers import Layers

Section = Literal["pools", "cohorts", "topologies", "priorities"]


class Reference(Struct):
    """A place where the spec names one of its own entries."""

    path: FieldPath
    section: Section  # the section that must declare the name
    name: str | None  # None if the key is not set


class Destination(NamedTuple):
    """The cluster to which an environment is synced."""

    server: str  # its URL, spelt so that equal addresses are equal text
    locate: Callable[[], Location]  # finds the line that sets it


class SpecPart:
    """The default answers: the system changes nothing."""

    def references(self, spec: model.Spec) -> Iterable[Reference]:
        """For a scheduler: the names that its own keys refer to, each of which must be declared."""
        return ()

    def node_labels(self, pool: model.PoolEntry) -> dict[str, str]:
        """For a scheduler: the labels that it needs on a pool's nodes."""
        return {}

    def advertised(self, allocatable: Resources, device: model.Device) -> Resources:
        """For a device plugin: a node's resources under the names and counts that the plugin gives them."""
        return allocatable

    def destination(self, layers: "Layers") -> Destination | None:
        """For a sync tool: the remote cluster that it applies to. Values in `layers` may have any type."""
        return None


def spec_part(system_name: str) -> SpecPart:
    """The `spec` part of a system, or the defaults if it has none."""
    module = systems.part(systems.named(system_name), "spec")
    if module is None:
        return SpecPart()
    part: SpecPart = module.SPEC
    return part


def plugin_part(device: model.Device) -> SpecPart:
    """The `spec` part of a device plugin's vendor. A plugin is named VENDOR or VENDOR-DEVICE."""
    vendor, _, _ = device.plugin.partition("-")
    return spec_part(vendor)


def references_in_list(path: FieldPath, section: Section, names: list[str]) -> Iterator[Reference]:
    """A reference for each name in the list at `path`."""
    for index, name in enumerate(names):
        yield Reference((*path, index), section, name)
