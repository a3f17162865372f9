"""Our own definitions of the custom kinds, as CustomResourceDefinitions for the pinned releases.

A kind has a definition if its traits say `defined`, and the traits also give its group and scope. The rest
stands in `systems/NAME/definitions.yaml`, or here in `kueue.yaml` and, for other operators' jobs,
`jobs.yaml`:

    kinds:
      NodePool:
        names: {plural: nodepools}
        versions: {v1: always}        # each API version, with the condition under which it is served
        installable: true             # optional: this definition may be installed in place of upstream's
        subresources: {status: {}}    # optional, as are additionalPrinterColumns and metadata
        schema: {properties: {spec: {$ref: spec}}}
    parts:                            # schemas that `$ref` can name
      spec: ...
    versions: {v1: always}            # optional: those of each kind that lists none
    otherVersions: true               # optional: upstream serves API versions that are not defined here
    otherFields: true                 # optional: no release is pinned, and new ones often add fields
    statusFields:                     # optional: by kind, the top-level fields that `status` may have
      NodePool: [conditions, nodes]

Schemas are JSON Schema, with the shorthands that `expansion.py` describes. A kind whose traits say `partial`
names only the fields that apportion reads, and leaves the rest open.
"""

from functools import cache

from apportion import systems
from apportion.gate.definitions.expansion import Expander, load
from apportion.gate.schema import OPEN
from apportion.kube import job_kinds, kinds
from apportion.kube.fields import Json
from apportion.kube.traits import all_traits, traits_of
from apportion.kube.versions import Versions, is_newer_than_known

_FIELDS_OF_EVERY_OBJECT = {
    "apiVersion": {"type": "string"},
    "kind": {"type": "string"},
    "metadata": {"type": "object"},
}


def defined_kinds() -> list[kinds.Kind]:
    """Every kind that we have a definition of."""
    return [kind for kind, traits in all_traits().items() if traits.defined]


def part(system: str, name: str) -> Json:
    """The schema of one of a system's `parts`, which must be the same in every release."""
    return Expander(system).expand({"$ref": name})


def may_install(kind: kinds.Kind) -> bool:
    """Whether our definition can stand in for upstream's in a cluster."""
    return bool(load(_system_of(kind.group))["kinds"][kind.name].get("installable"))


def status_fields(kind: tuple[str, str]) -> list[str] | None:
    """The fields of a kind's `status`, if its system's definitions list them under `statusFields`."""
    if not traits_of(kind).defined:
        return None
    fields: list[str] | None = load(_system_of(kind[0])).get("statusFields", {}).get(kind[1])
    return fields


def pinned_release(group: str, versions: Versions) -> str:
    """The release that our definitions of a group follow, such as `kueue 0.19`. Empty if none is pinned."""
    system = _system_of(group)
    if not hasattr(versions, system):
        return ""
    return f"{system} {getattr(versions, system)}"


def lists_every_version(group: str, versions: Versions) -> bool:
    """Whether an API version that our definitions of a group lack is certainly not served."""
    return bool(pinned_release(group, versions)) and not load(_system_of(group)).get("otherVersions")


def may_have_gained_fields(kind: kinds.Kind, versions: Versions) -> bool:
    """Whether the cluster's release may have fields of this kind that our definition does not name."""
    system = _system_of(kind.group)
    if traits_of(kind).partial or load(system).get("otherFields"):
        return True
    return hasattr(versions, system) and is_newer_than_known(system, getattr(versions, system))


@cache
def built_in_crd(group: str, kind: str, versions: Versions) -> Json | None:
    """Our CustomResourceDefinition of a kind for the pinned release, if we have one."""
    traits = traits_of((group, kind))
    if not traits.defined:
        return None
    system = _system_of(group)
    entry = {"versions": load(system).get("versions")} | load(system)["kinds"][kind]
    expander = Expander(system, system_release=getattr(versions, system, "0.0"), partial=traits.partial)
    names = {"kind": kind, "listKind": f"{kind}List", "singular": kind.lower(), **entry["names"]}
    return {
        "apiVersion": f"{kinds.CRD.group}/v1",
        "kind": kinds.CRD.name,
        "metadata": {"name": f"{names['plural']}.{group}", **entry.get("metadata", {})},
        "spec": {
            "group": group,
            "names": names,
            "scope": traits.scope,
            "versions": _served_versions(entry, expander),
        },
    }


def _system_of(group: str) -> str:
    """The name of the system that owns an API group, which is also its key in `versions`. Empty if none."""
    if system := systems.of_group(group):
        return system.name
    if group == kinds.KUEUE:
        return "kueue"
    if group in job_kinds.GROUPS:
        return "jobs"
    return ""


def _served_versions(entry: Json, of_release: Expander) -> list[Json]:
    """A CRD's `versions`: those that a release serves, of which the last is stored."""
    expanders = [of_release._replace(api_version=api_version) for api_version in entry["versions"]]
    served = [expander for expander in expanders if expander.holds(entry["versions"][expander.api_version])]
    extras: Json = {key: entry[key] for key in ("subresources", "additionalPrinterColumns") if key in entry}
    return [
        {
            "name": expander.api_version,
            "served": True,
            "storage": expander is served[-1],
            **extras,
            "schema": {"openAPIV3Schema": _object_schema(entry, expander)},
        }
        for expander in served
    ]


def _object_schema(entry: Json, expander: Expander) -> Json:
    schema = expander.expand(entry["schema"])
    schema["properties"] = _FIELDS_OF_EVERY_OBJECT | schema["properties"]
    schema.pop(OPEN, None)  # beside a spec, every object has only these fields and a status
    if "subresources" in entry or expander.partial:
        schema["properties"]["status"] = {"type": "object", OPEN: True}
    return schema
