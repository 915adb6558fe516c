"""Values at which two formulas differ: the network's own if they show it, else small drawn ones."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from derive.calculus.uses import function_slope
from derive.compose.marking.agreement import Comparison, has_values, reads_missing_entry
from derive.compose.subject import Subject
from derive.compose.worked.example import Example
from derive.compose.worked.formulas import Formulas
from derive.compose.worked.sheet import Rounding, Sheet
from derive.document.blocks import Block, Equations, Paragraph
from derive.document.claims import Claim, Listing, Text, Worked, say
from derive.errors import DeriveError
from derive.expr.index import Index
from derive.expr.tree import ARGUMENT, RATE, Call, Count, Expr, Num
from derive.expr.walk import nodes, references, substitute
from derive.model.network import Function, Network
from derive.numeric.entries import FEW_TERMS, entries, terms, with_gradients_read
from derive.numeric.formula import At, Undefined
from derive.numeric.judge import Counterexample
from derive.numeric.rounding import digits_apart, rounded
from derive.numeric.run import Kink, OutOfRange
from derive.numeric.sizes import Sizes, small_sizes

STAND_INS = ("tanh", "sigmoid", "sin")  # for unspecified functions; a calculator has them
DRAWS = 3
MOST_LISTED = 60  # given entries
MOST_PLACES = 30  # entries that are tried at one set of values
RATE_IF_NONE = Num(Fraction(1, 10), 1)


@dataclass(frozen=True)
class Shown:
    blocks: Sequence[Block]
    data: dict[str, Any]


def counterexample(subject: Subject, comparison: Comparison, needs: Sequence[Index]) -> Shown:
    claim, found = comparison.claim, comparison.difference
    assert found is not None
    if found.fault:
        key = "missing" if reads_missing_entry(comparison) else "no_value"
        return Shown([Paragraph(say(f"check.example.{key}"))], {"fault": found.fault})
    remarks: list[Block] = []
    for network, seed in _networks(subject.written, claim, found, needs):
        with suppress(DeriveError, Undefined, OutOfRange, Kink):
            example = Example(Formulas(replace(subject, written=with_slopes(network, claim.sides))), seed)
            if shown := _shown(subject.written, example, claim):
                return replace(shown, blocks=[*shown.blocks, *remarks])
            if seed is None and len(Sizes(example.sizes).assignments(claim.ranges)) <= MOST_PLACES:
                remarks.append(Paragraph(say("check.example.agrees_at_own")))
    numbers = [rounded(it or 0.0, 6) for it in (found.left, found.right)]
    left = substitute(claim.left, {name: Index.of(it) for name, it in found.indices.items()})
    told = say("check.example.random", left=left, expected=numbers[0], given=numbers[1])
    data = {"left": left, "expected": found.left, "given": found.right, "sizes": found.sizes, "values": None}
    return Shown([Paragraph(told), *remarks], data)


def with_slopes(network: Network, formulas: Sequence[Expr]) -> Network:
    """With each derivative that the formulas call as a function of its own."""
    calls = {(it.function, it.primes) for side in formulas for it in nodes(side) if isinstance(it, Call) and it.primes}
    slopes = [Function(name + "'" * primes, function_slope(network, name, primes)) for name, primes in sorted(calls)]
    return replace(network, functions={**network.functions, **{it.name: it for it in slopes}})


def _networks(
    network: Network, claim: Claim, found: Counterexample, needs: Sequence[Index]
) -> Iterator[tuple[Network, int | None]]:
    uses_rate = any(RATE in references(side) for side in claim.sides)
    network = replace(network, learning_rate=(network.learning_rate or RATE_IF_NONE) if uses_rate else None)
    if has_values(network):
        yield network, None
    two_each = [*network.needs, *needs, *(Index.of(name) - 2 for name in network.size_names)]
    least = found.sizes
    with suppress(DeriveError):
        least = small_sizes(network, two_each, None) | dict(claim.sizes)
    unspecified = [name for name, it in network.functions.items() if not it.body]
    for seed in range(DRAWS):
        chosen = (STAND_INS[(at + seed) % len(STAND_INS)] for at in range(len(unspecified)))
        defined = {name: Function(name, Call(it, (ARGUMENT,))) for name, it in zip(unspecified, chosen, strict=True)}
        sizes = found.sizes if seed else least
        if terms(network, sizes) <= FEW_TERMS:
            yield replace(network, functions={**network.functions, **defined}, sizes=sizes, values={}), seed


def _shown(written: Network, example: Example, claim: Claim) -> Shown | None:
    for at in _places(example, claim):
        indices = {over.index: Index.of(at[over.index]) for over in claim.ranges}
        sides = [substitute(side, indices) for side in claim.sides]
        expected, given = (example.run.value(from_formulas(example, side)) for side in sides)
        if abs(expected - given) * 10**6 > abs(expected):
            digits = digits_apart(expected, given, 4, 12)
            sheet = Sheet(example, Rounding(digits))
            facts = tuple(in_numbers(example, side, digits) for side in sides)
            data: dict[str, Any] = {"left": sides[0], "expected": float(expected), "given": float(given)}
            data |= {"sizes": example.sizes, "values": example.values}
            blocks: list[Block] = [Paragraph(tuple(_setting(written, sheet, indices))), Equations(facts)]
            return Shown(blocks, data)
    return None


def _places(example: Example, claim: Claim) -> list[At]:
    """Those with unequal indices first, which are the easier to follow."""

    def admitted(at: At) -> bool:
        indices = {over.index: Index.of(at[over.index]) for over in claim.ranges}
        return all(example.run.value(substitute(it, indices)) for it in claim.provided)

    places = Sizes(example.sizes).assignments(claim.ranges)[:MOST_PLACES]
    return sorted(filter(admitted, places), key=lambda at: -len({at[over.index] for over in claim.ranges}))


def _setting(written: Network, sheet: Sheet, indices: dict[str, Index]) -> Iterator[Text]:
    example, network = sheet.example, sheet.example.subject.written
    if example.seed is None:
        yield say("check.example.own")
    else:
        facts: list[Text] = [
            say("check.example.is", name=Count(Index.of(name)), value=size)
            for name, size in example.sizes.items()
            if name not in written.unnamed_sizes
        ]
        facts += [
            say("check.example.is", name=Call(name, (ARGUMENT,)), value=body)
            for name, it in written.functions.items()
            if not it.body and (body := network.functions[name].body)
        ]
        given = [it for name in example.drawn for it in entries(network, name, example.sizes)]
        if any(example.sizes[name] != written.sizes[name] for name in written.unnamed_sizes):
            yield say("check.example.smaller")
        if len(given) <= MOST_LISTED:
            yield say("check.example.drawn", values=Listing((*facts, *map(sheet.fact, given))))
        else:
            yield say("check.example.many")
    if network.learning_rate:
        yield say("check.example.rate", rate=sheet.fact(RATE))
    if indices:
        held = (say("check.example.is", name=Count(Index.of(name)), value=Count(it)) for name, it in indices.items())
        yield say("check.example.entry", indices=Listing(tuple(held)))


def from_formulas(example: Example, expr: Expr) -> Expr:
    """With each gradient of the objective read from its derived formula. Any other derivative is left to nudging."""
    return with_gradients_read(expr, example.subject.network.objective)


def in_numbers(example: Example, expr: Expr, digits: int) -> Worked:
    meaning = from_formulas(example, expr)
    value = example.run.value(meaning)
    shown = rounded(value, digits)
    relation = "=" if example.by_hand and shown.value == value else "≈"
    return Worked((expr, shown), (relation,), at=example.moment, meanings=(expr, meaning))
