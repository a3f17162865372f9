import click


@click.command("set")
def command() -> None:
    """Edit a spec in place."""
    raise click.UsageError("this command is not finished")
