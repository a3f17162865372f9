"""Settings that a device plugin would ignore or refuse. No schema looks inside its ConfigMap."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import structs

from apportion.checks import rules
from apportion.checks.references import missing
from apportion.checks.wording import suggest
from apportion.cluster.devices import ConfigFile, Plugin, config_key
from apportion.cluster.embedded import locate_embedded, read_embedded
from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube.fields import FieldPath, dig, dotted
from apportion.kube.findings import Finding, Severity
from apportion.kube.manifest import Manifest
from apportion.kube.words import listing

_SHARING = "renameByDefault failRequestsGreaterThanOne resources"
# The keys of NVIDIA's configuration file, by the path of the map that holds them, without list indexes.
_NVIDIA_KEYS = {
    path: keys.split()
    for path, keys in {
        (): "version flags resources sharing imex health",
        (
            "flags",
        ): "migStrategy failOnInitError mpsRoot nvidiaDriverRoot nvidiaDevRoot gdrcopyEnabled gdsEnabled "
        "mofedEnabled useNodeFeatureAPI deviceDiscoveryStrategy plugin gfd",
        (
            "flags",
            "plugin",
        ): "passDeviceSpecs deviceListStrategy deviceIDStrategy cdiAnnotationPrefix nvidiaCTKPath "
        "containerDriverRoot",
        ("flags", "gfd"): "oneshot noTimestamp sleepInterval outputFile machineTypeFile",
        ("sharing",): "timeSlicing mps",
        ("sharing", "timeSlicing"): _SHARING,
        ("sharing", "mps"): _SHARING,
        ("sharing", "timeSlicing", "resources"): "name replicas rename devices",
        ("sharing", "mps", "resources"): "name replicas rename devices",
    }.items()
}
_MIG_STRATEGIES = ("none", "single", "mixed")
_OPERATOR_NAMESPACE = "inteldeviceplugins-system"

Problem = tuple[FieldPath, str, str, Severity]  # where in the file, what, the hint, how bad


def nvidia(cluster: Cluster) -> Iterator[Finding]:
    """A file that no DaemonSet among the inputs reads may be the GPU Operator's, and is checked too."""
    plugins = [plugin for plugin in cluster.plugins if plugin.family == "nvidia"]
    files = {(file.config_map.identity, file.key): file for file in _sharing_files(cluster)}
    for plugin in plugins:
        yield from _wiring(
            cluster, plugin, [file for file in files.values() if _mounts(plugin, file.config_map)]
        )
    files |= {
        (plugin.config.config_map.identity, plugin.config.key): plugin.config
        for plugin in plugins
        if plugin.config
    }
    for file in files.values():
        for path, message, hint, severity in _file_problems(file.content):
            finding = rules.PLUGIN_SETTING.on(
                file.config_map, ("data", file.key), message, hint, severity=severity
            )
            yield structs.replace(finding, location=locate_embedded(file.config_map, file.key, path))


def _sharing_files(cluster: Cluster) -> Iterator[ConfigFile]:
    for config_map in cluster.objects.typed(kinds.CONFIG_MAP):
        for key, text in (config_map.data.get("data") or {}).items():
            if any(word in (text or "") for word in ("timeSlicing", "migStrategy", "nvidia.com/")):
                content = read_embedded(text)
                if dig(content, "version") == "v1" and content.keys() & {"flags", "sharing", "timeSlicing"}:
                    yield ConfigFile(config_map, key, content)


def _mounts(plugin: Plugin, config_map: Manifest) -> bool:
    names = (dig(volume, "configMap", "name") for volume in plugin.pod.get("volumes") or ())
    return config_map.namespace == plugin.manifest.namespace and config_map.name in names


