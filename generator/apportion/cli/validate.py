"""`apportion validate`: the gate and the checks, on any manifests."""

import click

from apportion.cli import base_option, folder_options, options
from apportion.cli.output import CI_FORMATS, Output
from apportion.kube.findings import Location
from apportion.kube.words import plural


@click.command("validate")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=options.input_path)
@click.option(
    "--previous", multiple=True, type=options.input_path, help="What the cluster holds now; judge updates."
)
@click.option("--only", type=click.Choice(["server"]), help="Only the per-object verdict, with no checks.")
@options.ignore_missing_schemas
@click.option("--kubeconform", is_flag=True, help="Also run kubeconform, on local schemas.")
@folder_options.exclude
@folder_options.schema_locations
@options.context
@options.environments
@base_option.base
@options.reporting(*CI_FORMATS, standing_notes=True)
def command(
    output: Output,
    paths: tuple[str, ...],
    previous: tuple[str, ...],
    only: str | None,
    ignore_missing_schemas: bool,
    kubeconform: bool,
    exclude: tuple[str, ...],
    schema_locations: tuple[str, ...],
    context_file: str | None,
    names: tuple[str, ...],
    base: str | None,
) -> None:
    """Judge manifests as the cluster would, and find what cannot work.

    PATH is a file, a folder or - for standard input; together they are one cluster. Each kustomization
    that no other uses, and each Helm chart, is built and judged by itself. With no PATH, each environment in
    out/ is judged.
    """
    from msgspec import structs

    from apportion.kube.versions import Versions
    from apportion.pipeline import rules, unknown, workers
    from apportion.pipeline.files import Files, find_clusters, rendered_environments
    from apportion.pipeline.folders.repeats import with_undefined_kinds_folded
    from apportion.pipeline.skipping import count_skipped
    from apportion.pipeline.validate import Validation
    from apportion.report.systems import assumption
    from apportion.spec.repository import OUT

    if paths and names:
        raise click.UsageError("give either PATH or --env")
    if base is not None and (paths or previous or context_file or schema_locations):
        raise click.UsageError("--base is for out/ by itself; to judge a change to a PATH, use diff --base")
    if [*paths, *previous].count("-") > 1:
        raise click.UsageError("standard input can be read only once")
    clusters: list[Files | str] = []
    reach = None
    if paths:
        clusters += find_clusters(paths, context_file, exclude, schema_locations)
    else:
        rendered = rendered_environments()
        chosen = options.choose(names, rendered)
        if chosen and (change := base_option.change_since(base)):
            from apportion.pipeline.reach import in_output

            reach = in_output(change, chosen, rendered)
            chosen = reach.names
        clusters += (f"{OUT}/{name}" for name in chosen)
    if not clusters and not reach:
        hint = "run apportion render, or name the manifests to validate"
        output.finish([rules.NO_INPUT.at(Location(OUT), "there is no rendered environment", hint)])
    if "-" in [*paths, *previous] and len(clusters) > 1:
        raise click.UsageError("standard input can join only one environment; name it")

    earlier = find_clusters(previous, exclude=exclude) if previous else []
    validation = Validation(
        context_file, earlier, bool(only), ignore_missing_schemas, kubeconform, schema_locations
    )
    results = workers.each(validation, clusters)
    findings = unknown.in_one_note([finding for result in results for finding in result.findings])

    objects = sum(result.objects for result in results)
    summary = f"Checked {plural(objects, 'object')}"
    if (judged := sum(result.clusters for result in results)) > 1:
        summary += f" in {judged} environments"
    summary += "."
    if skipped := count_skipped(findings):
        summary += f" Skipped {plural(skipped, 'file')}."
    summary = base_option.with_skipped(output, summary, base, reach)
    assumed = None
    if any(result.assumed_versions for result in results):
        assumed = structs.asdict(Versions())
        summary += f"\n{assumption()}"
    if output.format == "text" and not output.verbose:
        findings = with_undefined_kinds_folded(findings)
    data = base_option.as_data(base, reach)
    output.finish(findings, summary, objects=objects, skipped=skipped, assumedVersions=assumed, **data)
