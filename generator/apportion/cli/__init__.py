"""The command line: a module per command that parses options, calls and prints."""

import contextlib
import gc
import io
import sys
from importlib import import_module
from pathlib import Path

import click

from apportion.cli.examples import add_examples

# Each command's module, imported only when it is needed.
COMMANDS = {
    "init": "init",
    "render": "render",
    "validate": "validate",
    "diff": "diff",
    "check": "check",
    "place": "place",
    "explain": "explain",
    "report": "report",
    "snapshot": "snapshot",
    "drift": "drift",
    "simulate": "simulate",
    "import": "import_",
    "set": "set",
    "expire": "expire",
    "schema": "schema",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            from apportion.kube.findings import near_match

            if ctx.resilient_parsing:  # shell completion
                return self
            ctx.fail(f"there is no command {cmd_name!r}; {near_match(cmd_name, COMMANDS, 'see --help')}")
        command: click.Command = import_module(f"{__name__}.{COMMANDS[cmd_name]}").command
        add_examples(cmd_name, command)
        return command

    def invoke(self, ctx: click.Context) -> object:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except OSError as error:  # not even a finding could be printed
            raise click.ClickException(str(error)) from None


@click.group("apportion", cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "-C",
    "directory",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Run as if started in DIR.",
)
@click.version_option(package_name="apportion")
@click.pass_context
def main(ctx: click.Context, directory: Path | None) -> None:
    """Render, check and review the policy of accelerator clusters.

    Exits with 0 if all is well, 1 if there are errors, and 2 on misuse.
    """
    gc.set_threshold(3_000_000)  # manifests and Workloads are many small objects that last as long as the run
    if directory:
        ctx.with_resource(contextlib.chdir(directory))
