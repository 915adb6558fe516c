"""Which symbols a reader could take for one another."""

from collections import defaultdict
from collections.abc import Hashable

from derive.expr.index import Index
from derive.notation.symbol import Axis, Mark, Symbol

_ANY = "*"


class Taken:
    """The symbols in use. x_1 is taken once x_i is, since i may be 1."""

    def __init__(self) -> None:
        self._owners: dict[Hashable, dict[str, str]] = defaultdict(dict)

    def owner(self, symbol: Symbol) -> str | None:
        outline, subscript = _outline(symbol)
        owners = self._owners[outline]
        if subscript == _ANY:
            return next(iter(owners.values()), None)
        return owners.get(subscript) or owners.get(_ANY)

    def add(self, symbol: Symbol, name: str) -> None:
        outline, subscript = _outline(symbol)
        self._owners[outline].setdefault(subscript, name)


def _outline(symbol: Symbol) -> tuple[Hashable, str]:
    """All that tells a symbol apart, and the part of its subscript that indices could also spell."""
    lower = [_spelt(mark) for mark in symbol.lower]
    indices = [text for text in lower if text.isdigit() or len(text) == 1]
    labels = tuple(text for text in lower if text not in indices)
    if _ANY in indices:
        labels, indices = tuple(text for text in lower if text != _ANY), [_ANY]
    upper = tuple((_spelt(mark), mark.brackets) for mark in symbol.upper)
    base = tuple((it.text, it.font if len(it.text) == 1 else "", it.bold, it.accents) for it in symbol.base)
    return (base, symbol.primes, upper, labels, bool(indices), len(symbol.argument)), ",".join(indices)


def _spelt(mark: Mark) -> str:
    match mark.content:
        case Axis():
            return _ANY
        case Index() | Symbol():
            return str(mark.content)
    return "".join(glyph.text + "".join(glyph.accents) for glyph in mark.content)
