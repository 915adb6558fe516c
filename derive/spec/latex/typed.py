"""A person's text about a network. Each formula in it is in the equation language or in the notation."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property

from derive.errors import DeriveError, located, unknown
from derive.expr.index import Index, Span
from derive.expr.parser import parse_expression
from derive.expr.tree import Expr, Ref
from derive.expr.walk import bound_names, nodes, own_subscripts, references, rewrite
from derive.model.functions import Functions
from derive.model.network import Network
from derive.model.ranges import check_rank
from derive.notation.names import symbol_for, with_axes
from derive.notation.notation import Notation
from derive.notation.symbol import LETTERS, Axis, Glyph, Mark, Symbol
from derive.spec.latex.cursor import parted
from derive.spec.latex.entries import MISFIT, words
from derive.spec.latex.formula import Reader
from derive.spec.latex.subscripts import Letters, spelling
from derive.spec.latex.tokens import Misread, Token, Tokens, tokens_of
from derive.spec.latex.vocabulary import Form, Vocabulary

_ENTRY = r"[^\W\d_]\w*(?:\s*\[[^][]*\])*"
_DERIVATIVE = re.compile(rf"(?<![\w/])(?:∂\s*({_ENTRY})\s*/\s*∂|d({_ENTRY})\s*/\s*d)\s*({_ENTRY})")
_BETWEEN_LINES = re.compile(r"[%#].*|[&$]|\\\\")
_NOTATION_ONLY = re.compile(r"[\\{}ᵢ-ᵪ₀-ₜⱼ⁽]")
_NAMES = {letter: name for name, letter in LETTERS.items()}


@contextmanager
def placed(text: str) -> Iterator[None]:
    """Tell where in the text a misreading happened."""
    try:
        yield
    except Misread as error:
        raise error.within(text) from None


class Typed:
    """Use it within `placed(text)`. `own` has the number of subscripts of each quantity that the text brings in."""

    def __init__(self, network: Network, notation: Notation, text: str) -> None:
        self.network, self.notation, self.text = network, notation, text
        self.tokens = tokens_of(text, notation.macros)
        self.own: dict[str, int] = {}

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.network, self.notation, self.own)

    @cached_property
    def letters(self) -> Letters:
        return Letters(self.vocabulary.symbols, self.tokens)

    def line(self, side: Tokens) -> int:
        return self.text.count("\n", 0, side[0].start) + 1

    def slice(self, side: Tokens) -> str:
        return " ".join(_BETWEEN_LINES.sub(" ", self.text[side[0].start : side[-1].end]).split())

    def formula(self, side: Tokens, spans: Mapping[str, Span | None]) -> Expr:
        """As parsed, with an error signal that the text does not define written as the derivative that it is."""
        try:
            return self._in_equation_language(side, spans)
        except DeriveError as error:
            other = error
        try:
            formula = Reader(self.vocabulary, self.letters, spans).formula(side)
        except Misread:
            text = self.slice(side)
            if (
                _NOTATION_ONLY.search(text)
                or not re.search(r"\w\[|\*|sum\(|diff\(", text)
                or "_" in text.partition("[")[0]
            ):
                raise
            with located(line=self.line(side) if "\n" in self.text.strip() else None):
                raise other from None
        undefined = self.vocabulary.signals.keys() - self.own.keys()
        return rewrite(
            formula, lambda it: self.vocabulary.meaning(it) if isinstance(it, Ref) and it.name in undefined else it
        )

    def _parsed(self, side: Tokens) -> Expr:
        text = self.slice(side)
        if _NOTATION_ONLY.search(text):
            raise DeriveError("this is not in the equation language.")

        def as_call(found: re.Match[str]) -> str:
            is_name = found[2] and re.split(r"\W", found[0])[0] in (*self.network.names, *self.own)
            return found[0] if is_name else f"diff({found[1] or found[2]}, {found[3]})"

        return parse_expression(_DERIVATIVE.sub(as_call, text))

    def _in_equation_language(self, side: Tokens, spans: Mapping[str, Span | None]) -> Expr:
        formula = rewrite(self._parsed(side), self._with_lone_neurons)
        Functions(self.network.functions.values()).resolve(formula)
        indices = {name for node in nodes(formula) for it in own_subscripts(node) for name in it.names}
        indices.update(spans, bound_names(formula), self.network.size_names)
        ranks = {name: len(it.axes) for name, it in self.network.quantities.items()} | self.own
        for entry in references(formula):
            is_size = entry.name in self.network.size_names and entry.name not in ranks
            if is_size and "[" not in self.slice(side) and self._means_another(entry.name):
                raise DeriveError(f"{entry.name} means something else in this notation.")
            if entry.subscripts or entry.name not in indices:
                if entry.name not in ranks:
                    raise unknown("quantity", entry.name, ranks)
                check_rank(entry, ranks[entry.name])
        return formula

    def _means_another(self, size: str) -> bool:
        return size in self.vocabulary.forms or self.letters.whole((Token(size),)) != Index.of(size)

    def _with_lone_neurons(self, node: Expr) -> Expr:
        """t[n] for t[n,1], where there is one output."""
        if not (isinstance(node, Ref) and (quantity := self.network.quantities.get(node.name))):
            return node
        if len(node.subscripts) != sum(axis.low != axis.high for axis in quantity.axes):
            return node
        given = iter(node.subscripts)
        return Ref(node.name, tuple(axis.low if axis.low == axis.high else next(given) for axis in quantity.axes))

    def entry(self, side: Tokens) -> Ref | None:
        """The entry that the notation writes so, be it of an error signal."""
        with suppress(DeriveError):
            return Reader(self.vocabulary, self.letters, {}).entry(side)
        return None

    def bring_in(self, left: Tokens) -> Ref | None:
        """The left side of a definition. From now on its quantity can be read. None if it is no new name."""
        entry = self._new_name(left)
        if entry:
            self.own.setdefault(entry.name, len(entry.subscripts))
            self.vocabulary.add_name(entry.name, len(entry.subscripts))
            symbol = with_axes(
                symbol_for(entry.name, raised=bool(entry.subscripts)), len(entry.subscripts), given=False
            )
            self.vocabulary.add(Form(entry.name, symbol))
        elif entry := self.entry(left) or self._new_symbol(left):
            if entry.name in self.network.names:
                return None
            self.own.setdefault(entry.name, len(entry.subscripts))
        return entry

    def _new_name(self, left: Tokens) -> Ref | None:
        with suppress(DeriveError):
            if isinstance(entry := self._parsed(left), Ref) and entry.name not in self.network.names:
                last = entry.name.rpartition("_")[2]
                is_index = "_" in entry.name and last in self.network.indices and last not in self.network.quantities
                return None if is_index and not entry.subscripts else entry
        return None

    def _new_symbol(self, left: Tokens) -> Ref | None:
        word, found = next(words(left, 0))
        if not left[0].is_letter or found.end < len(left):
            return None
        parts = parted(found.lower, (",",))[0] if found.lower else []
        if len(parts) == 1 and self.letters.whole(found.lower) is None:
            parts = [(token,) for token in found.lower]
        subscripts = [index for index in map(self.letters.whole, parts) if index]
        if len(subscripts) < len(parts):
            return None
        label = re.sub(r"[\W_]", "", spelling(found.upper))
        name = (
            _NAMES.get(word, re.sub(r"\W+", "_", word).strip("_")) + f"_{label}" * bool(label) + "_prime" * found.primes
        )
        while name in (*self.network.names, *self.own, *self.vocabulary.signals):
            name += "_prime"
        base = tuple(Glyph(it.text, it.font, accents=it.accents) for it in found.base)
        upper = (Mark((Glyph(spelling(found.upper)),)),) if found.upper else ()
        lower = tuple(Mark(Axis(position)) for position in range(len(subscripts)))
        self.vocabulary.add(Form(name, Symbol(base, lower, upper, primes=found.primes), -MISFIT))
        return Ref(name, tuple(subscripts))
