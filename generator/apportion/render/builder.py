"""The Builder, which collects an environment's objects and findings while it is rendered.

Every module that renders calls `Builder.add` with a template and the entry of the spec that asks for it. The
Builder protects and patches the resulting objects, and records where each of their fields came from.
"""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct, to_builtins

from apportion.cluster.view import Cluster
from apportion.kube.fields import FieldPath, Json
from apportion.kube.findings import Finding, Location, Refusal
from apportion.kube.manifest import Manifest, is_object
from apportion.kube.source import Source
from apportion.render import annotations, rules
from apportion.render.origin import Fields, SpecOrigin
from apportion.render.patches import Patches
from apportion.render.templates import Templates
from apportion.spec.environment import Environment
from apportion.spec.repository import TEMPLATES
from apportion.spec.rules import BAD_VALUE, UNSUPPORTED
from apportion.spec.values import KEY, Values

# The folders of out/NAME/. A system whose files are not Kubernetes objects has a folder of its own.
MANIFESTS = "manifests"  # what the sync tool applies
BOOTSTRAP = "bootstrap"  # what a person applies, to set up the sync tool
REFERENCE = "reference"  # included configuration, which only the checks read


class Rendered(Struct):
    """An object on its way to a file of out/NAME/."""

    manifest: Manifest
    origin: SpecOrigin
    folder: str
    text: str | None  # the template's own text, while nothing has changed the data

    def change(self, data: Json) -> None:
        if data is not self.manifest.data:
            self.manifest, self.text = Manifest.of(data, self.origin), None


class Builder(Values):
    def __init__(self, environment: Environment, templates: Templates, crds: Sequence[Manifest]) -> None:
        super().__init__(environment.layers)
        self.environment, self.spec, self.pools = environment, environment.spec, environment.pools
        self.templates, self.crds = templates, crds
        self.patches = Patches(environment)
        self.workers: dict[str, Cluster] = {}  # the environments that its queues send jobs to, rendered
        self.objects: list[Rendered] = []
        self.on_adding: Callable[[Manifest], None] | None = None  # is shown each object, once it is patched
        self.folded: list[Rendered] = []  # objects that became items of another object
        self.files: dict[str, str] = {}  # by path, the files that hold no object
        self._broken: set[str] = set()  # templates whose fault is already reported

    def add(
        self,
        template: str,
        entry: FieldPath,
        fields: Fields,
        variables: dict[str, Any],
        *,
        folder: str = MANIFESTS,
        patched_by: Sequence[FieldPath] = (),
    ) -> list[Rendered]:
        """Render a template for an entry of the spec. A built-in template makes one object.

        `fields` maps the object's fields to the entry's keys, so that findings point at the right line.
        `patched_by` lists the entries whose patches apply, if those are not just `entry`.
        """
        text = self.text(template, variables)
        if template in self._broken:
            return []
        problems: list[Finding] = []
        try:
            manifests = self.templates.read(template, text, problems)
        except Refusal as refusal:
            self.findings += refusal.findings
            self._broken.add(template)
            return []
        source = self.templates.source(template)
        if problems:  # a loop repeats its fault, so the first stands for all
            self._report_unreadable(template, source, entry, problems[0])
        own_text = text if len(manifests) == 1 and not source else None
        return [
            self.adopt(
                manifest,
                SpecOrigin(self.environment.layers, entry, fields, manifest.data, template=source),
                folder,
                own_text,
                patched_by or (entry,),
            )
            for manifest in manifests
        ]

    def text(self, template: str, variables: dict[str, Any]) -> str:
        """A template's output; empty if it is broken, which is reported once."""
        if template not in self._broken:
            try:
                return self.templates.render(template, variables, self.environment.name)
            except Refusal as refusal:
                self.findings += refusal.findings
                self._broken.add(template)
        return ""

    def adopt(
        self,
        manifest: Manifest,
        origin: SpecOrigin,
        folder: str = MANIFESTS,
        text: str | None = None,
        patched_by: Sequence[FieldPath] = (),
    ) -> Rendered:
        """Take an object into the output. It is protected before it is patched, so a patch can undo that."""
        manifest.origin = origin
        rendered = Rendered(manifest, origin, folder, text)
        rendered.change(annotations.protect(manifest))
        origin.patches = self.patches.find(manifest.kind, patched_by)
        for patch in origin.patches:
            if is_object(patched := self.patches.apply(rendered.manifest.data, patch)):
                rendered.change(patched)
            else:
                message = "this patch leaves the object without an apiVersion or a kind"
                hint = "remove `apiVersion` and `kind` from the patch"
                self.findings.append(BAD_VALUE.at(patch.origin.locate(()), message, hint))
        if origin.patches:
            rendered.change(annotations.keep_protected(rendered.manifest))
        self.objects.append(rendered)
        if self.on_adding:
            self.on_adding(rendered.manifest)
        return rendered

    def refuse(self, path: FieldPath, entry: Struct, keys: Sequence[str], why: str) -> None:
        """Report each of `keys` that the entry sets, because it cannot be honoured."""
        for key in to_builtins(entry):  # leaves out the keys that are at their default
            if key in keys:
                self.refuse_key(path, key, why)

    def refuse_key(self, path: FieldPath, key: str, why: str) -> None:
        hint = f"remove it; in an overlay, with `{key}: null`"
        self.report(UNSUPPORTED, (*path, key, KEY), f"{why}, so `{key}` cannot be used", hint)

    def _report_unreadable(
        self, template: str, source: Source | None, entry: FieldPath, problem: Finding
    ) -> None:
        """Report output that is no manifest: in the template if it is the user's, and else in the spec."""
        self._broken.add(template)
        in_output = problem.location or Location(template)
        if source:
            name, location = source.name, source.at(_template_line(source, in_output))
        else:
            name, location = f"{TEMPLATES}/{template}", self.environment.layers.locate(entry)
        notes = [f"line {in_output.line} of its output: {in_output.excerpt}".removesuffix(": ")]
        hint = 'check the indentation, and join text inside a {{ }}, as in {{ name ~ ": x" }}'
        message = f"the output of {name} is not a manifest: {problem.message}"
        self.findings.append(rules.TEMPLATE.at(location, message, hint, notes=notes))


def _template_line(template: Source, in_output: Location) -> int:
    """The line of a template, from 0, that likely wrote a line of its output: the first with the same key."""
    key = in_output.excerpt.partition(":")[0]
    for number, line in enumerate(template.text.split("\n")):
        if key and line.partition(":")[0] == key:
            return number
    return (in_output.line or 1) - 1
