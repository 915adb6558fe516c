"""One Click command for each function of the API. The engine is imported only when one runs."""

from typing import TYPE_CHECKING, Any

import click

from derive import networks
from derive.cli.options import document, notice
from derive.errors import DeriveError

if TYPE_CHECKING:
    from derive.api.pages import Pages


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DeriveError as error:
            notice(f"derive: {error}")
            ctx.exit(2)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="derive-backprop", prog_name="derive")
def command_line() -> None:
    """Checked, step-by-step derivations of backpropagation.

    NETWORK is a file, - for standard input, a bundled name (see `derive new`) or a shape such as 5-3-1.

    \b
    Example:
      derive steps one-hidden-layer 'w1[3,5]' -o w35.pdf
    """


@command_line.command()
@click.argument("network")
@click.argument("target", required=False)
@document
def steps(**options: Any) -> "Pages":
    """Derive one gradient, step by step.

    TARGET is a quantity or an entry: w1[3,5], w1[j,i], b2, x[i]. Left out, it is the first parameter.

    \b
    Example:
      derive steps 5-3-1 'w1[3,5]' --activations tanh,linear
    """
    from derive import api

    return api.steps(**options)


@command_line.command()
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
