"""The values of many mistaken formulas at a few shared points, to tell them apart cheaply."""

from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import Any, TypeAlias

from derive.expr.index import Range
from derive.expr.tree import Expr
from derive.model.network import Definition, Network
from derive.numeric.entries import is_forward
from derive.numeric.formula import At, Formula, Key, Undefined
from derive.numeric.points import ATTEMPTS, Point, Programs
from derive.numeric.run import Kink, OutOfRange, Run
from derive.numeric.sizes import thinned

PLACES = 4  # entries of the gradient that are compared at each point
CLOSE = 1e-14

Value: TypeAlias = Any  # a number, or None where a formula has no value
Spot: TypeAlias = tuple[Run, At]


class _Mistaken(Run):
    """A run's forward pass, with other formulas for some error signals."""

    def __init__(self, base: Run, signals: Mapping[Definition, Definition]) -> None:
        super().__init__(base.program, base.sizes, base.given, base.step, base.noise)
        self._base, self._signals = base, signals
        self._under_way: set[tuple[Definition, Key]] = set()

    def compute(self, name: str, key: Key) -> Any:
        quantity = self.program.network.quantities.get(name)
        return (
            super().compute(name, key)
            if quantity and not is_forward(self.program.network, name)
            else self._base.read(name, key)
        )

    def evaluate(self, definition: Definition, at: At, key: Key, values: Run) -> Any:
        if (definition, key) in self._under_way:
            raise Undefined("a mistaken index makes an error signal read itself")
        self._under_way.add((definition, key))
        return super().evaluate(self._signals.get(definition, definition), at, key, values)

    def total(self, of: Expr, formula: Formula, at: At, name: str, key: Key) -> Any:
        return self._base.total(of, formula, at, name, key)


def values(
    formula: Expr, spots: Iterable[Spot], signals: Mapping[Definition, Definition] | None = None
) -> Iterable[Value]:
    """One by one, so that a comparison can stop at the first difference."""
    compiled: dict[int, Formula] = {}
    for run, at in spots:
        if id(run.program) not in compiled:
            compiled[id(run.program)] = run.program.compiler.formula(formula)
        try:
            yield compiled[id(run.program)](at, _Mistaken(run, signals) if signals else run)
        except (OutOfRange, Kink, Undefined, ZeroDivisionError):
            yield None


def alike(first: Value, second: Value) -> bool:
    if first is None or second is None:
        return first is second
    return bool(abs(first - second) <= CLOSE * abs(first) + CLOSE**2)


def drawn_spots(
    network: Network, shapes: Iterable[Mapping[str, int]], ranges: Sequence[Range], named: Sequence[Expr]
) -> list[Spot]:
    """For each set of sizes, a random point and a few values of the indices. Call it at the working precision."""
    programs = Programs(network)
    spots: list[Spot] = []
    for seed, sizes in enumerate(shapes):
        for attempt, spread in enumerate(ATTEMPTS):
            try:
                run = Point(programs, thinned(network, sizes, named), 100 * seed + attempt, spread).run()
                run.read(network.objective.name, ())
            except (Undefined, OutOfRange):
                continue
            places = run.sizes.assignments(ranges)
            chosen = [*Random(seed).sample(places[1:], min(PLACES - 1, len(places[1:]))), *places[:1]]
            spots += [(run, at) for at in chosen]
            break
    return spots
