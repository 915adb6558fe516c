"""The options that every command shares, read once."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypedDict, Unpack

from derive.api.pages import Pages
from derive.document.blocks import Document
from derive.errors import DeriveError, unknown
from derive.model.network import Network, Target
from derive.notation.load import load_notation, presets
from derive.notation.notation import Notation
from derive.render.messages import language
from derive.spec.load import load
from derive.spec.target import read_target

if TYPE_CHECKING:
    from derive.compose.subject import Detail, Subject

NetworkLike: TypeAlias = Network | str | os.PathLike[str]

DETAILS: tuple["Detail", ...] = ("brief", "normal", "full")
RECURSION_LIMIT = 200_000  # an entry is computed from those before it, through up to 500 layers or a long recurrence


class Options(TypedDict, total=False):
    """`activations`, `loss` and `samples` complete a shape such as 5-3-1."""

    notation: Notation | str | os.PathLike[str] | None
    lang: str | None
    detail: str | None
    templates: str | os.PathLike[str] | None
    activations: str | list[str] | None
    loss: str | None
    samples: int | str | None


class Request:
    def __init__(self, network: NetworkLike, **options: Unpack[Options]) -> None:
        for name in options.keys() - Options.__optional_keys__:
            raise unknown("option", name, Options.__optional_keys__)
        self.network = load(
            network, activations=options.get("activations"), loss=options.get("loss"), samples=options.get("samples")
        )
        self.templates = Path(folder) if (folder := options.get("templates")) else None
        self.notation = load_notation(options.get("notation") or self._own_notation())
        self.language = language(options.get("lang") or self.network.language or "en", self.templates)
        typed = str(options.get("detail") or "normal").lower()
        if not (detail := next((it for it in DETAILS if it == typed), None)):
            raise unknown("detail", typed, DETAILS)
        self.detail: Detail = detail

    def _own_notation(self) -> str | Path:
        """A notation file that a network file names lies beside it."""
        name, file = self.network.notation or "default", self.network.file
        return Path(file).parent / name if file and name.lower() not in presets() and name.endswith(".toml") else name

    def target(self, text: str | None) -> Target:
        return read_target(self.network, text)

    def subject(self, *targets: Target) -> "Subject":
        from derive.compose.subject import Subject

        return Subject(self.network, self.notation, self.detail, [target.entry.name for target in targets])

    def pages(self, document: Document) -> Pages:
        from derive.compose.verify import verify

        return Pages(verify(document), self.templates, [Path(self.network.file)] if self.network.file else [])


@contextmanager
def room_to_recurse() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, RECURSION_LIMIT))
    try:
        yield
    except RecursionError:
        raise DeriveError("this network is too deep to follow; use fewer layers or steps.") from None
    finally:
        sys.setrecursionlimit(limit)
