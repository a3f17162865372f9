"""`apportion schema`: pin definitions in crds/, and export schemas for other tools."""

import shlex
from pathlib import Path

import click

from apportion.cli import options
from apportion.cli.output import Output, echo_json
from apportion.kube.findings import Finding, Refusal, has_errors
from apportion.kube.words import plural


@click.group("schema")
def command() -> None:
    """Pin definitions, and write schemas for other tools."""


@command.command()
@click.argument(
    "files",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
)
@click.option("--api-version", metavar="GROUP/VERSION", help="Of a bare JSON Schema that does not tell.")
@click.option("--kind", help="Of a bare JSON Schema that does not tell.")
@click.option(
    "--scope",
    type=click.Choice(["Cluster", "Namespaced"]),
    help="Of a bare JSON Schema. [default: Namespaced]",
)
@click.option(
    "--plural", "resource", help="Of a bare JSON Schema, where it is not the English plural of the kind."
)
@options.reporting()
def add(
    output: Output,
    files: tuple[str, ...],
    api_version: str | None,
    kind: str | None,
    scope: str | None,
    resource: str | None,
) -> None:
    """Pin CustomResourceDefinitions in crds/, where they override the built-in ones.

    FILE, or - for standard input, is a CRD, a bundle with CRDs, a CRD inside a Helm condition, or a bare JSON
    Schema. The other objects of a bundle are left out.
    """
    from apportion.gate.crds import defined_by
    from apportion.gate.pinning import Naming, pinned_elsewhere, read_definitions
    from apportion.kube.atomic import write_files
    from apportion.kube.documents import to_yaml
    from apportion.kube.versions import Versions
    from apportion.pipeline import inputs
    from apportion.spec.repository import CRDS, confine

    findings: list[Finding] = []
    given = Naming(api_version, kind, scope, resource)
    crds = [
        crd
        for source in inputs.read_sources(files, findings)
        for crd in read_definitions(source, given, Versions())
    ]
    targets = {confine(f"{CRDS}/{crd.name}.yaml"): crd for crd in crds}
    findings += pinned_elsewhere(targets, inputs.pinned_crds([]))
    if findings:
        raise Refusal(*findings)
    lines = []
    for file, crd in targets.items():
        group, name = defined_by(crd.data)
        verb = "Replaced" if Path(file).exists() else "Pinned"
        lines.append(f"{verb} {name} of {group} ({crd.data['spec']['scope']}) in {file}.")
    write_files({file: to_yaml(crd.data).encode() for file, crd in targets.items()})
    output.finish([], "\n".join(lines), files=list(targets))


@command.command()
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@options.context
@options.reporting()
def export(output: Output, directory: Path, context_file: str | None) -> None:
    """Write strict schemas of all known kinds, in kubeconform's layout."""
    from apportion.gate import kubeconform
    from apportion.pipeline.files import Files
    from apportion.pipeline.reading import read_one_cluster

    inputs = read_one_cluster(Files(None, [], context_file))
    if has_errors(inputs.findings):
        output.finish(inputs.findings)
    files = kubeconform.export(directory, inputs.context.versions, inputs.crds)
    usage = f"kubeconform -strict -schema-location {shlex.quote(f'{directory}/{kubeconform.LAYOUT}')} PATH"
    output.finish(
        inputs.findings, f"Wrote {plural(len(files), 'schema')}. Use them with:\n{usage}", schemas=len(files)
    )


@command.command()
def spec() -> None:
    """Print the JSON Schema of a spec, for editors."""
    from apportion.spec.schema import json_schema

    echo_json(json_schema())


@command.command()
def team() -> None:
    """Print the JSON Schema of a team file, for editors."""
    from apportion.spec.schema import team_schema

    echo_json(team_schema())
