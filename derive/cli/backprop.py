"""`derive backprop`."""

from typing import TYPE_CHECKING, Any

import click

import derive
from derive.cli.options import document

if TYPE_CHECKING:
    from derive.api.pages import Pages


@click.command()
@click.argument("network")
@document
def backprop(**options: Any) -> "Pages":
    """Derive every gradient at once, in index and matrix form.

    \b
    Example:
      derive backprop I-J-K --activations tanh,softmax --loss cross-entropy
    """
    return derive.backprop(**options)
