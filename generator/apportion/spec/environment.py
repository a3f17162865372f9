"""A spec from its files to resolved pools and quantities."""

from msgspec import Struct

from apportion.kube.findings import Finding, Refusal, has_errors
from apportion.spec import rules
from apportion.spec.layers import Layers
from apportion.spec.model import Spec
from apportion.spec.pools import Pool, resolve_pool
from apportion.spec.references import check_references
from apportion.spec.repository import Drafts
from apportion.spec.shapes import check_versions, conform
from apportion.spec.shares import Grant, HolderKey, divide, quotas_by_pool
from apportion.spec.values import Values


class Environment(Struct):
    name: str
    layers: Layers
    spec: Spec
    pools: dict[str, Pool]  # without the absent ones
    grants: dict[str, dict[HolderKey, Grant]]  # by pool


def load_environment(
    name: str, file: str, findings: list[Finding], drafts: Drafts | None = None
) -> Environment:
    """Resolve as much as can be. Faults go to `findings`; one that leaves nothing to work on is a Refusal."""
    found: list[Finding] = []
    try:
        layers = Layers(file, found, drafts)
        # Without its version the rest of a spec can still be judged.
        if "version" not in layers.data and layers.complete:
            found.append(
                rules.MISSING_KEY.at(layers.locate(()), "the spec has no version", "add `version: 1`")
            )
        spec = conform({"version": 1} | layers.data, Spec, layers, found)
        if problems := list(check_versions(spec.versions, layers)):
            found += problems
            spec.versions = type(spec.versions)()
        if not layers.complete:
            raise Refusal()
    finally:
        findings += found

    values = Values(layers)
    check_references(spec, layers.data, values)
    pools = {
        name: resolve_pool(name, spec, values) for name, pool in spec.pools.items() if pool.state != "absent"
    }
    sizes_may_be_lost = has_errors(f for f in found + values.findings if f.rule != rules.UNKNOWN_SIZE.name)
    quotas = quotas_by_pool(spec)
    grants = {
        name: divide(pool, quotas.get(name, {}), spec.unmetered, values) for name, pool in pools.items()
    }
    for key, expectation in spec.expect.items():
        values.resources(("expect", key, "requests"), expectation.requests)
    findings += (f for f in values.findings if not (sizes_may_be_lost and f.rule == rules.UNKNOWN_SIZE.name))
    return Environment(name, layers, spec, pools, grants)
