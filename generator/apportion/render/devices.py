"""What all device plugins share: the pools that they run on, a DaemonSet, and a ConfigMap.

Each vendor's `render` part is given a `Plugin` for every entry of `devices`, and builds on these functions.
"""

from typing import NamedTuple

from msgspec import to_builtins

from apportion.kube.documents import to_flow
from apportion.kube.fields import FieldPath, Json, merge_patch
from apportion.kube.selectors import requirements
from apportion.kube.taints import distinct
from apportion.kube.words import digest
from apportion.render.builder import Builder
from apportion.render.origin import Fields
from apportion.render.parts import render_part
from apportion.spec import model, rules
from apportion.spec.pools import ResolvedPool

_DEFAULT_NAMESPACE = "device-plugins"
_COMMON_KEYS = ("plugin", "pools", "image", "namespace", "patch")
_POD = ("spec", "template", "spec")
_FIELDS: Fields = {
    ("metadata", "namespace"): ("namespace",),
    (*_POD, "nodeSelector"): ("pools",),
    (*_POD, "affinity"): ("pools",),
    (*_POD, "containers", 0, "image"): ("image",),
    (*_POD, "initContainers", 0, "image"): ("initImage",),
}


class Plugin(NamedTuple):
    """An entry of `devices`, with those of its pools that are not absent."""

    name: str
    device: model.Device
    pools: list[ResolvedPool]

    @property
    def path(self) -> FieldPath:
        return ("devices", self.name)

    def path_of(self, pool: ResolvedPool) -> FieldPath:
        """The place where the entry lists a pool."""
        return (*self.path, "pools", self.device.pools.index(pool.name))


def render(builder: Builder) -> None:
    for name, device in builder.spec.devices.items():
        if not device.pools:
            hint = "set `pools: [NAME]` to the pools that have these devices"
            builder.report(
                rules.BAD_VALUE, ("devices", name, "pools"), "a plugin needs a pool to run on", hint
            )
        pools = [builder.pools[pool] for pool in dict.fromkeys(device.pools) if pool in builder.pools]
        vendor = render_part(_vendor_of(device))
        if pools and vendor:
            plugin = Plugin(name, device, pools)
            _report_unlabelled_pools(builder, plugin)
            vendor.render_plugin(builder, plugin)


def namespace_of(device: model.Device) -> str:
    if device.namespace:
        return device.namespace
    vendor_default = getattr(render_part(_vendor_of(device)), "default_namespace", None)
    return (vendor_default and vendor_default(device)) or _DEFAULT_NAMESPACE


def _vendor_of(device: model.Device) -> str:
    """A plugin is named VENDOR, or VENDOR-DEVICE where the vendor has several."""
    return device.plugin.partition("-")[0]


def _report_unlabelled_pools(builder: Builder, plugin: Plugin) -> None:
    """A plugin fails on a node without its devices, so it must be kept off the other pools."""
    if len(plugin.pools) == len(builder.pools):
        return
    for pool in plugin.pools:
        if not pool.labels:
            message = f"pool {pool.name} has no labels, so the plugin runs on the nodes of other pools too"
            hint = f"set `pools.{pool.name}.labels` to a label that only its nodes have"
            builder.report(rules.NO_EFFECT, plugin.path_of(pool), message, hint)


def report_pools_without_gpus(builder: Builder, plugin: Plugin, domain: str) -> None:
    """Report each pool whose capacity has no resource in the vendor's domain."""
    for pool in plugin.pools:
        if pool.capacity and not any(resource.startswith(f"{domain}/") for resource in pool.capacity):
            message = f"pool {pool.name} has no GPUs for this plugin"
            hint = f"add {domain}/gpu to its `capacity`, or take it off this list"
            builder.report(rules.NO_EFFECT, plugin.path_of(pool), message, hint)


def refuse_other_keys(builder: Builder, plugin: Plugin, own_keys: tuple[str, ...], why: str) -> None:
    """Report the keys of the entry that are neither common to all plugins nor this vendor's own."""
    for key in to_builtins(plugin.device):  # leaves out the keys that are at their default
        if key not in (*_COMMON_KEYS, *own_keys):
            builder.refuse_key(plugin.path, key, why)


def add_config_map(builder: Builder, plugin: Plugin, data: dict[str, str]) -> str:
    """Add the plugin's ConfigMap, and return its name.

    The name ends in a hash of the patched content, so that every change of it rolls the plugin out.
    """
    name = plugin.name
    variables = {"name": name, "namespace": namespace_of(plugin.device), "data": data}
    for rendered in builder.add("kubernetes/config-map.yaml.j2", plugin.path, _FIELDS, variables):
        content = [rendered.manifest.data.get(key) for key in ("data", "binaryData")]
        name = f"{rendered.manifest.name}-{digest(to_flow(content), 10)}"
        rendered.change(merge_patch(rendered.manifest.data, {"metadata": {"name": name}}))
    return name


def add_daemon_set(builder: Builder, plugin: Plugin, template: str, variables: Json) -> None:
    """Add a DaemonSet that selects one pool by node selector, or several by node affinity."""
    pools = plugin.pools
    placement: Json = {
        "name": plugin.name,
        "namespace": namespace_of(plugin.device),
        "node_selector": {},
        "terms": [],
        "tolerations": distinct(toleration for pool in pools for toleration in pool.tolerations),
    }
    if len(pools) == 1:
        placement["node_selector"] = pools[0].labels
    elif all(pool.labels for pool in pools):
        placement["terms"] = [{"matchExpressions": requirements(pool.labels)} for pool in pools]
    builder.add(template, plugin.path, _FIELDS, variables | placement)
