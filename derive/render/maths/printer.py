"""Expressions and claims, in each dialect."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Literal, NamedTuple, TypeAlias

from derive.document.claims import Claim, Side
from derive.expr.tree import Expr, Marked, number
from derive.model.network import Network
from derive.notation.notation import Notation
from derive.notation.symbols import Symbols
from derive.render.maths import latex, text, typst, widths
from derive.render.maths.atoms import Atoms
from derive.render.maths.boxes import Line, Row, Sign, Style
from derive.render.maths.breaking import Chain, chunks, lines_of
from derive.render.maths.layout import Layout

Dialect: TypeAlias = Literal["latex", "typst", "text"]
Item: TypeAlias = Expr | Claim | Side

_UNBROKEN = 0.9  # of the room beside a left side, the most that one fraction, root or brace may take


class _Writer(NamedTuple):
    write: Callable[[Row], str]
    aligned: Callable[[list[Line], Style], str]
    width: Callable[[Row, Style], float]


_WRITERS = {
    "latex": _Writer(latex.write, latex.aligned, widths.width),
    "typst": _Writer(typst.write, typst.aligned, widths.width),
    "text": _Writer(text.write, text.aligned, text.width),
}


class Maths:
    """Prints about one network in one notation, without delimiters. Widths are ems, or characters of text."""

    def __init__(self, network: Network, notation: Notation) -> None:
        self._atoms = Atoms(Symbols(network, notation))

    def inline(self, item: Item, dialect: Dialect, *, colour: bool = False) -> str:
        """One line of running text."""
        chain = self._chain(item, self._layout(dialect, Style.TEXT, inf, colour))
        return _WRITERS[dialect].write(chain.left + chain.right)

    def display(self, claims: Sequence[Claim], dialect: Dialect, *, width: float, colour: bool = False) -> list[str]:
        """The claims one under another, in chunks between which a page may break."""
        writer = _WRITERS[dialect]
        layout = self._layout(dialect, Style.DISPLAY, width, colour)
        chains = [self._chain(claim, layout) for claim in claims]
        pieces = chunks(chains, lambda row: writer.width(row, Style.DISPLAY), width)
        return [writer.aligned(lines, Style.DISPLAY) for lines in pieces]

    def wrapped(self, item: Item, dialect: Dialect, *, width: float, colour: bool = False) -> str:
        """A table cell: fractions at full size, sums compact, and as many lines as it needs."""
        writer = _WRITERS[dialect]
        chain = self._chain(item, self._layout(dialect, Style.TEXT, width, colour, Style.DISPLAY))
        if writer.width(chain.left + chain.right, Style.TEXT) <= width:
            return writer.write(chain.left + chain.right)
        lines = lines_of(chain, lambda row: writer.width(row, Style.TEXT), width, writer.width(chain.left, Style.TEXT))
        return writer.aligned(lines, Style.TEXT)

    def width(self, item: Item) -> float:
        """The ems that `wrapped` needs to keep it on one line. In running text it is no wider."""
        chain = self._chain(item, self._layout("latex", Style.TEXT, inf, False, Style.DISPLAY))
        return widths.width(chain.left + chain.right, Style.TEXT)

    def _layout(
        self, dialect: Dialect, style: Style, width: float, colour: bool, fractions: Style | None = None
    ) -> Layout:
        def fits(row: Row, size: Style) -> bool:
            return dialect == "text" or width == inf or widths.width(row, size) <= width

        return Layout(self._atoms, style, fits, dialect == "text", colour, fractions)

    def _chain(self, item: Item, layout: Layout) -> Chain:
        if isinstance(item, Marked) and item.body == number(item.number):
            return Chain(layout.tinted(layout.row(item.body), item.number))
        if not isinstance(item, Claim):
            return Chain(layout.row(item.expr if isinstance(item, Side) else item))
        left, *sides = map(layout.row, item.sides)
        links = [(Sign(relation, "relation"), *side) for relation, side in zip(item.relations, sides, strict=True)]
        # Where a notation writes δ as ∂C/∂z, its definition would say the same thing twice.
        if sides and sides[0] == left and type(item.sides[0]) is not type(item.sides[1]):
            del links[0]
        return Chain(left, tuple(links), tuple(map(self._atoms.stated, item.stated)))
