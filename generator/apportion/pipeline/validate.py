"""`apportion validate`: judge the manifests of one cluster that are already in files."""

from collections.abc import Sequence

from msgspec import Struct

from apportion.kube.findings import Finding, Location, Refusal, has_errors
from apportion.pipeline import rules, workers
from apportion.pipeline.examine import examine, in_environment
from apportion.pipeline.files import Files, find_clusters
from apportion.pipeline.folders.repeats import without_repeats
from apportion.pipeline.inputs import Inputs
from apportion.pipeline.reading import read_clusters
from apportion.pipeline.unknown import with_doubts


class Validated(Struct):
    """The result for the files that share a context."""

    findings: list[Finding]
    objects: int = 0
    assumed_versions: bool = False
    clusters: int = 1


class Validation(Struct):
    """The options of one run. Call it, in any process, with a cluster's files or the folder that has them."""

    context: str | None
    previous: list[Files]
    only_server: bool
    ignore_missing_schemas: bool
    kubeconform: bool
    schema_locations: Sequence[str] = ()

    def __call__(self, files: Files | str) -> Validated:
        try:
            if isinstance(files, str):
                files = find_clusters([files], self.context, schema_locations=self.schema_locations)[0]
            if self._needs_only_the_gate and workers.is_worth_sharing(files.paths):
                from apportion.pipeline.screening import screen

                files.screened = screen(files)
            clusters, previous = read_clusters(files), self._previous(files.name)
            _require_input(files, clusters[0], len(clusters))
            results = [self._judge(inputs, _counterpart(inputs, previous)) for inputs in clusters]
        except Refusal as refusal:
            return Validated(list(refusal.findings))
        findings = [finding for result in results for finding in result.findings]
        if any(inputs.folder for inputs in clusters):
            findings = without_repeats(findings)
        objects = sum(result.objects for result in results)
        return Validated(findings, objects, results[0].assumed_versions, len(clusters))

    @property
    def _needs_only_the_gate(self) -> bool:
        return self.only_server and not self.previous and not self.kubeconform

    def _judge(self, inputs: Inputs, previous: Inputs) -> Validated:
        inputs.findings += previous.findings
        if self.only_server:  # which takes the text as it stands
            inputs.fills_variables = False
        findings = examine(
            inputs,
            previous.manifests,
            only_server=self.only_server,
            ignore_missing_schemas=self.ignore_missing_schemas,
        ).findings
        findings = with_doubts(findings, inputs)
        if self.kubeconform:
            from apportion.gate import kubeconform

            second_opinion = kubeconform.run(inputs.manifests, inputs.context.versions, inputs.crds)
            findings += in_environment(inputs.name, second_opinion)
        return Validated(findings, len(inputs.manifests) + inputs.screened, inputs.context_origin is None)

    def _previous(self, name: str | None) -> list[Inputs]:
        """The earlier state: the only one, or else that of the same environment."""
        for files in self.previous:
            if len(self.previous) == 1 or files.name == name:
                return read_clusters(files)
        return []


def _counterpart(inputs: Inputs, previous: list[Inputs]) -> Inputs:
    """The only earlier cluster, or else the one from the same folder."""
    return next((one for one in previous if len(previous) == 1 or one.folder == inputs.folder), Inputs())


def _require_input(files: Files, first: Inputs, clusters: int) -> None:
    """Finding nothing to judge is an error, unless another error says why."""
    is_empty = not first.manifests and not first.screened
    if clusters == 1 and is_empty and not has_errors(first.findings) and files.name is None:
        location = Location(files.paths[0]) if files.paths else None
        hint = "name a .yaml, .yml or .json file of Kubernetes objects, or a folder that has some"
        first.findings.append(rules.NO_INPUT.at(location, "there are no manifests", hint))
