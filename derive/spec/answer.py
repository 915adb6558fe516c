"""A person's formula for a gradient, perhaps with error signals of their own: `d[j] = ...; d[j] * x[i]`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from derive.errors import DeriveError
from derive.expr.index import Range
from derive.expr.parser import parse_expression, parse_relation
from derive.expr.tree import Expr, Ref
from derive.model.build import free_ranges
from derive.model.network import Definition, Network, Quantity, Target
from derive.model.ranges import resolve


@dataclass(frozen=True)
class Answer:
    network: Network  # with the person's own quantities
    formula: Expr
    sizes: Mapping[str, int]  # those that were given as numbers, which an answer may rely on


def read_answer(network: Network, target: Target, typed: Any) -> Answer:
    """`typed` is text in the equation language, or a SymPy expression."""
    if isinstance(typed, str):
        *lines, last = [line for line in re.split(r"[;\n]", typed) if line.strip()] or [""]
        network = _with_own_quantities(network, [parse_relation(line).operands for line in lines])
        formula = parse_expression(last)
    else:
        from derive.expr.from_sympy import from_sympy

        formula = from_sympy(typed)
    (formula,) = resolve(network, formula, ranges=target.ranges)
    return Answer(network, formula, {name: network.sizes[name] for name in network.unnamed_sizes})


def _with_own_quantities(network: Network, equations: Sequence[tuple[Expr, ...]]) -> Network:
    for left, *rights in equations:
        if not isinstance(left, Ref) or left.name in network.names:
            raise DeriveError("each line before the last must define a new quantity, as in d[j] = ...")
        ranges: tuple[Range, ...] = free_ranges(network, rights[-1])
        (body,) = resolve(network, rights[-1], ranges=ranges)
        definition = Definition(left, ranges, body)
        quantity = Quantity(left.name, definition.spans, tuple(it.bare or "j" for it in left.subscripts), False)
        network = replace(
            network,
            definitions=(*network.definitions[:-1], definition, network.definitions[-1]),
            quantities={**network.quantities, left.name: quantity},
        )
    return network
