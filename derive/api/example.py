"""`derive.example`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Unpack

from derive.api.pages import Pages
from derive.api.request import NetworkLike, Options, Request, room_to_recurse
from derive.errors import DeriveError, unknown
from derive.expr.parser import literal

MOST_DIGITS = 15
MOST_STEPS = 1_000_000
ROUNDINGS = ("exact", "carry")
USUAL_RATE = 0.1  # for a network whose values are drawn


@room_to_recurse()
def example(
    network: NetworkLike,
    target: str | None = None,
    *,
    digits: int = 4,
    rounding: str = "exact",
    steps: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Unpack[Options],
) -> Pages:
    """A worked example in numbers: every gradient, or that of `target`, factor by factor.

    `seed` draws what the network leaves open. `progress` is told the descent steps done, and of how many.
    """
    _check_whole("number of digits", digits, 0, MOST_DIGITS)
    _check_whole("number of steps", steps, 0, MOST_STEPS)
    _check_whole("batch size", batch_size, 1, MOST_STEPS)
    _check_whole("seed", seed, 0, 2**64)
    if (mode := str(rounding).lower()) not in ROUNDINGS:
        raise unknown("rounding", mode, ROUNDINGS)
    request = Request(network, **options)
    if learning_rate is None and seed is not None and not (request.network.learning_rate or request.network.values):
        learning_rate = USUAL_RATE
    if learning_rate is not None:
        if not isinstance(learning_rate, int | float) or not 1e-300 < learning_rate < 1e300:
            raise DeriveError(f"the learning rate must be a number above 0, not {str(learning_rate)[:40]}.")
        rate = literal(repr(float(learning_rate)).removesuffix(".0"))
        request.network = replace(request.network, learning_rate=rate)
    targets = [] if target is None else [request.target(target)]

    # Only now, so that bad input is refused before SymPy loads.
    from derive.compose.worked.document import worked_example
    from derive.compose.worked.example import Example
    from derive.compose.worked.formulas import Formulas
    from derive.compose.worked.sheet import Rounding
    from derive.compose.worked.training import Training

    worked = Example(Formulas(request.subject(*targets)), seed, *targets)
    training = Training(steps, batch_size, progress)
    return request.pages(worked_example(worked, Rounding(digits, mode == "carry"), training, request.language))


def _check_whole(name: str, value: object, least: int, most: int) -> None:
    if value is not None and (type(value) is not int or not least <= value <= most):
        raise DeriveError(f"the {name} must be a whole number from {least} to {most:,}, not {str(value)[:40]}.")
