"""The exam answer for one gradient: only the forward values that it needs, then factor by factor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from derive.calculus.letters import lettered
from derive.calculus.paths import Path, paths, reach
from derive.compose.factors import LONGEST_PRODUCT
from derive.compose.places import place
from derive.compose.steps import reading_aids
from derive.compose.worked.example import Example
from derive.compose.worked.opened import opened
from derive.compose.worked.remarks import given_blocks, rounding_notes, value_remarks
from derive.compose.worked.sheet import Rounding, Sheet
from derive.compose.worked.table import computed, needed_for, row_blocks, table_blocks
from derive.document.blocks import Block, Equations, Heading, Paragraph, Result, Table
from derive.document.claims import Listing, Message, Side, Worked, say
from derive.expr.index import Index
from derive.expr.tree import ZERO, Expr, Local, Marked, Ref, add, mul, number
from derive.expr.walk import substitute, substitute_ref
from derive.numeric.entries import gradient_of
from derive.numeric.sizes import Sizes

MOST_PRODUCTS = 6  # past this, error signals are less work


@dataclass(frozen=True)
class _Factor:
    derivative: Local
    slope: Expr
    place: Message


def answer_blocks(example: Example, rounding: Rounding) -> list[Block]:
    """For an example with a target that is `by_hand`. Where paths are long or many, it goes through error signals."""
    entry, *others = example.asked
    products = [] if others else list(islice(path_products(example, entry), MOST_PRODUCTS + 1))
    if 0 < len(products) <= MOST_PRODUCTS:
        return list(_factor_by_factor(example, rounding, entry, products))
    blocks = table_blocks(example, rounding)
    return blocks if others else [*blocks, Result((Sheet(example, rounding).fact(example.formulas.derivative(entry)),))]


def path_products(example: Example, entry: Ref) -> Iterator[Sequence[_Factor]]:
    """Each path from the objective to the entry, for each value of the indices that are summed along it."""
    subject, sizes = example.subject, example.sizes
    fixed = [fact for name, size in sizes.items() for fact in (Index.of(name) - size, Index.of(size) - Index.of(name))]
    scope = subject.network.scope.within(facts=fixed if entry.subscripts else ())
    found = reach(subject.chain, entry, scope)
    if not found.listable or found.longest > LONGEST_PRODUCT:
        return
    for path in paths(subject.chain, entry, scope):
        sums = [over for link in reversed(path) for over in link.sums]
        for at in Sizes(sizes).assignments(sums):
            indices = {over.index: Index.of(at[over.index]) for over in sums}
            if all(opened(substitute(it, indices), sizes) != ZERO for link in path for it in link.guards):
                yield _factors(example, path, indices)


def _factors(example: Example, path: Path, indices: dict[str, Index]) -> list[_Factor]:
    subject, found = example.subject, []
    everything = indices | {name: Index.of(size) for name, size in example.sizes.items()}
    for link in path:
        user, used = substitute_ref(link.user, everything), substitute_ref(link.used, everything)
        slope = lettered(subject.network, substitute(link.slope.expr(), indices), ())
        found.append(_Factor(Local(user, used), slope, place(subject, replace(link, user=user, used=used))))
    return found


def _factor_by_factor(
    example: Example, rounding: Rounding, entry: Ref, products: Sequence[Sequence[_Factor]]
) -> Iterator[Block]:
    sheet, network = Sheet(example, rounding), example.subject.network
    gradient = example.formulas.derivative(entry)
    moves = example.after is not None and entry.name in network.parameters and not sheet.definition(entry)
    slopes = [factor.slope for product in products for factor in product]
    needed = needed_for(sheet, [*slopes, *[entry] * moves])
    yield from given_blocks(example, rounding, needed)
    if forward := computed(sheet, needed, forward=True):
        yield Heading(say("example.stage.forward"))
        yield Paragraph(say("example.answer.needed", gradient=gradient))
        yield from row_blocks(sheet, [sheet.row(it) for it in forward])

    yield Heading(say("example.answer.heading"))
    yield Paragraph(say("example.answer.paths", count=len(products), target=entry, objective=network.objective))
    chains = []
    for at, product in enumerate(products, 1):
        if len(products) > 1:
            stops = Listing(tuple(factor.derivative.of for factor in reversed(product)))
            yield Paragraph(say("example.answer.path", number=at, stops=stops))
        yield _factor_table(sheet, product)
        chains.append(chain := mul(*(factor.derivative for factor in product)))
        if len(products) > 1 and len(product) > 1:
            value = mul(*(factor.slope for factor in product))
            yield Equations((sheet.line((), chain, value),))
            sheet.stands_for[chain] = value
    line = sheet.line((gradient,), add(*chains), gradient_of(entry))
    if len(products) > 1:
        yield Paragraph(say("example.answer.add"))
    yield Result((_without(line, 1) if len(products) > 1 else line,))
    notes = [say("example.answer.exact", claim=sheet.fact(gradient))] if sheet.carry else []
    notes += [*reading_aids(example.subject, slopes), *value_remarks(example, [], [])]
    if example.after and moves:
        update = sheet.update(entry, Sheet(example, rounding, example.after))
    if notes := [*notes, *rounding_notes([sheet])]:
        yield Paragraph(tuple(notes))
    if moves:
        yield Heading(say("example.stage.update"))
        yield Equations((update,))


def _factor_table(sheet: Sheet, product: Sequence[_Factor]) -> Table:
    rows = []
    for at, factor in enumerate(product, 1):
        line = sheet.line((factor.derivative,), factor.slope, factor.slope)
        sheet.stands_for[factor.derivative] = factor.slope
        working = (Side(line, 0), Side(line, 1), Side(line, 2), Side(line, related=True))
        rows.append((Marked(number(at), at), *working, factor.place))
    columns = (say(f"example.column.{name}") for name in ("factor", "formula", "numbers", "result"))
    return Table((say("steps.factors.number"), *columns, say("steps.factors.place")), tuple(rows), "cllllp")


def _without(line: Worked, side: int) -> Worked:
    sides, meanings = (row[:side] + row[side + 1 :] for row in (line.sides, line.meanings))
    return replace(line, sides=sides, meanings=meanings, relations=line.relations[: side - 1] + line.relations[side:])
