"""Error signals: gradients that get a name, so that each is derived once and depth costs linear time."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from derive.calculus.chain import Chain, Gradient
from derive.calculus.gather import hoisted, merged
from derive.calculus.letters import letter_for, lettered
from derive.calculus.links import Link
from derive.calculus.terms import Term, as_term, as_terms, bracketed, total
from derive.errors import DeriveError
from derive.expr.guards import inequalities
from derive.expr.index import Index, Range, Scope, Span
from derive.expr.tree import Add, Div, Expr, Reduce, Ref, Total
from derive.expr.walk import nodes, references, substitute, substitute_ref
from derive.model.network import Definition, Network, Role
from derive.model.order import graph

NEAR = 6  # equations
SPELT_OUT = 5  # entries


@dataclass(frozen=True)
class Signal:
    """δ for some entries of a quantity: `definition` computes it, and it equals `meaning`."""

    of: Definition
    gradient: Gradient
    definition: Definition
    meaning: Expr
    end: bool = False  # the first or last step of a recurrence, which has a formula of its own


class Signals:
    """The error signals of the quantities that `definitions` define, from the objective backwards.

    δ is `sign` times the gradient; where `per_sample` names each sample's loss, it is the gradient of that.
    """

    def __init__(
        self,
        network: Network,
        definitions: Sequence[Definition],
        primed: Collection[Definition] = (),
        sign: int = 1,
        per_sample: str | None = None,
    ) -> None:
        self._base = network
        self._sign = sign
        self._per_sample = per_sample
        self.covered = set(definitions)
        self.named = _worth_a_name(network, definitions)
        stems = ("d_" * length for length in range(1, len(network.names) + 2))
        stem = next(it for it in stems if network.names.isdisjoint(it + piece.name for piece in self.named))
        self.names = {piece.name: stem + piece.name for piece in self.named}
        self._own = set(self.names.values())
        self.chain = Chain(network, primed, self._upstream)
        self._scale = Term(Fraction(sign))
        if per_sample:
            entry, ranges = network.general(per_sample)
            self._scale *= bracketed(self.chain.gradient(entry, network.scope.within(ranges)).terms) ** -1
        self._shared_margins: set[Index] = set()
        self._derive_all()
        try:
            if graph(network).recurrent:
                graph(self.network)
        except DeriveError:
            # One signal's last step reads another's, as in a peephole LSTM, so all of them need theirs apart.
            self._shared_margins = set().union(
                *(self._margins(it) for it in self.named if it in graph(network).recurrent)
            )
            self._derive_all()

    def _derive_all(self) -> None:
        network = self._base
        self.signals = tuple(signal for piece in reversed(self.named) for signal in self._derive(piece))
        quantities = {
            own: replace(network.quantities[name], name=own, given=False, role=Role("signal", of=name))
            for name, own in self.names.items()
        }
        self.network = replace(
            network,
            definitions=(*network.definitions[:-1], *(it.definition for it in self.signals), network.definitions[-1]),
            quantities={**network.quantities, **quantities},
        )

    def signal(self, entry: Ref) -> Ref:
        return Ref(self.names[entry.name], entry.subscripts)

    def _upstream(self, link: Link) -> Term | None:
        return self.gradient_by_name(link.user) if link.definition in self.named else None

    def gradient_by_name(self, entry: Ref) -> Term:
        """∂E/∂entry, written with its δ."""
        return self._scale**-1 * as_term(self.signal(entry))

    def gradient_by_meaning(self, entry: Ref) -> Term:
        """∂E/∂entry, written with the derivative that its δ stands for."""
        return self._scale**-1 * as_term(self.meaning(entry))

    def meaning(self, entry: Ref) -> Expr:
        loss = Ref(self._per_sample, entry.subscripts[:1]) if self._per_sample else self._base.objective
        return (Term(Fraction(self._sign)) * as_term(Total(loss, entry))).expr()

    def scaled(self, terms: Sequence[Term]) -> list[Term]:
        """A gradient as the error signal that it gives."""
        return [merged(self._scale * term) if self._scale.factors else self._scale * term for term in terms]

    def _derive(self, piece: Definition) -> Iterator[Signal]:
        for entry, ranges, end in self._stretches(piece):
            scope = self._base.scope.within(ranges)
            gradient = self.chain.gradient(entry, scope)
            body = total(map(self._as_lecturers_write, self.scaled(gradient.terms)))
            definition = Definition(self.signal(entry), ranges, lettered(self._base, body, scope.indices))
            yield Signal(piece, gradient, definition, self.meaning(entry), end)

    def _as_lecturers_write(self, term: Term) -> Term:
        """h′(a) Σ w δ: what the sum does not need stands before it, and the signal last."""
        carrying = [it for it in term.factors if any(entry.name in self._own for entry in references(it[0]))]
        if not term.sums and not any(isinstance(node, Reduce) for base, _ in carrying for node in nodes(base)):
            return term
        last = [
            (total(map(self._as_lecturers_write, as_terms(base))) if isinstance(base, Add) else base, power)
            for base, power in carrying
        ]
        return hoisted(replace(term, factors=(*(it for it in term.factors if it not in carrying), *last)))

    def _margins(self, piece: Definition) -> set[Index]:
        formula = total(self.chain.gradient(piece.left, self._base.scope.within(piece.ranges)).terms)
        return {margin for node in nodes(formula) for margin in inequalities(node) or ()}

    def _stretches(self, piece: Definition) -> Iterator[tuple[Ref, tuple[Range, ...], bool]]:
        """The entries of a piece; an end of a range apart, where a guard sets it apart."""
        if piece in graph(self._base).recurrent:
            margins = self._margins(piece) | self._shared_margins
            for over in piece.ranges:
                index, (low, high) = Index.of(over.index), (over.span.low, over.span.high)
                for end, rest, margin in (
                    (high, Span(low, high - 1), high - 1 - index),
                    (low, Span(low + 1, high), index - low - 1),
                ):
                    if margin in margins:
                        others = tuple(other for other in piece.ranges if other != over)
                        yield substitute_ref(piece.left, {over.index: end}), others, True
                        yield (
                            piece.left,
                            tuple(Range(it.index, rest) if it == over else it for it in piece.ranges),
                            False,
                        )
                        return
        for entry, ranges in self.entries_apart(piece.left, piece.ranges):
            yield entry, ranges, False

    def entries_apart(self, entry: Ref, ranges: tuple[Range, ...]) -> list[tuple[Ref, tuple[Range, ...]]]:
        """The entries one by one along each short axis that the equations spell out, as in w[1] x[1] + w[2] x[2]."""
        reads = [it for own in graph(self._base).readers[entry.name].values() for it, _ in own]
        found = [(entry, ranges)]
        for over in ranges:
            axis = entry.subscripts.index(Index.of(over.index))
            if reads and not any(it.subscripts[axis].terms for it in reads):
                places = sorted({it.subscripts[axis].constant for it in reads})
                if len(places) <= SPELT_OUT and self._base.scope.proves(Index.of(len(places)) - over.span.length):
                    found = [
                        (substitute_ref(own, {over.index: Index.of(place)}), tuple(it for it in rest if it != over))
                        for own, rest in found
                        for place in places
                    ]
        return found

    def from_the_meeting_point(self, gradient: Gradient, definitions: Sequence[Definition]) -> Gradient | None:
        """The gradient with no error signal but that of the nearest quantity through which all its paths run.

        None if that is far off. `definitions` are those on its paths, in order.
        """
        connections = graph(self._base)
        furthest = max(connections.place[link.definition] for link in gradient.links)
        for definition in definitions[:NEAR]:
            if definition in connections.recurrent:
                return None
            if connections.place[definition] >= furthest and (
                definition in self.named or definition is definitions[-1]
            ):
                return self._with_only(definition).gradient(gradient.entry, gradient.scope)
            users = (connections.place[user] for user in connections.users[definition] if user in connections.live)
            furthest = max(furthest, *users)
        return None

    def _with_only(self, named: Definition) -> Chain:
        return replace(self.chain, signal=lambda link: self._upstream(link) if link.definition is named else None)

    def unrolled_gradient(self, gradient: Gradient) -> Expr | None:
        """The gradient with its one error signal written as a product, if that signal can be."""
        if len(gradient.links) != 1 or gradient.links[0].definition not in self.named:
            return None
        (link,) = gradient.links
        product = self._unrolled(self.signal(link.user), link.scope)
        return None if product is None else link.carry(self._scale**-1 * as_term(product)).expr()

    def _unrolled(self, entry: Ref, scope: Scope) -> Expr | None:
        """δ[l] = δ[l+1] f(l) as δ[D] times a product over the steps between, where the recursion is that simple."""
        own = [signal for signal in self.signals if signal.definition.name == entry.name and signal.of.ranges]
        if len(own) != 2 or not own[0].end:
            return None
        last, step = own[0].definition, own[1].definition
        over = next(it for it in step.ranges if it not in last.ranges)
        following = substitute_ref(step.left, {over.index: Index.of(over.index) + 1})
        term = as_term(step.body)
        rest = replace(term, factors=tuple(factor for factor in term.factors if factor != (following, 1))).expr()
        if (following, 1) not in term.factors or any(it.name in self._own for it in references(rest)):
            return None
        binding = step.binding(entry)
        letter = letter_for(self._base, over, scope.indices | {over.index})
        steps = Range(letter, Span(binding[over.index] + 1, over.span.high + 1))
        product = Reduce("prod", steps, substitute(rest, {**binding, over.index: Index.of(letter) - 1}))
        return (as_term(last.at(entry)) * as_term(product)).expr()


def _worth_a_name(network: Network, definitions: Sequence[Definition]) -> dict[Definition, None]:
    """All but an activation, whose gradient serves one net input, and a term of the objective with a plain slope."""
    connections = graph(network)
    objective = network.definitions[-1]
    plain = Chain(network)
    passed_over: set[Definition] = set()
    wanted = set(definitions)
    for piece in definitions:
        reads = {
            entry.name
            for entry in references(piece.body)
            if entry.subscripts or not network.quantities[entry.name].given
        }
        if len(reads) == 1 and piece.name not in reads:
            (source,) = reads
            sources = [it for it in network.pieces[source] if it in wanted]
            alike = network.quantities[source].axes == network.quantities[piece.name].axes
            if (
                alike
                and sources
                and passed_over.isdisjoint(sources)
                and connections.place[sources[-1]] < connections.place[piece]
            ):
                passed_over.add(piece)
        if list(connections.users[piece]) == [objective]:
            slope = total(plain.gradient(piece.left, network.scope.within(piece.ranges)).terms)
            # Under a logarithm a sigmoid's slope cancels, but only if no name stands between them.
            cancels = getattr(piece.body, "function", "") == "sigmoid" and any(
                isinstance(it, Div) for it in nodes(slope)
            )
            if cancels or all(network.quantities[entry.name].given for entry in references(slope)):
                passed_over.add(piece)
    return dict.fromkeys(it for it in definitions if it not in passed_over and it is not objective)
