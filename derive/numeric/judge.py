"""Whether two formulas agree. Derivatives in them are taken by nudging; the calculus has no say."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from random import Random
from typing import Any

from mpmath import mp

from derive.errors import DeriveError
from derive.expr.index import Index, Range
from derive.expr.tree import Expr, When
from derive.model.network import Network
from derive.numeric.branches import Branches, has_kinks
from derive.numeric.formula import At, Formula, Undefined
from derive.numeric.points import ATTEMPTS, DIGITS, FURTHER, Point, Programs
from derive.numeric.run import Kink, OutOfRange
from derive.numeric.sizes import Sizes, small_sizes, thinned

TOLERANCE = 1e-18  # relative only: an absolute one would let a small gradient pass with the wrong sign
PRECISIONS = (DIGITS, 2 * DIGITS, 4 * DIGITS, 8 * DIGITS)
ENTRIES = 24  # of a formula with more entries than this at one point: the corners, and others at random
VARIANTS = (0, 1, None)  # of the sizes: two small and unequal, and the least
EXTRA_VARIANTS = (0, 1, 2, 3)  # for a formula that was 0 or undefined at all of those
MOST_POINTS = 10  # with those for the sides of kinks


@dataclass(frozen=True)
class Counterexample:
    """Where two sides differ. A side is None where it has no value, for the reason in `fault`."""

    indices: Mapping[str, int]
    sizes: Mapping[str, int]
    left: float | None
    right: float | None
    point: Point
    fault: str = ""


class _Outcome(Enum):
    AGREE = auto()
    BOTH_ZERO = auto()
    NO_VERDICT = auto()  # a kink, or outside a domain


class Judge:
    """Compares formulas about one network at points that all of them share.

    `needs` are least sizes, `sizes` those to hold fixed, and `formulas` any that name entries of long axes.
    """

    def __init__(
        self,
        network: Network,
        needs: Sequence[Index] = (),
        formulas: Iterable[Expr] = (),
        sizes: Mapping[str, int] | None = None,
    ) -> None:
        self._programs = Programs(network)
        self._needs = (*network.needs, *needs)
        self._named = tuple(formulas)
        self._fixed = sizes or {}
        self._points: list[Point] = []
        self._compiled: dict[tuple[int, int], tuple[Expr, Formula]] = {}

    def _point(self, number: int) -> Point:
        while len(self._points) <= number:
            place = len(self._points)
            extra = place >= len(VARIANTS)
            shape = self._sizes((*VARIANTS, *EXTRA_VARIANTS)[place])
            self._points.append(self._defined_point(shape, place, 1 + place % 2 if extra else 0))
        return self._points[number]

    def _sizes(self, variant: int | None) -> Sizes:
        network = self._programs.network
        return thinned(network, small_sizes(network, self._needs, variant) | dict(self._fixed), self._named)

    @cached_property
    def _usual_points(self) -> list[Point]:
        """One for each variant of the sizes, and as many more as it takes to reach both sides of each kink."""
        points = [self._point(number) for number in range(len(VARIANTS))]
        if not has_kinks(self._programs.network):
            return points
        branches = Branches(self._programs.network)
        for point in points:
            branches.is_news(point.run())
        for seed, spread in enumerate(FURTHER, 10**6):
            if branches.covered or len(points) >= MOST_POINTS:
                break
            with suppress(Undefined):
                point = Point(self._programs, points[seed % 2].sizes, seed, spread)
                points += [point] * branches.is_news(point.run())
        return points

    def _trials(self, seen: Collection[_Outcome]) -> Iterator[tuple[Point, Sequence[int]]]:
        """Each point with its precisions. `seen` fills up meanwhile."""
        yield from ((point, PRECISIONS) for point in self._usual_points)
        for extra in range(len(EXTRA_VARIANTS)):
            if _Outcome.AGREE in seen or (_Outcome.BOTH_ZERO in seen and extra >= 2):
                return
            yield self._point(len(VARIANTS) + extra), PRECISIONS[2:]  # a 0 may only be too small for the digits

    def _defined_point(self, sizes: Sizes, place: int, first: int) -> Point:
        network, fault = self._programs.network, ""
        for attempt, spread in enumerate(ATTEMPTS[first:]):
            point = Point(self._programs, sizes, 1000 * place + attempt, spread)
            try:
                point.run().read(network.objective.name, ())
            except Undefined as error:
                fault = f"{error} in the equation of {error.entry[0]}" if error.entry else str(error)
                continue
            except OutOfRange as error:
                cause = f"an assumption reaches past the end of {error.args[0]}; narrow its range."
                raise DeriveError(cause, file=network.file) from None
            return point
        raise DeriveError(
            f"at every point that was tried, {fault}, so nothing can be checked. "
            'State where the data lies, as in assume = ["x[i] > 5"].',
            file=network.file,
        )

    def _formula(self, expr: Expr) -> Formula:
        # By identity, since hashing a tree costs as much as compiling it.
        key = id(expr), mp.dps
        if key not in self._compiled:
            self._compiled[key] = expr, self._programs.current().compiler.formula(expr)
        return self._compiled[key][1]

    def _places(self, point: Point, ranges: Sequence[Range], provided: Sequence[When]) -> Iterator[At]:
        places = point.sizes.assignments(ranges)
        for condition in provided:
            holds = point.run().program.compiler.condition(condition)
            places = [at for at in places if holds(at, point.run())]
        if len(places) > ENTRIES:
            places = [places[0], places[-1], *Random(len(places)).sample(places[1:-1], ENTRIES - 2)]
        yield from places

    def differ(
        self, left: Expr, right: Expr, ranges: Sequence[Range] = (), provided: Sequence[When] = ()
    ) -> Counterexample | None:
        """None if the sides agree for every value of the indices that `provided` admits."""
        with mp.workdps(DIGITS):
            seen: set[_Outcome] = set()
            for point, precisions in self._trials(seen):
                for at in self._places(point, ranges, provided):
                    if isinstance(outcome := self._compare(left, right, point, at, precisions), Counterexample):
                        return outcome
                    seen.add(outcome)
            if seen <= {_Outcome.NO_VERDICT}:
                return self._counterexample(point, {}, None, None, "it has no value, or no slope, at any point tried")
        return None

    def holds(self, condition: When, ranges: Sequence[Range] = ()) -> bool:
        """Whether an inequality is true at every point."""
        with mp.workdps(DIGITS):
            points = self._usual_points
            test = self._programs.current().compiler.condition(condition)
            return all(test(at, point.run()) for point in points for at in self._places(point, ranges, ()))

    def _compare(
        self, left: Expr, right: Expr, point: Point, at: At, precisions: Sequence[int]
    ) -> Counterexample | _Outcome:
        """Before a difference counts, the precision is raised until both sides stand still."""
        earlier = None
        for digits in precisions:
            with mp.workdps(digits):
                try:
                    run = point.run()
                    now = self._formula(left)(at, run), self._formula(right)(at, run)
                except (Kink, Undefined, ZeroDivisionError):
                    return _Outcome.NO_VERDICT
                except OutOfRange as error:
                    name, key = error.args
                    return self._counterexample(
                        point, at, None, None, f"it reads {name}{list(key)}, which does not exist"
                    )
                if _close(*now, TOLERANCE):
                    return _Outcome.AGREE if now[0] else _Outcome.BOTH_ZERO
                if earlier:
                    # A true zero shows as a residual that shrinks as the precision rises.
                    if all(abs(new) * 10**10 <= abs(old) for new, old in zip(now, earlier, strict=True)):
                        return _Outcome.BOTH_ZERO
                    # And a jump, as of sign at 0, as a slope that grows.
                    if any(abs(new) > abs(old) * 10**10 > 10**20 for new, old in zip(now, earlier, strict=True)):
                        return _Outcome.NO_VERDICT
                    settled = all(_close(new, old, 1e-12) for new, old in zip(now, earlier, strict=True))
                    if settled and (all(now) or max(map(abs, now)) > run.step):
                        break
                earlier = now
        else:
            if max(map(abs, now)) < run.step**2:
                return _Outcome.NO_VERDICT
        return self._counterexample(point, at, float(now[0]), float(now[1]))

    def _counterexample(
        self, point: Point, at: At, left: float | None, right: float | None, fault: str = ""
    ) -> Counterexample:
        indices = {name: value for name, value in at.items() if name not in point.sizes.values}
        return Counterexample(indices, point.sizes.values, left, right, point, fault)


def _close(first: Any, second: Any, tolerance: float) -> bool:
    return bool(abs(first - second) <= tolerance * abs(first))
