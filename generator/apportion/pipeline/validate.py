"""Judging manifests that are already in files."""

from msgspec import Struct

from apportion.kube.findings import Finding, Location, Refusal
from apportion.pipeline import rules
from apportion.pipeline.examine import examine, in_environment
from apportion.pipeline.inputs import Files, Inputs, find_clusters, read_files


class Validated(Struct):
    findings: list[Finding]
    objects: int = 0
    assumed_versions: bool = False


class Validation(Struct):
    """The options of one run, which judges a cluster's files, or the one cluster in a folder."""

    context: str | None
    previous: list[Files]
    only_server: bool
    ignore_missing_schemas: bool
    kubeconform: bool

    def __call__(self, files: Files | str) -> Validated:
        try:
            return self._judge(find_clusters([files], self.context)[0] if isinstance(files, str) else files)
        except Refusal as refusal:
            return Validated(list(refusal.findings))

    def _judge(self, files: Files) -> Validated:
        inputs, previous = read_files(files), self._previous(files.name)
        inputs.findings += previous.findings
        if not inputs.manifests and not inputs.findings and files.name is None:
            location = Location(files.paths[0]) if files.paths else None
            inputs.findings.append(rules.NO_INPUT.at(location, "there are no manifests", "check the path"))
        findings = examine(
            inputs,
            previous.manifests,
            only_server=self.only_server,
            ignore_missing_schemas=self.ignore_missing_schemas,
        ).findings
        if self.kubeconform:
            from apportion.gate import kubeconform

            second_opinion = kubeconform.run(inputs.manifests, inputs.context.versions, inputs.crds)
            findings += in_environment(inputs.name, second_opinion)
        return Validated(findings, len(inputs.manifests), inputs.context_origin is None)

    def _previous(self, name: str | None) -> Inputs:
        """The earlier state: the only one, or else that of the same environment."""
        matches = [files for files in self.previous if len(self.previous) == 1 or files.name == name]
        return read_files(matches[0]) if matches else Inputs()
