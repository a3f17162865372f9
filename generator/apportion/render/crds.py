"""The CustomResourceDefinitions that Git owns."""

from apportion.kube.manifest import Manifest
from apportion.render.builder import Builder
from apportion.render.origin import SpecOrigin
from apportion.spec import rules


def render(builder: Builder) -> None:
    for index, kind in enumerate(builder.spec.crds):
        from apportion.gate.crds import installable

        try:
            definitions = installable(kind, builder.spec.versions, builder.crds)
        except LookupError as error:
            problem, _, advice = error.args[0].partition("; ")
            builder.report(rules.UNDEFINED, ("crds", index), problem, advice)
            continue
        for data in definitions:
            origin = SpecOrigin(builder.environment.layers, ("crds", index), {}, data)
            builder.adopt(Manifest.of(data, origin), origin)
