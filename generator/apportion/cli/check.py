"""`apportion check`: all that CI asks of a repository, from one start and one look at Git."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import click
from msgspec import Struct

from apportion.cli import base_option, completion, options
from apportion.cli.diff import TO_ALLOW, closing_text, review_output
from apportion.cli.output import CI_FORMATS, Output
from apportion.kube.findings import Finding, Refusal
from apportion.kube.words import plural

if TYPE_CHECKING:
    from apportion.pipeline.change import Change
    from apportion.pipeline.reach import Reach
    from apportion.review.result import Options
    from apportion.review.sources.repository import Changes

_FEW = 2  # with no more environments than this, the cores are better shared among the parts


class _Result(Struct):
    """What a part of the check found."""

    findings: list[Finding]
    reach: "Reach | None" = None
    comment: str = ""


@click.command("check")
@click.argument("names", metavar="[ENV]...", nargs=-1, shell_complete=completion.environment)
@click.option(
    "--base", metavar="REF", help="Review the change since the merge-base, and skip what it cannot reach."
)
@click.option(
    "--comment", metavar="FILE", type=click.Path(dir_okay=False), help="Write the review as Markdown."
)
@click.option("--allow-destructive", is_flag=True, help="Make destructive changes warnings, not errors.")
@click.option(
    "--to-allow",
    metavar="TEXT",
    default=TO_ALLOW,
    help="What the comment tells a reviewer to do about a destructive change, such as 'add the label'.",
)
@options.live_dumps
@options.trace
@click.option("--kubeconform", is_flag=True, help="Also run kubeconform, on local schemas.")
@options.reporting(*CI_FORMATS, standing_notes=True)
def command(
    output: Output,
    names: tuple[str, ...],
    base: str | None,
    comment: str | None,
    allow_destructive: bool,
    to_allow: str,
    live: str | None,
    trace: str | None,
    kubeconform: bool,
) -> None:
    """Run all the checks of CI from one start.

    Does the work of `render --check` and `validate`. With --base it does that of `diff` too, and skips the
    environments that the change cannot reach.
    """
    from concurrent.futures import ThreadPoolExecutor

    if base is None and (comment or allow_destructive or live or trace):
        raise click.UsageError("--comment, --allow-destructive, --live and --trace go with --base REF")
    findings: list[Finding] = []
    with ThreadPoolExecutor(1) as background:  # Git takes about as long as the imports
        answer = background.submit(_ask_git, base, findings)
        from apportion.kube.atomic import write_files
        from apportion.pipeline import fleet
        from apportion.pipeline.files import rendered_environments
        from apportion.pipeline.reach import in_output
        from apportion.review.result import Options
    change, changes = answer.result()
    known = {*fleet.known_environments(), *(changes.environments if changes else ())}
    chosen = options.choose(names, known)
    options.check_one_cluster(live, len(chosen), "name it")

    settings = Options(allow_destructive, ignore_missing_schemas=False, live=live, trace=trace)
    rendered = rendered_environments()
    with_output = [
        name for name in chosen if name in rendered
    ]  # a lack of it is `render --check`'s to report
    of_output = in_output(change, with_output, rendered) if change else None
    parts = [
        partial(_check_specs, chosen, change),
        partial(_validate, of_output.names if of_output else with_output, kubeconform),
    ]
    if changes:
        parts.append(partial(_review, changes, chosen, settings, to_allow))
    results = _run(parts, side_by_side=of_output is not None and len(of_output.names) <= _FEW)
    findings += (finding for result in results for finding in result.findings)
    if comment:
        write_files({comment: results[-1].comment.encode()})

    reach = _either(results[0].reach, of_output)
    skipped = len(reach.skipped) if reach else 0
    summary = f"Checked {plural(len(chosen) - skipped, 'environment')}."
    summary = base_option.with_skipped(output, summary, base, reach)
    output.finish(findings, summary, **base_option.as_data(base, reach))


def _ask_git(ref: str | None, findings: list[Finding]) -> "tuple[Change | None, Changes | None]":
    """The changed files, and the same by environment. If Git cannot say, that is an error of the review."""
    if ref is None:
        return None, None
    from apportion.review.sources import git
    from apportion.review.sources.repository import Changes

    try:
        base = git.find_base(ref)
        change = git.change_since(base)
        return change, Changes(base, change)
    except Refusal as refusal:
        findings += refusal.findings
        return None, None


def _run(parts: Sequence[Callable[[], _Result]], side_by_side: bool) -> list[_Result]:
    """Run every part, whichever of them is refused. One that has many environments fills the cores itself."""
    from apportion.pipeline import workers

    def attempt(part: Callable[[], _Result]) -> _Result:
        try:
            return part()
        except Refusal as refusal:
            return _Result(list(refusal.findings))

    if side_by_side:
        return workers.each(attempt, parts, "parts")
    return [attempt(part) for part in parts]


def _check_specs(names: Sequence[str], change: "Change | None") -> _Result:
    """What `render --check` finds."""
    from apportion.pipeline import fleet

    present = sorted(fleet.known_environments().intersection(names))
    if names and not present:  # the change removes them
        return _Result([])
    outcome = fleet.render(present, check=True, prune=False, strict=False, change=change)
    return _Result(outcome.findings, outcome.reach)


def _validate(names: Sequence[str], kubeconform: bool) -> _Result:
    """What `validate` finds."""
    from apportion.pipeline import unknown, workers
    from apportion.pipeline.validate import Validation
    from apportion.spec.repository import OUT

    validation = Validation(
        None, [], only_server=False, ignore_missing_schemas=False, kubeconform=kubeconform
    )
    results = workers.each(validation, [f"{OUT}/{name}" for name in names])
    return _Result(unknown.in_one_note([finding for result in results for finding in result.findings]))


def _review(changes: "Changes", names: Sequence[str], settings: "Options", to_allow: str) -> _Result:
    """What `diff` finds, and its comment."""
    from apportion.review.output.markdown import comment

    reviews, remarks = review_output(changes, names, settings)
    findings = [finding for review in reviews for finding in review.findings]
    return _Result(findings, comment=comment(reviews, closing_text(reviews, remarks, to_allow)))


def _either(of_specs: "Reach | None", of_output: "Reach | None") -> "Reach | None":
    """The environments that either part checked."""
    from apportion.pipeline.reach import Reach

    if not of_specs or not of_output:
        return None
    checked = {*of_specs.names, *of_output.names}
    skipped = {*of_specs.skipped, *of_output.skipped} - checked
    return Reach(sorted(checked), sorted(skipped), of_specs.doubt or of_output.doubt)
