"""Rendered objects as the files of out/NAME/, under names that every file system takes."""

import re
from functools import lru_cache

from apportion.kube.documents import to_yaml
from apportion.kube.fields import Json, dig
from apportion.kube.manifest import Identity, read_manifests
from apportion.kube.memo import by_value
from apportion.kube.source import Source
from apportion.kube.traits import Traits, traits_of
from apportion.kube.words import digest
from apportion.render import annotations, rules
from apportion.render.builder import MANIFESTS, REFERENCE, Builder, Rendered

KUSTOMIZATION = f"{MANIFESTS}/kustomization.yaml"

_KUSTOMIZATION_TEMPLATE = "kustomize/kustomization.yaml.j2"
_UNSAFE = re.compile(r"[^a-z0-9.-]")
_LONGEST_STEM = 100
_DIGEST_LENGTH = 10


def object_files(builder: Builder) -> dict[str, str]:
    """A file for each object, and the kustomization that lists those to sync."""
    files: dict[str, str] = {}
    for rendered in builder.objects:
        path = _path(rendered.folder, rendered.manifest.identity, hashed=False)
        if path in files:
            path = _path(rendered.folder, rendered.manifest.identity, hashed=True)
        files[path] = _text(rendered)
    resources = sorted(path.partition("/")[2] for path in files if path.startswith(f"{MANIFESTS}/"))
    return files | {KUSTOMIZATION: _kustomization(builder, resources)} | builder.files


def _kustomization(builder: Builder, resources: list[str]) -> str:
    """The text of kustomization.yaml. Sync tools prune what it omits, so a user's template is checked."""
    text = builder.text(_KUSTOMIZATION_TEMPLATE, {"resources": resources})
    if source := builder.templates.source(_KUSTOMIZATION_TEMPLATE):
        written = [dig(found.data, "resources") for found in read_manifests(Source(source.name, text), [])]
        if written != [resources]:
            message = "this template must make a Kustomization that lists exactly `resources`"
            hint = "start from the built-in template; to add objects, use `include`"
            builder.findings.append(rules.TEMPLATE.at(source.at(0), message, hint))
    return text


def _text(rendered: Rendered) -> str:
    """An object's YAML, with any annotations that its content calls for."""
    text = rendered.text or _as_yaml(rendered.manifest.data)
    if not traits_of(rendered.manifest.type).api_object:
        return text
    annotated = annotations.for_content(rendered.manifest, text)
    if annotated is rendered.manifest.data:
        return text
    rendered.change(annotated)
    return to_yaml(annotated)


@by_value
def _as_yaml(data: Json) -> str:
    return to_yaml(data)


@lru_cache(maxsize=1 << 12)
def _path(folder: str, identity: Identity, hashed: bool) -> str:
    """An object's path within out/NAME/. With `hashed`, it differs from that of every other object."""
    group, kind, namespace, name = identity
    # Included files of all kinds share one folder, so their names always state the kind.
    traits = Traits() if folder == REFERENCE else traits_of((group, kind))
    subfolder, slash, pattern = traits.file_name.rpartition("/")
    stem = pattern.format(kind=kind.lower(), name=f"{namespace}.{name}" if namespace else name)
    if hashed or len(stem) > _LONGEST_STEM or _UNSAFE.search(stem):
        stem = _hashed_stem(stem, identity)
    return f"{folder}/{subfolder}{slash}{stem}.yaml"


def _hashed_stem(stem: str, identity: Identity) -> str:
    """A short stem of safe characters, kept unique by a hash of the object's identity."""
    readable = _UNSAFE.sub("-", stem.lower())[: _LONGEST_STEM - _DIGEST_LENGTH - 1]
    return f"{readable}-{digest(repr(identity), _DIGEST_LENGTH)}"
