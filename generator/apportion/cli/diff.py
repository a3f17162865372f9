"""`apportion diff`: what a change does, and its risks."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import click

from apportion.cli import folder_options, options
from apportion.cli.output import CI_FORMATS, Output

if TYPE_CHECKING:
    from apportion.review.result import Options, Review
    from apportion.review.sources.folders import Folders
    from apportion.review.sources.repository import Changes


TO_ALLOW = "pass --allow-destructive"


@click.command("diff")
@click.argument("paths", metavar="[OLD NEW | PATH]", nargs=-1, type=options.input_path)
@click.option(
    "--base", metavar="REF", help="Compare with the merge-base of this. By default the main branch."
)
@click.option("--allow-destructive", is_flag=True, help="Make destructive changes warnings, not errors.")
@options.live_dumps
@options.trace
@options.ignore_missing_schemas
@folder_options.exclude
@folder_options.schema_locations
@options.context
@options.environments
@options.reporting("markdown", *CI_FORMATS)
def command(
    output: Output,
    paths: tuple[str, ...],
    base: str | None,
    allow_destructive: bool,
    live: str | None,
    trace: str | None,
    ignore_missing_schemas: bool,
    exclude: tuple[str, ...],
    schema_locations: tuple[str, ...],
    context_file: str | None,
    names: tuple[str, ...],
) -> None:
    """Say what a change does, and stop one that would do damage.

    Compares out/ in the work tree with its merge-base. OLD and NEW, each a file, a folder or - for standard
    input, compare any two sets of manifests instead. With --base, one PATH is compared with what Git has
    there. Kustomizations and Helm charts are built on both sides. With --live, it names the jobs that the
    change evicts, strands or starts.
    """
    from apportion.review.result import Options

    if len(paths) > 2 or (len(paths) == 1 and not base) or paths == ("-",):
        raise click.UsageError("give both OLD and NEW, or --base REF and one PATH, or no path")
    if len(paths) == 2 and base:
        raise click.UsageError("--base goes with one PATH or none; leave it out with OLD and NEW")
    if paths and names:
        raise click.UsageError("--env is for out/; leave it out with a path")
    if context_file and not paths:
        raise click.UsageError("--context goes with a path; each environment of out/ has its own")
    if (exclude or schema_locations) and not paths:
        raise click.UsageError("--exclude and --schema-location go with a path, such as --base main out")
    if paths == ("-", "-"):
        raise click.UsageError("standard input can be read only once")
    settings = Options(allow_destructive, ignore_missing_schemas, live, trace)
    if paths:
        from apportion.review.sources.folders import Folders

        _folders(output, Folders(settings, context_file, exclude, schema_locations), paths, base)
    _against_base(output, base, names, settings)


def _folders(output: Output, folders: "Folders", paths: Sequence[str], ref: str | None) -> NoReturn:
    """Review OLD against NEW, or one PATH against the base."""
    from apportion.report.systems import assumption
    from apportion.review.sources import git
    from apportion.review.sources.folders import ManyEnvironments, Side

    remarks, data = [], {}
    if ref:
        base = git.find_base(ref)
        reviews = folders.against_base(base, paths[0])
        remarks, data = [f"Compared with {base}."], {"base": base.commit}
    else:
        try:
            reviews = folders.between(Side(paths[0]), Side(paths[1]))
        except ManyEnvironments:
            message = "standard input can be compared with only one environment; name its folder"
            raise click.UsageError(message) from None
    clusters = sum(bool(review.running) for review in reviews)
    options.check_one_cluster(folders.options.live, clusters, "compare one cluster's folder")
    if any(review.assumed_versions for review in reviews):
        remarks.append(assumption())
    _show(output, reviews, folders.options, *remarks, **data)


def _against_base(output: Output, base: str | None, names: Sequence[str], settings: "Options") -> NoReturn:
    from apportion.review.sources import git
    from apportion.review.sources.repository import Changes

    changes = Changes(git.find_base(base))
    chosen = options.choose(names, changes.environments)
    options.check_one_cluster(settings.live, len(chosen), "name it with --env")
    reviews, remarks = review_output(changes, chosen, settings)
    _show(output, reviews, settings, *remarks, base=changes.base.commit)


def review_output(
    changes: "Changes", names: Sequence[str], settings: "Options"
) -> tuple[list["Review"], list[str]]:
    """The reviews of these environments of out/, and the remarks that close them."""
    remarks = [f"Compared with {changes.base}."]
    if changes.may_be_stale:
        remarks.append(
            "Specs or templates changed and out/ did not; was apportion render run? "
            "If so, the edit has no effect: apportion explain shows the line that gives a value."
        )
    return changes.review(names, settings), remarks


def closing_text(reviews: Sequence["Review"], remarks: Sequence[str], to_allow: str = TO_ALLOW) -> str:
    """The remarks, followed by how to allow the destructive changes if there are any."""
    from apportion.kube.words import printable
    from apportion.review import rules

    findings = (finding for review in reviews for finding in review.findings)
    if any(finding.rule in rules.DESTRUCTIVE and finding.severity == "error" for finding in findings):
        remarks = [*remarks, f"If the destructive changes are intended, {to_allow}."]
    return printable(" ".join(filter(None, remarks)))


def _show(
    output: Output, reviews: Sequence["Review"], settings: "Options", *remarks: str, **data: Any
) -> NoReturn:
    """Print the reviews in the chosen format, and exit. `remarks` close the text; `data` joins the JSON."""
    findings = list(dict.fromkeys(finding for review in reviews for finding in review.findings))
    closing = closing_text(reviews, remarks)
    if output.format == "markdown":
        from apportion.review.output.markdown import comment

        click.echo(comment(reviews, closing), nl=False)
    elif output.format == "text":
        from apportion.cli.diff_text import review_text

        click.echo(review_text(reviews, closing, output.verbose))
    else:
        from apportion.review.output import jobs, replay
        from apportion.review.output.data import as_data

        if settings.live:
            data |= jobs.as_data(reviews)
        if settings.trace:
            data |= replay.as_data(reviews)
        output.finish(findings, "", **as_data(reviews), **data)
    output.exit(findings)
