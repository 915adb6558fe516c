"""Random points at which a network is defined and its assumptions hold."""

from collections.abc import Callable
from random import Random
from typing import Any

from mpmath import mp

from derive.expr.tree import Num, When, subtract
from derive.model.network import Network
from derive.numeric.formula import At, Compiler, Key, Undefined
from derive.numeric.precise import Precise
from derive.numeric.run import Program, Run
from derive.numeric.sizes import Sizes

DIGITS = 50

Spread = tuple[float, float, float]  # the least and greatest size of a value, and how often it is negative
# Later ones are for a log or a root, for ReLUs that have all died, and for values that overflow.
SPREADS: tuple[Spread, ...] = (
    (0.2, 1.2, 0.5),
    (0.2, 1.0, 0.2),
    (0.1, 0.9, 0.0),
    (0.02, 0.2, 0.5),
    (0.02, 0.2, 0.0),
    (1.0, 3.0, 0.0),
)
# The order in which to try them. For None, each quantity gets one of its own at random.
ATTEMPTS = (*SPREADS, *[None] * 40)
# For reaching the far side of a kink, such as a ReLU that is capped at 6.
FURTHER = tuple((0.1 * top, top, negative) for top in (1.5, 4.0, 0.3, 12.0, 60.0) for negative in (0.5, 0.1, 0.5) * 2)


class Point:
    """A value for every given entry, drawn when it is first read; the same at every precision."""

    def __init__(self, programs: "Programs", sizes: Sizes, seed: int, spread: Spread | None) -> None:
        self.programs, self.sizes, self._spread = programs, sizes, spread
        self._random = Random(seed)
        self._spreads: dict[str, Spread] = {}
        self._drawn: dict[tuple[str, Key], float] = {}
        self._runs: dict[int, Run] = {}

    def drawn(self, name: str, key: Key) -> float:
        if (name, key) not in self._drawn:
            if name not in self._spreads:
                self._spreads[name] = self._spread or self._random.choice(SPREADS)
            self._drawn[name, key] = self._draw(self._spreads[name])
        return self._drawn[name, key]

    def _draw(self, spread: Spread) -> float:
        least, greatest, negative = spread
        return self._random.uniform(least, greatest) * (-1 if self._random.random() < negative else 1)

    def run(self) -> Run:
        """The run at mpmath's working precision. Raises Undefined if the assumptions cannot be met."""
        if mp.dps not in self._runs:
            moved: dict[tuple[str, Key], Any] = {}
            instances = [
                (it, at) for it, ranges in self.programs.network.assumptions for at in self.sizes.assignments(ranges)
            ]
            for condition, at in sorted(instances, key=lambda instance: _is_equation(instance[0])):
                (self._solve if _is_equation(condition) else self._redraw)(condition, at, moved)
            if not all(_is_equation(it) or self._holds(it, at, self._new_run(moved)) for it, at in instances):
                raise Undefined("the assumptions contradict each other")
            self._runs[mp.dps] = self._new_run(moved)
        return self._runs[mp.dps]

    def _new_run(self, moved: dict[tuple[str, Key], Any]) -> Run:
        def given(name: str, key: Key) -> Any:
            return moved[name, key] if (name, key) in moved else mp.mpf(self.drawn(name, key))

        step, noise = mp.mpf(10) ** -(mp.dps * 3 // 10), mp.mpf(10) ** (8 - mp.dps)
        return Run(self.programs.current(), self.sizes, given, step, noise)

    def _holds(self, condition: When, at: At, run: Run) -> bool:
        return bool(run.program.compiler.condition(condition)(at, run))

    def _redraw(self, condition: When, at: At, moved: dict[tuple[str, Key], Any]) -> None:
        for attempt in range(200):
            if self._holds(condition, at, run := self._new_run(moved)):
                return
            scale = 10 ** self._random.uniform(-attempt / 30, attempt / 30)
            self._drawn.update({entry: scale * self._draw(SPREADS[1]) for entry in run.entries})

    def _solve(self, condition: When, at: At, moved: dict[tuple[str, Key], Any]) -> None:
        """Scale what an equation reads until it holds, as probabilities are normalised; else move one entry."""
        run = self._new_run(moved)
        gap = run.program.compiler.formula(subtract(*condition.operands))
        if abs(gap(at, run)) < run.noise:
            return
        start = dict(run.entries)
        ways: list[Callable[[Any], dict[tuple[str, Key], Any]]] = [lambda value: {next(iter(start)): value}]
        if any(isinstance(side, Num) and side.value for side in condition.operands):
            ways.insert(0, lambda scale: {entry: abs(value) * scale for entry, value in start.items()})
        for way in ways if start else ():
            try:
                root = mp.findroot(lambda value: gap(at, self._new_run(moved | way(value))), 0.5)  # noqa: B023
            except (ValueError, ZeroDivisionError):
                continue
            moved.update(way(root))
            return
        raise Undefined("an assumption cannot be met")


def _is_equation(condition: When) -> bool:
    return condition.relations == ("==",)


class Programs:
    """A network compiled for each precision that is asked for."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._programs: dict[int, Program] = {}

    def current(self) -> Program:
        if mp.dps not in self._programs:
            self._programs[mp.dps] = Program(self.network, Compiler(Precise(), self.network.functions))
        return self._programs[mp.dps]
