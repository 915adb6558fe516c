"""Every gradient of a network as a formula, derived once, whatever values it is then given."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from derive.calculus.chain import Chain
from derive.calculus.letters import lettered
from derive.calculus.terms import total
from derive.calculus.uses import function_slope
from derive.compose.subject import Subject
from derive.document.claims import Claim
from derive.errors import DeriveError
from derive.expr.index import Range
from derive.expr.tree import Call, Expr, Ref, Total
from derive.expr.walk import nodes, references
from derive.model.network import Definition, Function, Network, Role
from derive.model.order import graph
from derive.numeric.entries import GRADIENT, gradient_of


class Formulas:
    """`network` has the error signals, a quantity ∂w beside each w, and each derivative f′ as a function."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        base, written = subject.network, subject.written
        self.signals = subject.signals(varying(base))
        inlined = [piece for name in written.quantities.keys() - base.quantities for piece in written.pieces[name]]
        gradients = [
            Definition(gradient_of(entry), ranges, self._gradient(entry, ranges, piece))
            for name in written.quantities
            for entry, ranges, piece in _stretches(base if name in base.quantities else written, name)
        ]
        *signalled, objective = self.signals.network.definitions
        quantities = {
            GRADIENT + name: replace(it, name=GRADIENT + name, given=False, role=Role("signal", of=name))
            for name, it in written.quantities.items()
        }
        self.network = _with_slopes(
            replace(
                base,
                definitions=(*signalled, *inlined, *gradients, objective),
                quantities={**written.quantities, **self.signals.network.quantities, **quantities},
            )
        )

    def _gradient(self, entry: Ref, ranges: tuple[Range, ...], piece: Definition | None) -> Expr:
        base = self.subject.network
        if piece in self.signals.named:
            return self.signals.gradient_by_name(entry).expr()
        chain = self.signals.chain if entry.name in base.quantities else Chain(self.subject.written)
        scope = base.scope.within(ranges)
        return lettered(base, total(chain.gradient(entry, scope).terms), scope.indices)

    @cached_property
    def as_printed(self) -> Network:
        """With the bias units of the notation."""
        return self.subject.part((), network=self.network).network

    @cached_property
    def wanted(self) -> tuple[str, ...]:
        """The quantities whose gradients a table shows."""
        base = self.subject.network
        return base.parameters or tuple(name for name, it in base.quantities.items() if it.given)

    def derivative(self, entry: Ref) -> Total:
        return Total(self.network.objective, entry)

    def meaning(self, entry: Ref) -> Expr:
        """The derivative that an error signal or a gradient stands for."""
        role = self.network.quantities[entry.name].role
        assert role and role.of
        of = Ref(role.of, entry.subscripts)
        return self.derivative(of) if entry.name.startswith(GRADIENT) else self.signals.meaning(of)

    def claim(self, definition: Definition) -> Claim:
        """The general formula of an error signal or a gradient."""
        own = () if definition.name.startswith(GRADIENT) else (definition.left,)
        axes = self.network.quantities[definition.name].axes
        return self.subject.claim(
            *own,
            self.meaning(definition.left),
            definition.body,
            scope=self.network.scope.within(definition.ranges),
            stated=(over for over in definition.ranges if over.span not in axes),
        )


def varying(network: Network) -> list[Definition]:
    """The equations that the objective depends on, without constants."""
    connections = graph(network)
    return [it for it in connections.order if it in connections.live and any(references(it.body))]


def _stretches(network: Network, name: str) -> Iterator[tuple[Ref, tuple[Range, ...], Definition | None]]:
    if network.quantities[name].given:
        yield *network.general(name), None
    yield from ((piece.left, piece.ranges, piece) for piece in network.pieces[name])


def _with_slopes(network: Network) -> Network:
    functions = dict(network.functions)
    waiting = [it.body for it in network.definitions]
    seen: set[str] = set()
    while waiting:
        for call in (node for node in nodes(waiting.pop()) if isinstance(node, Call)):
            if call.function in functions and not functions[call.function].body:
                raise DeriveError(
                    f"the function {call.function} is unspecified, and numbers need a definition: write "
                    f'functions = ["{call.function}(u) = tanh(u)"], say, or use a built-in function.',
                    file=network.file,
                )
            if (name := call.function + "'" * call.primes) not in seen:
                seen.add(name)
                if call.primes:
                    functions[name] = Function(name, function_slope(network, call.function, call.primes))
                if name in functions and (body := functions[name].body):
                    waiting.append(body)
    return replace(network, functions=functions)
