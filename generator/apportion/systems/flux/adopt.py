"""What Flux did to imported files: it may have filled in `${NAME}`, and turned `$$` into `$`.

Follows docs/spec/v1/kustomizations.md of the kustomize-controller in Flux 2.8.
"""

import re

from apportion.importer.adopters import Adopter
from apportion.kube.fields import dig
from apportion.kube.manifest import Manifest
from apportion.systems.flux.view import PRUNE, SUBSTITUTE

_VARIABLE = re.compile(r"\$\{[^}\n]{0,60}\}?|\$\$")


class FluxAdopter(Adopter):
    sync_annotations = (PRUNE, SUBSTITUTE)

    def fills_placeholders(self, manifest: Manifest) -> bool:
        settings = [dig(manifest.data, "metadata", key, SUBSTITUTE) for key in ("annotations", "labels")]
        return "disabled" not in settings

    def placeholder_in(self, text: str) -> str | None:
        match = _VARIABLE.search(text)
        return match[0] if match else None


ADOPTER = FluxAdopter()