def _wiring(cluster: Cluster, plugin: Plugin, mounted_files: list[ConfigFile]) -> Iterator[Finding]:
    """Whether the plugin gets to read its file, and nothing overrides it."""
    manifest, file, path = plugin.manifest, plugin.config_file, (*plugin.path, "containers")
    mounted = plugin.mounted(file) if file else None
    if not file and mounted_files and not plugin.has_hidden_settings:
        message = f"the plugin mounts ConfigMap {mounted_files[0].config_map.name} and is not told to read it"
        yield rules.PLUGIN_SETTING.on(
            manifest, path, message, "name the file in the variable CONFIG_FILE", severity="error"
        )
    elif file and not mounted:
        message = f"no volume holds {file}, so the plugin cannot start"
        yield rules.PLUGIN_SETTING.on(manifest, path, message, "mount its ConfigMap there", severity="error")
    elif mounted and mounted[0].get("configMap") and not plugin.config:
        config_map = cluster.objects.get(
            kinds.CONFIG_MAP, mounted[0]["configMap"].get("name") or "", manifest.namespace
        )
        if config_map:
            key = config_key(*mounted) or mounted[1]
            hint = suggest(key, config_map.data.get("data") or {}, "add the key, or correct the file's name")
            message = f"ConfigMap {config_map.name} gives no file {file}, so the plugin cannot start"
            yield rules.MISSING_REFERENCE.on(manifest, path, message, hint)
    content = plugin.config.content if plugin.config else None
    in_file = dig(content, "flags", "migStrategy")
    if plugin.mig_strategy not in _MIG_STRATEGIES:
        message = f"the plugin does not start with MIG strategy {plugin.mig_strategy}"
        yield rules.PLUGIN_SETTING.on(
            manifest, path, message, f"use {listing(_MIG_STRATEGIES, 'or')}", severity="error"
        )
    elif in_file and in_file != plugin.mig_strategy:
        message = f"the container's MIG strategy, {plugin.mig_strategy}, overrides {in_file} in its file"
        yield rules.PLUGIN_SETTING.on(manifest, path, message, "set it in one place")
    if dig(content, "sharing", "mps", "resources"):
        if plugin.mig_strategy == "mixed":
            yield rules.PLUGIN_SETTING.on(
                manifest,
                path,
                "the plugin refuses MPS with the mixed MIG strategy",
                "use time-slicing",
                severity="error",
            )
        elif not (
            plugin.setting("mps-root", "MPS_ROOT")
            or dig(content, "flags", "mpsRoot")
            or plugin.has_hidden_settings
        ):
            hint = "set MPS_ROOT and run the MPS control daemon, or use time-slicing"
            yield rules.PLUGIN_SETTING.on(
                manifest, path, "the plugin refuses MPS without an MPS root", hint, severity="error"
            )


def _file_problems(content: Any) -> Iterator[Problem]:
    if not isinstance(content, dict):
        yield (), "the plugin cannot read this file, so it does not start", "make it a YAML map", "error"
        return
    if content.get("version") not in (None, "", "v1"):
        yield ("version",), f"the plugin does not know version {content['version']}", "write v1", "error"
    yield from _stray_keys(content, ())
    if content.get("resources"):
        yield (
            ("resources",),
            "the plugin ignores the top-level resources",
            "move them under sharing.timeSlicing, or remove them",
            "warning",
        )
    for method in ("timeSlicing", "mps"):
        root: FieldPath = ("sharing", method)
        sharing = dig(content, *root)
        entries = dig(sharing, "resources")
        if sharing is not None and not (entries and isinstance(entries, list)):
            yield (
                root,
                f"the plugin refuses {method} with no list of resources",
                "list them, or remove the section",
                "error",
            )
        for index, entry in enumerate(entries if isinstance(entries, list) else ()):
            path, replicas = (*root, "resources", index), dig(entry, "replicas")
            if not isinstance(replicas, int) or replicas < 2 or not dig(entry, "name"):
                message = "the plugin refuses an entry without a name and a number of replicas, 2 or more"
                yield (*path, "replicas"), message, "for no sharing, leave the entry out", "error"
            for key in ("rename", "devices"):
                if dig(entry, key) not in (None, "all"):
                    yield (
                        (*path, key),
                        f"the plugin ignores {key} on an entry",
                        "remove it; renameByDefault adds .shared",
                        "warning",
                    )


