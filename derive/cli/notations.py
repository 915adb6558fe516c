"""`derive notations`."""

from functools import partial
from typing import TYPE_CHECKING, Any

import click

import derive
from derive.cli.options import LANGUAGE, document

if TYPE_CHECKING:
    from derive.api.pages import Pages


@click.command()
@click.argument("names", nargs=-1)
@partial(document, shared=LANGUAGE)
def notations(names: tuple[str, ...], **options: Any) -> "Pages":
    """List the notations, or translate between those named.

    \b
    Example:
      derive notations bishop nielsen
    """
    return derive.notations(*names, **options)
