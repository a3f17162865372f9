"""`apportion drift`: how a cluster differs from its manifests."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from apportion.cli import completion, options
from apportion.cli.output import Output

if TYPE_CHECKING:
    from apportion.review.result import Change

_VALUE_WIDTH = 100  # the JSON has all of a value


@click.command("drift")
@click.argument("name", metavar="ENV_OR_PATH", shell_complete=completion.environment_or_path)
@click.option(
    "--live",
    metavar="FILE",
    required=True,
    type=options.input_path,
    help="A snapshot of the cluster, or a folder that holds ENV.json.",
)
@options.context
@options.reporting()
def command(output: Output, name: str, live: str, context_file: str | None) -> None:
    """Say how a cluster differs from out/, and exit with 1 if it does.

    What servers, webhooks and autoscalers write is no drift.
    """
    from apportion.kube.findings import Location, has_errors
    from apportion.kube.words import plural, printable
    from apportion.live.dump import read_dump
    from apportion.live.sources import required_dump_file
    from apportion.pipeline import rules
    from apportion.pipeline.examine import admit, in_environment
    from apportion.pipeline.files import rendered_environments
    from apportion.pipeline.reading import read_paths
    from apportion.review.drift import Drift
    from apportion.review.output.data import as_data
    from apportion.review.result import Review
    from apportion.spec.repository import OUT

    known = rendered_environments()
    if name == live == "-":
        raise click.UsageError("standard input can be read only once")
    folder = name if options.is_path(name, known) else f"{OUT}/{options.choose([name], known)[0]}"
    wanted = read_paths([folder], context_file)
    if has_errors(wanted.findings):  # what is in such a file would seem to be only in the cluster
        output.finish(wanted.findings)
    if not wanted.manifests:
        output.finish([rules.NO_INPUT.at(Location(folder), "there are no manifests", "run apportion render")])
    dump = read_dump(required_dump_file(live, wanted.name))
    drift = Drift(admit(wanted).cluster, dump)

    findings = in_environment(wanted.name, [*wanted.findings, *drift.omissions()])
    if output.format == "text" and drift.changes:
        lines = (line for change in drift.changes for line in _lines(change, folder))
        click.echo("\n".join(map(printable, lines)) + "\n")
    verdict = f"Drift in {plural(len(drift.changes), 'object')}." if drift.changes else "No drift."
    compared = f"Compared {plural(drift.compared, 'object')} with {dump.name}, {dump.describe_age()}."
    changes = as_data([Review(wanted.name, [], drift.changes)])["changes"]
    summary = printable(f"{verdict} {compared}") if drift.compared else ""
    try:
        output.finish(findings, summary, changes=changes, live=dump.as_json())
    except SystemExit:
        if drift.changes:
            sys.exit(1)
        raise


def _lines(change: "Change", folder: str) -> Iterator[str]:
    """One line for each object that only one side has, and for each field that differs."""
    if change.action == "create":
        yield f"{change.object} is missing from the cluster"
    elif change.action == "delete":
        yield f"{change.object} is in the cluster, and not in {folder}"
    for field in change.fields:
        if field.old == field.new:  # both are hidden
            yield f"{change.object}: {field.field} differs"
        else:
            found, wanted = _spell(field.old), _spell(field.new)
            yield f"{change.object}: {field.field} is {found} in the cluster, and {wanted} in {folder}"


def _spell(value: Any) -> str:
    from apportion.kube.documents import to_flow
    from apportion.review.result import HIDDEN

    if value is None:
        return "unset"
    text = "set" if value == HIDDEN else to_flow(value)
    return text if len(text) <= _VALUE_WIDTH else f"{text[:_VALUE_WIDTH]}..."