def _stray_keys(data: Any, path: FieldPath) -> Iterator[Problem]:
    """Go matches keys in any case, and passes over those that it does not know."""
    if isinstance(data, list):
        for index, item in enumerate(data):
            yield from _stray_keys(item, (*path, index))
    known = _NVIDIA_KEYS.get(tuple(step for step in path if isinstance(step, str)))
    if not known or not isinstance(data, dict):
        return
    for key, value in data.items():
        if key.lower() in map(str.lower, known):
            yield from _stray_keys(value, (*path, key))
        elif (home := next((home for home, keys in _NVIDIA_KEYS.items() if key in keys), None)) is not None:
            where = f"under {dotted(home)}" if home else "at the top"
            yield (
                (*path, key),
                f"the plugin ignores {key} here: it belongs {where}",
                f"move it {where}",
                "error",
            )
        else:
            yield (
                (*path, key),
                f"the plugin ignores {dotted((*path, key))}",
                suggest(key, known, "remove it"),
                "warning",
            )


def intel(cluster: Cluster) -> Iterator[Finding]:
    """Only shared work queues can be shared, and only the init container makes any."""
    for plugin in cluster.plugins:
        if plugin.family not in ("intel-iaa", "intel-dsa"):
            continue
        manifest, pod = plugin.manifest, plugin.pod
        if plugin.operated:
            shares, has_init, name = (
                pod.get("sharedDevNum") or 1,
                bool(pod.get("initImage")),
                pod.get("provisioningConfig"),
            )
            path: FieldPath = ("spec", "sharedDevNum")
            maps = [found for found in cluster.objects.typed(kinds.CONFIG_MAP) if found.name == name]
            if name and not maps:
                yield from missing(
                    cluster,
                    manifest,
                    ("spec", "provisioningConfig"),
                    kinds.CONFIG_MAP,
                    name,
                    "the plugin's pods cannot start",
                    _OPERATOR_NAMESPACE,
                )
        else:
            shares, has_init = plugin.setting("shared-dev-num") or 1, bool(pod.get("initContainers"))
            path = (*plugin.path, "containers")
            name = next(
                filter(None, (dig(volume, "configMap", "name") for volume in pod.get("volumes") or ())), None
            )
            maps = [found for found in cluster.objects.typed(kinds.CONFIG_MAP) if _mounts(plugin, found)]
        device = plugin.family.removeprefix("intel-")
        data = (maps[0].data.get("data") or {}) if maps else {}
        files = {key: text for key, text in data.items() if re.fullmatch(rf"{device}(-.+)?\.conf", key)}
        if maps and not files:
            message = f"no key is called {device}.conf or {device}-NODE.conf, so the built-in queues are used"
            yield rules.PLUGIN_SETTING.on(
                maps[0], ("data", *list(data)[:1]), message, f"name it {device}.conf", severity="error"
            )
        for key, text in files.items():
            if not isinstance(read_embedded(text), list):
                yield rules.PLUGIN_SETTING.on(
                    maps[0],
                    ("data", key),
                    "this is not the JSON list that accel-config loads",
                    "mend it",
                    severity="error",
                )
        vfio = (pod.get("driver") if plugin.operated else plugin.setting("driver")) == "vfio-pci"
        dedicated = has_init and (
            not name or (maps and not any('"shared"' in text for text in files.values()))
        )
        if str(shares) != "1" and (vfio or dedicated):
            why = (
                "vfio devices are not shared"
                if vfio
                else "all its work queues are dedicated, and those count once"
            )
            hint = "remove it" if vfio else f'provision queues with "mode": "shared" in {device}.conf'
            yield rules.PLUGIN_SETTING.on(manifest, path, f"sharing {shares} ways adds nothing: {why}", hint)
        elif not has_init and not vfio and not name:
            message = (
                "with no init container, the plugin advertises only work queues that the nodes have already"
            )
            yield rules.PLUGIN_SETTING.on(
                manifest, plugin.path, message, "add the idxd init image", severity="note"
            )
