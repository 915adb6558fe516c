"""How each quantity, function and index of one network is written in one notation."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, count

from derive.errors import DeriveError, located
from derive.expr.index import Index, Span
from derive.expr.tree import ARGUMENT, RATE, Call, Ref, Whole
from derive.expr.walk import nodes
from derive.model.network import BUILT_IN, Network, Quantity
from derive.notation.latex import read_symbol
from derive.notation.letters import renamed_letters
from derive.notation.load import load_notation
from derive.notation.names import spelt_out, symbol_for, with_axes
from derive.notation.notation import Notation
from derive.notation.roles import Roles
from derive.notation.symbol import Axis, Glyph, Mark, Symbol, plain
from derive.notation.taken import Taken

ACTIVATION = "@activation"  # of any layer, in a general recursion

_FUNCTION_NAMES = {"sigmoid": "σ", "linear": "id", "relu": "ReLU"}


class Symbols:
    """`quantities` and `functions` hold a symbol for each name; no two quantities can be taken for each other.

    Two things have a second spelling. A bias may be weight 0, and then overlaps its layer's weights. A signal in
    `as_derivative` is written as the derivative that it is, by the quantity named there.
    """

    def __init__(self, network: Network, notation: Notation) -> None:
        self.network = network
        self.notation = notation if notation.symbols else replace(notation, symbols=load_notation("default").symbols)
        self.quantities: dict[str, Symbol] = {}
        self.as_derivative: dict[str, str] = {}
        self._taken = Taken()
        with located(file=network.file):
            self._own = {name: read_symbol(latex, notation.macros) for name, latex in network.symbols.items()}
            self.roles = Roles(network, self.notation, self._own)
            self._name_quantities()
        losses = [name for name, part in self.roles.parts.items() if part in ("loss", "sample_loss")]
        self._sample_loss = next((name for name in losses if network.quantities[name].axes), "")
        bare = [*(Symbol(self.quantities[name].base) for name in losses), *self.quantities.values()]
        scalars = {it.letter for it in bare if it == plain(it.letter)}
        self._renamed = renamed_letters(network, notation, scalars)
        self._letters = {symbol.letter for symbol in self.quantities.values()}
        self._letters |= {self.letter(name).letter for name in (*network.size_names, *network.indices)}
        self._letters |= {self.letter(name).letter for it in network.quantities.values() for name in it.letters}
        self.functions = self._name_functions()
        self._name_signals()
        self.quantities[RATE.name] = self._free(self.roles.letters["rate"], "ηαγρκ")
        self.quantities[ARGUMENT.name] = self._free(plain("u"), "vszξ")
        self.has_euler = "e" not in self._letters  # so that exp(x) may be e^x
        layers = (it.role.layer for it in network.quantities.values() if it.role and it.role.layer)
        self.layer_letters = {name for layer in layers for name in layer.names}

    def letter(self, name: str) -> Symbol:
        """An index or a size."""
        if name in self._own and name not in self.network.quantities:
            return self._own[name]
        return symbol_for(self._renamed.get(name, name))

    def loss_of(self, entry: Ref | Whole) -> Ref:
        """What the error signal of this entry differentiates. A sample's loss has no subscript where all are meant."""
        if self.notation.per_sample and self.roles.sampled(self.network.quantities[entry.name]):
            sample = entry.subscripts[0] if isinstance(entry, Ref) else entry.axes[0]
            return Ref(self._sample_loss, (sample,) if isinstance(sample, Index) else ())
        return self.network.objective

    def whole(self, whole: Whole) -> tuple[Symbol, bool]:
        """The bold symbol of a vector or matrix, and whether it needs a transpose mark to mean the array as stored."""
        quantity = self.network.quantities[whole.name]
        symbol = self.quantities[whole.name]
        spans = [(axis, own) for axis, own in zip(whole.axes, quantity.axes, strict=True) if isinstance(axis, Span)]
        if not spans:
            return symbol, False
        part = self.roles.parts.get(whole.name)
        if part == "bias" and whole.name not in self._own:
            symbol = self.roles.symbol(quantity, as_weight=False)
        *first, last = symbol.base
        if len(spans) > 1 and len(last.text) == 1 and (capital := _capital(last)):
            upper = replace(symbol, base=(*first, capital))
            last = last if self._taken.owner(upper) else capital
        symbol = replace(symbol, base=(*first, replace(last, bold=True)))
        if any(axis == Span(own.low - 1, own.high) for axis, own in spans) and self.network.stack:
            symbol = symbol.accented("tilde")  # with the bias unit, or the biases
        return symbol, part == "weight" and len(
            spans
        ) == 2 and self.notation.index_order == "from-to" and not whole.flipped

    def _name_quantities(self) -> None:
        quantities = [it for it in self.network.quantities.values() if not _signal_of(it)]
        for quantity in quantities:
            if quantity.name in self._own:
                symbol = self._indexed(self._own[quantity.name], quantity)
                if other := self._taken.owner(symbol):
                    raise DeriveError(f"{other} and {quantity.name} would print alike; change one in [symbols].")
                self._keep(quantity.name, [symbol])
        # A plain name has the first claim to its letter: x[1] keeps x_1, and x1 gives way.
        for quantity in sorted(quantities, key=lambda it: (it.name not in self.roles.parts, len(it.name))):
            if quantity.name in self.quantities:
                continue
            if quantity.name in self.roles.parts:
                self._keep(quantity.name, [self.roles.symbol(quantity, as_weight=self._as_weight(quantity))])
                continue
            usual = symbol_for(quantity.name, raised=bool(quantity.axes))
            choices = (usual, symbol_for(quantity.name, raised=True), spelt_out(quantity.name))
            self._keep(quantity.name, [self._indexed(symbol, quantity) for symbol in choices])

    def _as_weight(self, quantity: Quantity) -> bool:
        """A bias is not weight 0 of weights that the user has renamed."""
        layer = quantity.role.layer if quantity.role else None
        renamed = (self.network.quantities[name].role for name in self._own if self.roles.parts.get(name) == "weight")
        return self.notation.bias_as_weight and not any(role and role.layer == layer for role in renamed)

    def _indexed(self, symbol: Symbol, quantity: Quantity) -> Symbol:
        if quantity.name in self.roles.parts:
            return self.roles.indexed(symbol, quantity)
        return with_axes(symbol, len(quantity.axes), given=quantity.given)

    def _keep(self, name: str, choices: list[Symbol]) -> None:
        """The first choice that is free, else the first with primes."""
        primed = (replace(choices[0], primes=choices[0].primes + primes) for primes in count(1))
        self.quantities[name] = next(it for it in chain(choices, primed) if not self._taken.owner(it))
        self._taken.add(self.quantities[name], name)

    def _free(self, wanted: Symbol, spare: str, taken: set[str] | None = None) -> Symbol:
        """`wanted`, or a spare letter if something in the network has that one."""
        taken = self._letters if taken is None else taken
        choices: Iterator[Symbol] = chain([wanted], map(plain, spare))
        symbol = next((it for it in choices if it.letter not in taken), wanted.accented("check"))
        self._letters.add(symbol.letter)
        return symbol

    def _name_functions(self) -> dict[str, Symbol]:
        network = self.network
        symbols = {name: symbol_for(name) for name in network.functions}
        taken = self._letters | {symbol.letter for symbol in symbols.values()}
        for name in (*BUILT_IN, "max", "min", "softmax"):
            short = _FUNCTION_NAMES.get(name, name)
            symbols[name] = plain(name if short in taken else short)
        symbols |= {name: self._own[name] for name in symbols if name in self._own}
        symbols["column_softmax"] = symbols["softmax"]
        bodies = [it.body for it in network.definitions] + [it.body for it in network.functions.values() if it.body]
        called = {node.function for body in bodies for node in nodes(body) if isinstance(node, Call)} - {ACTIVATION}
        letters = {symbols[name].letter for name in called}
        wanted = self.roles.letters["activation"]
        everywhere = network.stack and {symbols[name] for name in network.stack.activations} == {wanted}
        symbols[ACTIVATION] = wanted if everywhere else self._free(wanted, "fφψ", letters)
        self._letters |= letters
        return symbols

    def _name_signals(self) -> None:
        form = self.notation.signal_form
        delta = self._free(self.roles.letters["signal"], "εζξψ")
        for signal in self.network.quantities.values():
            if not (name := _signal_of(signal)):
                continue
            quantity, symbol = self.network.quantities[name], self.quantities[name]
            part = self.roles.parts.get(name)
            # The signal of an unnamed net input is marked with its activation: δ^f, not δ^{a^f}.
            mark = Mark(
                self.quantities[quantity.role.of if quantity.role and quantity.role.of else name].without_axes()
            )
            marked = self._indexed(delta.above(mark), quantity) if quantity.axes else delta.below(mark)
            if quantity.axes and name not in self.roles.parts:  # with its subscripts set as the quantity's are
                marked = delta.above(mark).below(*(it for it in symbol.lower if isinstance(it.content, Axis)))
            if form == "bar":
                choice = symbol.accented("bar")
            elif part and form == "d":
                choice = replace(symbol, base=(Glyph("d"), *symbol.base))
            else:
                choice = self.roles.indexed(self.roles.layered(delta, quantity), quantity) if part == "net" else marked
            if part and form in ("partial", "nabla"):
                self.as_derivative[signal.name] = name
            self._keep(signal.name, [choice, marked])

    def barred(self, symbol: Symbol, name: str) -> Symbol | None:
        """The bar form of a gradient, unless the notation has none or the user has a quantity written so."""
        owner = self._taken.owner(self.quantities[name].accented("bar"))
        free = owner is None or _signal_of(self.network.quantities[owner]) == name
        return symbol.accented("bar") if free and self.notation.signal_form == "bar" else None


def _signal_of(quantity: Quantity) -> str | None:
    return quantity.role.of if quantity.role and quantity.role.kind == "signal" else None


def _capital(glyph: Glyph) -> Glyph | None:
    """Greek capitals that look like Latin ones are left alone."""
    capital = glyph.text.upper()
    return (
        replace(glyph, text=capital) if glyph.text.islower() and (capital.isascii() or capital in "ΓΔΘΛΦΨΩ") else None
    )
