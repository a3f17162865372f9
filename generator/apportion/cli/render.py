"""`apportion render`: from specs to the manifests in out/."""

from typing import TYPE_CHECKING

import click

from apportion.cli import base_option, completion, options
from apportion.cli.output import CI_FORMATS, Output
from apportion.kube.words import plural

if TYPE_CHECKING:
    from apportion.pipeline.ahead import GateAhead


@click.command("render")
@click.argument("names", metavar="[ENV]...", nargs=-1, shell_complete=completion.environment)
@click.option("--check", is_flag=True, help="Write nothing, and fail if out/ is not up to date.")
@click.option("--prune", is_flag=True, help="Delete the output of environments whose spec is gone.")
@base_option.base
@options.reporting(*CI_FORMATS, standing_notes=True)
def command(output: Output, names: tuple[str, ...], check: bool, prune: bool, base: str | None) -> None:
    """Turn specs into validated manifests in out/.

    With no ENV, every file in environments/ is rendered. If any fails, nothing is written.
    """
    if base is not None and not check:
        raise click.UsageError("--base goes with --check")
    ahead = _gate_ahead(names)
    from apportion.pipeline import fleet  # while that process gets ready

    chosen = options.choose(names, fleet.known_environments())
    change = base_option.change_since(base)
    outcome = fleet.render(chosen, check=check, prune=prune, strict=output.strict, change=change, ahead=ahead)
    environments = plural(outcome.environments, "environment")
    if output.fails(outcome.findings):
        summary = "" if check else "Nothing was written."
    elif outcome.written or outcome.removed:
        summary = (
            f"Rendered {environments}: wrote {plural(outcome.written, 'file')}, removed {outcome.removed:,}."
        )
    else:
        summary = f"out/ is up to date for {environments}."
    summary = base_option.with_skipped(output, summary, base, outcome.reach)
    data = base_option.as_data(base, outcome.reach)
    output.finish(outcome.findings, summary, written=outcome.written, removed=outcome.removed, **data)


def _gate_ahead(names: tuple[str, ...]) -> "GateAhead | None":
    """A second process for the gate, if a single environment would leave a core idle."""
    from apportion.pipeline.ahead import gate_ahead
    from apportion.pipeline.workers import free_cores
    from apportion.spec.repository import spec_files

    if len(names or spec_files()) != 1 or free_cores() < 2:
        return None
    return click.get_current_context().with_resource(gate_ahead())
