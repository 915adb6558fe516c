"""Which side of each kink a point lies on. A formula can be right on one side and wrong on the other."""

from collections import Counter
from typing import Any

from derive.expr.tree import Call, Count, Expr, When
from derive.expr.walk import nodes
from derive.model.network import Network
from derive.numeric.formula import At, Compiler, Formula
from derive.numeric.precise import Precise
from derive.numeric.run import Program, Run

KINKED = ("relu", "abs", "step", "max", "min")
ENOUGH = 2  # points on each side, since at one of them the side may not reach the gradient in question


def _switches(expr: Expr) -> bool:
    if isinstance(expr, When):
        return not all(isinstance(operand, Count) for operand in expr.operands)
    return isinstance(expr, Call) and expr.function in KINKED


def has_kinks(network: Network) -> bool:
    bodies = [it.body for it in network.definitions] + [it.body for it in network.functions.values() if it.body]
    return any(_switches(node) for body in bodies for node in nodes(body))


class Branches(Compiler):
    """Runs the forward pass at a point, and notes the sides that it takes."""

    def __init__(self, network: Network) -> None:
        super().__init__(Precise(), network.functions)
        self._program = Program(network, self)
        self._sites: set[int] = set()
        self._taken: set[tuple[int, bool]] = set()
        self._times: Counter[tuple[int, bool]] = Counter()

    @property
    def covered(self) -> bool:
        return all(self._times[site, side] >= ENOUGH for site in self._sites for side in (False, True))

    def is_news(self, run: Run) -> bool:
        """Whether this point takes a side that too few have taken. It is then counted."""
        self._taken.clear()
        Run(self._program, run.sizes, run.given, run.step, run.noise).read(self._program.network.objective.name, ())
        if news := any(self._times[side] < ENOUGH for side in self._taken):
            self._times.update(self._taken)
        return news

    def formula(self, expr: Expr) -> Formula:
        if not (isinstance(expr, Call) and _switches(expr)):
            return super().formula(expr)
        function, arguments = self.function(expr.function, expr.primes), list(map(self.formula, expr.arguments))
        self._sites.add(id(expr))

        def noted(at: At, values: Any) -> Any:
            first, *second = [argument(at, values) for argument in arguments]
            self._taken.add((id(expr), bool(first > (second[0] if second else 0))))
            return function(first, *second)

        return noted

    def condition(self, when: When) -> Formula:
        holds = super().condition(when)
        if not _switches(when):
            return holds
        self._sites.add(id(when))

        def noted(at: At, values: Any) -> bool:
            self._taken.add((id(when), side := bool(holds(at, values))))
            return side

        return noted
