"""Flux's GitRepository and Kustomization, and the annotations that tell it how to treat an object.

The fields and annotations are those of the Kustomization API, kustomize.toolkit.fluxcd.io/v1, in Flux 2.9.
"""

import re

from apportion.kube.fields import Json
from apportion.kube.kinds import Kind
from apportion.kube.versions import release
from apportion.render.annotations import annotate
from apportion.render.builder import BOOTSTRAP, Builder
from apportion.render.origin import Fields
from apportion.render.sync import METADATA_FIELDS, pools_with_autoscalers
from apportion.spec import model
from apportion.spec.rules import UNSUPPORTED
from apportion.systems.flux.kinds import FLUX_GIT_REPOSITORY, FLUX_KUSTOMIZATION
from apportion.systems.flux.view import SUBSTITUTE, SYNC_TOOL

DEFAULT_NAMESPACE = "flux-system"
PATCH_KINDS = {"sync": (FLUX_GIT_REPOSITORY.name, FLUX_KUSTOMIZATION.name)}

# Flux's ignore rules select on metadata only, so an autoscaled pool is marked with this annotation.
AUTOSCALED = "apportion/autoscaled"
_FIRST_WITH_IGNORE_RULES = (2, 9)
_COMMIT_ID = re.compile(r"[0-9a-f]{40}")
_VARIABLE = re.compile(r"\$[{$]")

_FIELDS: Fields = {**METADATA_FIELDS, ("spec", "url"): ("repo",), ("spec", "ref"): ("revision",)}


def render(builder: Builder, sync: model.Sync, variables: Json) -> None:
    builder.refuse(("sync",), sync, ("server", "hub"), "Flux applies to the cluster that it runs in")
    can_ignore = release(builder.spec.versions.flux) >= _FIRST_WITH_IGNORE_RULES
    _mark_autoscaled_pools(builder, can_ignore)
    own = {
        "ref": _ref_field(sync.revision),
        "secret": sync.secret,
        "autoscaled_selector": f"{AUTOSCALED}=true" if can_ignore else None,
    }
    for template in ("git-repository", "kustomization"):
        builder.add(f"flux/{template}.yaml.j2", ("sync",), _FIELDS, variables | own, folder=BOOTSTRAP)


def _mark_autoscaled_pools(builder: Builder, can_ignore: bool) -> None:
    for pool, is_autoscaled in pools_with_autoscalers(builder):
        if not is_autoscaled:
            continue
        manifest = pool.manifest
        pool.change(annotate(manifest.data, {AUTOSCALED: "true"}))
        if not can_ignore:
            message = (
                "before 2.9, Flux resets the autoscaler's targetNodes on every sync, which removes nodes"
            )
            hint = 'upgrade Flux and set `versions: {flux: "2.9"}`, use a fixed size, or use Argo CD'
            builder.findings.append(UNSUPPORTED.on(manifest, ("spec", "autoscaling"), message, hint))


def _ref_field(revision: str) -> str:
    """The field of a GitRepository's `spec.ref` that takes this revision."""
    if _COMMIT_ID.fullmatch(revision):
        return "commit"
    if revision.startswith("refs/"):
        return "name"
    return "branch"


def protect(data: Json) -> Json:
    """Keep an object when it leaves Git or its Kustomization is deleted."""
    return annotate(data, dict(SYNC_TOOL.protection))


def keep_protected(data: Json) -> Json:
    """Flux's protection is an annotation of its own, so a patch that changes it means to."""
    return data


def for_content(kind: Kind, data: Json, text: str) -> Json:
    """Keep Flux's variable substitution from rewriting `${...}` and `$$`."""
    if _VARIABLE.search(text):
        return annotate(data, {SUBSTITUTE: "disabled"})
    return data
