import click


@click.command("import")
def command() -> None:
    """Write a spec from existing manifests and node dumps."""
    raise click.UsageError("this command is not finished")
