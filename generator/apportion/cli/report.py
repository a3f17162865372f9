"""`apportion report`: each pool's capacity, and who holds it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from apportion.cli import completion, options
from apportion.cli.output import Output, as_text
from apportion.kube.findings import Finding

if TYPE_CHECKING:
    from apportion.report.charges import Grouping
    from apportion.report.ledger import Ledger


@click.command("report")
@click.argument("names", metavar="[ENV_OR_PATH]...", nargs=-1, shell_complete=completion.environment_or_path)
@click.option(
    "--html",
    "page_file",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write one self-contained page.",
)
@click.option(
    "--by",
    type=click.Choice(["queue", "cohort", "owner", "pool"]),
    help="Add up GPUs and cost by this. CSV is by queue unless told.",
)
@options.live_dumps
@options.context
@options.reporting("markdown", "csv")
def command(
    output: Output,
    names: tuple[str, ...],
    page_file: Path | None,
    by: "Grouping | None",
    live: str | None,
    context_file: str | None,
) -> None:
    """Show each pool's capacity, who holds it, and what is unassigned.

    By default for every environment in out/. Files and folders of manifests together are one more cluster.
    """
    from apportion.kube.findings import Location
    from apportion.kube.words import printable
    from apportion.pipeline import rules, workers
    from apportion.pipeline.files import Files, find_clusters, rendered_environments
    from apportion.report.fleet import Survey
    from apportion.report.systems import assumption
    from apportion.spec.repository import OUT

    if page_file and page_file.is_file() and page_file.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError(f"--html would overwrite {page_file}; name the page, such as capacity.html")
    known = rendered_environments()
    paths = [name for name in names if options.is_path(name, known)]
    chosen = [name for name in names if name not in paths]
    sources: list[Files | str] = []
    if paths:
        sources += find_clusters(paths, context_file)
    if "-" in paths and len(sources) + len(chosen) > 1:
        raise click.UsageError("standard input can be reported only alone")
    if chosen or not paths:
        sources[:0] = [f"{OUT}/{name}" for name in options.choose(chosen, known)]
    if not sources:
        hint = "run apportion render, or name the manifests to report on"
        output.finish([rules.NO_INPUT.at(Location(OUT), "there is no rendered environment", hint)])

    if live and (by or output.format == "csv"):
        raise click.UsageError("--by and CSV add up guarantees, not use; leave them out with --live")
    options.check_one_cluster(live, len(sources), "name its environment")
    results = workers.each(Survey(context_file, output.format == "json", live), sources)
    ledgers = [ledger for ledger, _ in results if ledger]
    findings = [finding for _, found in results for finding in found]
    # What is said of a dump, such as that it is missing, is no fault of the manifests.
    about_dump = ("no-dump", "live-does-not-apply", "uncertain-answer")
    faults = sum(finding.severity != "note" and finding.rule not in about_dump for finding in findings)
    remarks = []
    if faults and ledgers:
        remarks.append("The figures may leave out the objects at fault.")
    if ledgers and any(isinstance(source, Files) and not source.context for source in sources):
        remarks.append(assumption())
    if page_file and ledgers:
        from apportion.kube.atomic import write_files
        from apportion.report.page import page

        write_files({str(page_file): page(ledgers, faults).encode()})
        remarks.append(printable(f"Wrote {page_file}."))
    _show(output, ledgers, by, findings, remarks)


def _show(
    output: Output,
    ledgers: Sequence["Ledger"],
    by: "Grouping | None",
    findings: list[Finding],
    remarks: list[str],
) -> NoReturn:
    """Print the ledgers in the chosen format, and exit."""
    from apportion.kube.words import printable
    from apportion.render.markup import markdown
    from apportion.report import charge_formats, summary

    if output.format == "json":
        totals = charge_formats.as_data(ledgers, by or "queue")
        output.finish(findings, "", **summary.as_data(ledgers), totals=totals)
    if output.format == "csv":  # standard output holds nothing but the table
        click.echo(charge_formats.as_csv(ledgers, by or "queue"), nl=False)
        for paragraph in (*as_text(findings), *remarks):
            click.echo(paragraph, err=True)
        output.exit(findings)
    if headline := summary.headline(ledgers):
        click.echo(f"{markdown(headline) if output.format == 'markdown' else printable(headline)}\n")
    tables = [(f"By {by}", charge_formats.as_table(ledgers, by))] if by else summary.tables(ledgers)
    for title, table in tables:
        if output.format == "markdown":
            click.echo("\n".join([f"### {markdown(title)}\n", *table.markdown(), ""]))
        else:
            click.echo(f"{click.style(printable(title), bold=True)}\n{table.text()}\n")
    output.finish(findings, " ".join(remarks))
