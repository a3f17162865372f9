"""Options and arguments that several commands share."""

import functools
import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import click

from apportion.cli import completion
from apportion.cli.output import Output
from apportion.kube.findings import Location, Refusal, near_match

input_path = click.Path(exists=True, allow_dash=True)

context = click.option(
    "--context",
    "context_file",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False),
    help="A context.yaml with versions and pool sizes, for manifests that have none.",
)
ignore_missing_schemas = click.option(
    "--ignore-missing-schemas", is_flag=True, help="Make a kind with no definition a note, not an error."
)
live_dumps = click.option(
    "--live",
    metavar="FILE",
    type=click.Path(exists=True),
    help="A snapshot of the cluster, or a folder that holds ENV.json for each environment.",
)
trace = click.option(
    "--trace",
    metavar="TRACE",
    type=click.Path(exists=True),
    help="Past jobs, as a CSV, a dump or a folder of those: replay them under both sides.",
)
environments = click.option(
    "--env",
    "names",
    metavar="NAME",
    multiple=True,
    shell_complete=completion.environment,
    help="Only this environment of out/. Repeatable.",
)


def places(help: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """`--in`, which names the configuration that jobs meet. See `cluster_paths`."""
    return click.option(
        "--in",
        "places",
        metavar="ENV_OR_PATH",
        shell_complete=completion.environment_or_path,
        multiple=True,
        help=help,
    )


def reporting(
    *more_formats: str, standing_notes: bool = False
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command `--format`, `--strict` and `--verbose`, as an Output in its first argument.

    `standing_notes` says that its notes are the same on every run, so that the text only counts them.
    A Refusal or a failure of the file system ends the command with findings in that format.
    """

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        @click.option(
            "--format",
            type=click.Choice(["text", "json", *more_formats]),
            default="text",
            help="How to print.",
        )
        @click.option("--strict", is_flag=True, help="Fail on warnings too.")
        @click.option("--verbose", "-v", is_flag=True, help="Print what is otherwise folded or counted.")
        @functools.wraps(function)
        def run(format: str, strict: bool, verbose: bool, **arguments: Any) -> None:
            output = Output(format, strict, verbose, standing_notes)
            try:
                function(output, **arguments)
            except Refusal as refusal:
                output.finish(refusal.findings)
            except BrokenPipeError:
                raise
            except OSError as error:
                from apportion.pipeline.rules import FILE_SYSTEM

                location = Location(str(error.filename)) if error.filename else None
                hint = "check the path, its permissions and the free disk space, then run the command again"
                output.finish([FILE_SYSTEM.at(location, error.strerror or str(error), hint)])

        return run

    return decorate


def check_one_cluster(live: str | None, clusters: int, how_to_choose: str) -> None:
    """One snapshot must not answer for other clusters, whose queues may have the same names."""
    if live and clusters > 1 and not os.path.isdir(live):
        message = f"--live {live} is of one cluster, and there are {clusters}"
        raise click.UsageError(f"{message}: {how_to_choose}, or give a folder that holds ENV.json for each")


def is_path(argument: str, environments: Collection[str]) -> bool:
    """Whether an ENV_OR_PATH argument is a path. An environment wins over a file of the same name."""
    return argument not in environments and (argument == "-" or os.path.exists(argument))


def cluster_paths(places: tuple[str, ...]) -> list[str]:
    """The files and folders that `--in` stands for."""
    from apportion.pipeline.files import rendered_environments
    from apportion.spec.repository import OUT

    known = rendered_environments()
    if not places and len(known) != 1:
        raise click.UsageError("say which cluster with --in")
    paths = []
    for place in places or known:
        if is_path(place, known):
            paths.append(place)
        else:
            paths.append(f"{OUT}/{choose([place], known)[0]}")
    return paths


def choose(names: Sequence[str], known: Collection[str]) -> list[str]:
    """The named environments, or all known ones if none is named."""
    for name in names:
        if name not in known:
            hint = near_match(Path(name).stem, known, f"there are: {', '.join(sorted(known)) or 'none'}")
            raise click.UsageError(f"there is no environment {name!r}; {hint}")
    return sorted(set(names or known))
