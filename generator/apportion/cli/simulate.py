"""`apportion simulate`: what past jobs would have met under a configuration."""

from pathlib import Path

import click

from apportion.cli import folder_options, options
from apportion.cli.output import Output


@click.command("simulate")
@click.argument("paths", metavar="TRACE...", nargs=-1, required=True, type=options.input_path)
@options.places("An environment in out/, or files and folders of manifests. Repeatable.")
@click.option(
    "--html",
    "page_file",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write a page that draws each pool's use and backlog over time.",
)
@folder_options.exclude
@folder_options.schema_locations
@options.context
@options.reporting("markdown")
def command(
    output: Output,
    paths: tuple[str, ...],
    places: tuple[str, ...],
    page_file: Path | None,
    exclude: tuple[str, ...],
    schema_locations: tuple[str, ...],
    context_file: str | None,
) -> None:
    """Replay past jobs, and show each queue's waits, evictions and lost GPU hours.

    TRACE is dumps of Workloads, a CSV, or a folder of those. The CSV has the columns queue, submitted (a
    time or seconds) and duration (seconds), one for each resource of a pod, and optionally count and
    priority.
    """
    from msgspec import to_builtins

    from apportion.checks.omissions import left_out_of
    from apportion.kube.findings import Location, Refusal, has_errors
    from apportion.kube.words import plural, printable
    from apportion.live import rules
    from apportion.live.restore import require_kueue
    from apportion.live.trace import figures, findings, read
    from apportion.live.trace.configuration import cluster_for
    from apportion.live.trace.replay import Replay
    from apportion.pipeline.examine import admit, in_environment
    from apportion.pipeline.files import rendered_environments
    from apportion.pipeline.reading import read_paths
    from apportion.report.replay_table import ALL_QUEUES, figures_table, span

    if page_file and page_file.is_file() and page_file.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError(f"--html would overwrite {page_file}; name the page, such as replay.html")
    if [*paths, *places].count("-") > 1:
        raise click.UsageError("standard input can be read only once")
    if len(set(places) & set(rendered_environments())) > 1:
        raise click.UsageError("a trace is replayed on one cluster, so name one environment with --in")
    configured = read_paths(options.cluster_paths(places), context_file, exclude, schema_locations)
    name = configured.name
    if has_errors(configured.findings):
        output.finish(in_environment(name, configured.findings))
    examination = admit(configured)
    require_kueue(examination.cluster, "simulate")
    own_paths = [own for path in paths for own in read.paths_for(path, name)]
    if not own_paths:
        raise Refusal(rules.BAD_TRACE.at(Location(paths[0]), *read.missing_from_folder(name)))
    trace = read.read_trace(own_paths)
    cluster = cluster_for(trace, configured, examination)

    replay = Replay(cluster, trace, "Replaying")
    queues = figures.by_queue(replay)
    total = figures.figures_of(replay.histories)
    found = [*configured.findings, *left_out_of(cluster), *trace.findings, *findings.uncertainties(replay)]
    found += (*findings.stuck_jobs(replay, replay.histories), *findings.loops(replay))
    rows = [*queues.items(), (ALL_QUEUES, total)] if len(queues) > 1 else queues.items()
    table = figures_table((queue, [own]) for queue, own in rows)
    if output.format != "json":
        click.echo("\n".join(table.markdown()) if output.format == "markdown" else table.text())
        click.echo()
    summary = f"Replayed {plural(total.jobs, 'job')} over {span(replay.end - replay.start)}."
    if page_file:
        from apportion.kube.atomic import write_files
        from apportion.report.replay_page import page

        write_files({str(page_file): page(name, replay, total, table, found).encode()})
        summary += printable(f" Wrote {page_file}.")
    output.finish(
        in_environment(name, found),
        f"{summary}\n{click.wrap_text(findings.ASSUMPTIONS, 100)}",
        queues=[{"environment": name, "queue": queue} | to_builtins(own) for queue, own in queues.items()],
        assumptions=findings.ASSUMPTIONS,
    )
