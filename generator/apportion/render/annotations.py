"""Annotations that tell a sync tool how to treat an object.

Those of every sync tool are always written, so that an object is as safe under a tool that the spec does not
name. Each tool's `render` part knows its own.
"""

from apportion.kube.fields import Json, dig
from apportion.kube.manifest import Manifest
from apportion.kube.memo import by_value
from apportion.kube.traits import traits_of
from apportion.render.parts import render_parts


def protect(manifest: Manifest) -> Json:
    """The object's data, annotated so that it outlives its removal from Git, if its kind is protected."""
    if traits_of(manifest.type).protected:
        return _protected(manifest.data)
    return manifest.data


@by_value
def _protected(data: Json) -> Json:
    for tool in render_parts("sync"):
        data = tool.protect(data)
    return data


def keep_protected(manifest: Manifest) -> Json:
    """The data of a patched object, with any protection restored that the patch removed by accident."""
    data = manifest.data
    if traits_of(manifest.type).protected:
        for tool in render_parts("sync"):
            data = tool.keep_protected(data)
    return data


def for_content(manifest: Manifest, text: str) -> Json:
    """The object's data, annotated wherever a sync tool would rewrite or refuse its YAML `text`."""
    kind, data = manifest.type, manifest.data
    for tool in reversed(render_parts("sync")):  # this decides the order of the annotations in out/
        data = tool.for_content(kind, data, text)
    return data


def annotate(data: Json, wanted: dict[str, str]) -> Json:
    """Add the annotations that an object lacks. An annotation that it has keeps its value."""
    present = dig(data, "metadata", "annotations") or {}
    if not isinstance(data.get("metadata"), dict) or not isinstance(present, dict):
        return data  # the gate will refuse this metadata
    missing = {key: value for key, value in wanted.items() if key not in present}
    return data | {"metadata": data["metadata"] | {"annotations": present | missing}}
