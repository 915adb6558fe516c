"""`derive new`."""

import click

from derive import networks


@click.command()
@click.argument("name", required=False)
def new(name: str | None) -> None:
    """Print a bundled network or lesson as a file to start from, or list them.

    \b
    Example:
      derive new recurrent > mine.toml
    """
    if name:
        click.echo(networks.text(name).encode(), nl=False)
        return
    names = [*networks.names(), *networks.lessons()]
    width = max(map(len, names))
    click.echo("\n".join(f"{it:{width}}  {networks.summary(it)}" for it in names).encode())
