"""The names of environments, for a shell's Tab key. click completes commands, options and paths by itself."""

import contextlib
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


def environment(ctx: click.Context, _: click.Parameter, start: str) -> list[str]:
    """The environments with a spec or output whose names begin as typed."""
    from apportion.kube.findings import Refusal
    from apportion.pipeline.files import rendered_environments
    from apportion.spec.repository import spec_files

    try:
        with contextlib.chdir(ctx.find_root().params.get("directory") or "."):  # -C has not taken effect
            names = {*spec_files(), *rendered_environments()}
    except (Refusal, OSError):
        return []
    return sorted(name for name in names if name.startswith(start) and name.isprintable())


def first_environment(ctx: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    """For an argument of several words, of which only the first is an environment."""
    if ctx.params.get(str(parameter.name)):
        return []
    return environment(ctx, parameter, start)


def environment_or_path(
    ctx: click.Context, parameter: click.Parameter, start: str
) -> "list[str] | list[CompletionItem]":
    """A shell cannot mix names with paths, so paths are offered where no environment fits."""
    return environment(ctx, parameter, start) or click.Path().shell_complete(ctx, parameter, start)
