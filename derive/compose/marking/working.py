"""The document of `derive check --claims`: which lines of a person's derivation are wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any

from derive.compose.marking.agreement import Comparison, compare, has_values, is_in_numbers, with_bias_units
from derive.document.blocks import Block, Document, Equations, Heading, Paragraph, Part
from derive.document.claims import Claim, Listing, Message, say
from derive.errors import DeriveError, located
from derive.expr.index import Index
from derive.expr.source import source
from derive.expr.tree import RATE, Expr, Local, Mul, Ref, Total, When, subtract
from derive.expr.walk import children, free_names, references, with_children
from derive.model.network import Network
from derive.model.order import graph
from derive.notation.notation import Notation
from derive.numeric.judge import Judge
from derive.spec.latex.claims import Assertion, Member, Working
from derive.spec.latex.formula import COMPARISONS
from derive.spec.latex.settle import least_sizes

MAX_READINGS = 64  # of one equation
MAX_SHOWN = 8  # wrong lines that get a counterexample and a search for the mistake


@dataclass(frozen=True)
class _Line:
    """One member of a chain, held against the chain's first. Without a `comparison` it is an inequality."""

    member: Member
    holds: bool
    comparison: Comparison | None = None
    follows: Member | None = None  # the wrong member before it, which it equals


def marked_working(working: Working, notation: Notation, language: str) -> Document:
    formulas = [it for assertion in working.assertions for member in assertion.members for it in member.readings]
    network, needs = with_bias_units(working.network, formulas), least_sizes(working.network, formulas)
    lines = [line for assertion in working.assertions for line in _lines(network, assertion, needs)]
    blocks: list[Block] = []
    wrong: list[dict[str, Any]] = []
    if doubtful := [line for line in lines if not line.holds]:
        from derive.compose.marking.marks import Marker  # only now, so that right lines need no SymPy

        marker = Marker(network, notation, [*formulas, *(it.left for it in network.definitions)])
        for line in doubtful:
            member, comparison, mark = line.member, line.comparison, None
            shown = len(wrong) < MAX_SHOWN and not line.follows
            with located(line=member.line):
                if comparison and _is_in_numbers(network, comparison.claim):
                    mark = marker.number(comparison, needs, explained=shown)
                elif comparison and shown:
                    mark = marker.formula(comparison, needs)
            if mark and mark.right:
                continue
            told = say("check.line.wrong", line=member.line, text=member.text)
            wrong.append({"line": member.line, "text": member.text, "told": told, **(mark.data if mark else {})})
            blocks += [Heading(say("check.line.heading", line=member.line), 2), Paragraph(_why(line))]
            blocks += mark.blocks if mark and shown else ()
    numbers = Listing(tuple(dict.fromkeys(it["line"] for it in wrong)))
    opening = say("check.lines.wrong", count=len(numbers.items), lines=numbers)
    if not wrong:
        opening = say("check.lines.right", count=len(lines))
        general = [it.comparison.claim for it in lines if it.holds and it.comparison]
        blocks = [Paragraph(say("check.lines.last")), Equations((general[-1],))] if general else []
    data = {"right": not wrong, "mistakes": [it.pop("told") for it in wrong], "lines": wrong, "equations": len(lines)}
    defined = [say("check.lines.defined", count=len(it), lines=Listing(it)) for it in [working.defining] if it]
    part = Part(network, notation, (Paragraph((opening, *defined)), *blocks), data, needs)
    return Document(say("check.lines.title"), (part,), language)


def _why(line: _Line) -> Message:
    if line.follows:
        return say("check.line.follows", text=line.member.text, line=line.follows.line)
    return say("check.line.typed", text=line.member.text)


def _is_in_numbers(network: Network, claim: Claim) -> bool:
    if claim.ranges or not is_in_numbers(claim.right):
        return False
    if not has_values(network) and "." in source(claim.right) and not any(references(claim.right)):
        raise DeriveError("a number can only be checked against values; give them all under [values].")
    return has_values(network)


def _lines(network: Network, assertion: Assertion, needs: Sequence[Index]) -> Iterator[_Line]:
    """Each member is held against the first, so that a wrong middle line does not take the next one with it."""
    first, previous = assertion.members[0].readings, None
    for before, relation, member in zip(assertion.members, assertion.relations, assertion.members[1:], strict=False):
        with located(line=member.line):
            if relation == "←" and isinstance(entry := first[0], Ref):
                first = (subtract(entry, Mul((RATE, Total(network.objective, entry)))),)
            elif relation != "=":
                yield _Line(member, _relation_holds(network, assertion, before, relation, member, needs))
                first, previous = member.readings, None
                continue
            found = _compared(network, assertion, first, member.readings, needs)
            holds = found.difference is None
            follows = (
                not holds
                and previous
                and not _compared(network, assertion, before.readings, member.readings, needs).difference
            )
            yield _Line(member, holds, found, previous if follows else None)
            previous = None if holds else previous if follows else member


def _relation_holds(
    network: Network, assertion: Assertion, before: Member, relation: str, member: Member, needs: Sequence[Index]
) -> bool:
    if relation == "≠":
        return _compared(network, assertion, before.readings, member.readings, needs).difference is not None
    sides = (before.readings[0], member.readings[0])
    return Judge(network, needs, sides, network.sizes).holds(When(sides, (COMPARISONS[relation],)), assertion.ranges)


def _compared(
    network: Network, assertion: Assertion, lefts: Sequence[Expr], rights: Sequence[Expr], needs: Sequence[Index]
) -> Comparison:
    """The first reading under which the two agree, or else the plainest."""
    used = set[str]().union(*map(free_names, (lefts[0], rights[0], *assertion.provided)))
    used.update(
        name for it in assertion.ranges if it.index in used for name in (*it.span.low.names, *it.span.high.names)
    )
    claim = Claim((), ("=",), tuple(it for it in assertion.ranges if it.index in used), provided=assertion.provided)
    sides = ([way for it in side for way in _readings(network, it)] for side in (lefts, rights))
    plainest = None
    for pair in islice(product(*sides), MAX_READINGS):
        found = compare(network, replace(claim, sides=pair), needs)
        if found.difference is None:
            return found
        plainest = plainest or found
    assert plainest is not None
    return plainest


def _readings(network: Network, expr: Expr) -> list[Expr]:
    """With each derivative total or local, where the two may differ. All total comes first, and all local second."""
    if isinstance(expr, Total):
        if isinstance(expr.of, Ref) and isinstance(expr.by, Ref) and _has_two_ways(network, expr.of.name, expr.by.name):
            return [expr, Local(expr.of, expr.by, marked=True)]
        return [expr]
    choices = [_readings(network, part) for part in children(expr)]
    ends = [tuple(it[0] for it in choices), tuple(it[min(1, len(it) - 1)] for it in choices)]
    return [with_children(expr, it) for it in dict.fromkeys([*ends, *islice(product(*choices), MAX_READINGS)])]


def _has_two_ways(network: Network, user: str, used: str) -> bool:
    """Whether `used` enters the equation of `user` both directly and through other entries."""
    connections = graph(network)
    readers = connections.readers.get(used, {})
    if not any(it.name == user for it in readers):
        return False
    beyond = connections.downstream(later for it in readers for later in connections.users[it])
    return any(it.name == user for it in beyond)
