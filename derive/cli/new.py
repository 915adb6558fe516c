"""`derive new`."""

import click

from derive import networks


@click.command()
@click.argument("name", required=False)
def new(name: str | None) -> None:
    """Print a bundled network as a file to start from, or list them.

    \b
    Example:
      derive new recurrent > mine.toml
    """
    if name:
        click.echo(networks.text(name).encode(), nl=False)
        return
    width = max(map(len, networks.names()))
    click.echo("\n".join(f"{it:{width}}  {networks.summary(it)}" for it in networks.names()).encode())
