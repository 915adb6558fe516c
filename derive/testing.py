"""For users' own tests: hold a gradient formula against finite differences."""

from typing import Any

from derive.api.request import NetworkLike, room_to_recurse
from derive.expr.index import Index
from derive.expr.source import source
from derive.expr.tree import Total
from derive.expr.walk import substitute_ref
from derive.numeric.judge import Judge
from derive.spec.answer import read_answer
from derive.spec.load import load
from derive.spec.target import read_target


@room_to_recurse()
def assert_gradient(network: NetworkLike, target: str, formula: Any) -> None:
    """Raise AssertionError unless `formula`, a string or a SymPy expression, is the objective's gradient by `target`."""
    __tracebackhide__ = True  # pytest then points at the caller
    network = load(network)
    wanted = read_target(network, target)
    answer = read_answer(network, wanted, formula)
    judge = Judge(answer.network, wanted.needs, [wanted.entry, answer.formula], answer.sizes)
    if found := judge.differ(Total(network.objective, wanted.entry), answer.formula, wanted.ranges):
        entry = substitute_ref(wanted.entry, {name: Index.of(value) for name, value in found.indices.items()})
        sizes = ", ".join(f"{name} = {size}" for name, size in found.sizes.items())
        numbers = f"the formula gives {found.right!r}, but finite differences give {found.left!r}"
        raise AssertionError(
            f"wrong gradient for {source(entry)}: {found.fault or numbers}" + (f" (with {sizes})." if sizes else ".")
        )
