"""What a page says of one formula or number that differs from what it should equal."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from derive.compose.marking.agreement import Comparison, reads_missing_entry
from derive.compose.marking.backward import Backward
from derive.compose.marking.counterexample import counterexample, from_formulas, in_numbers, with_slopes
from derive.compose.marking.diagnosis import Explanation, explain_formula
from derive.compose.marking.findings import finding_blocks, finding_data
from derive.compose.marking.numbers import carried_digits, explain_number, figure_of
from derive.compose.subject import Subject
from derive.compose.worked.example import Example
from derive.compose.worked.formulas import Formulas
from derive.compose.worked.remarks import value_remarks
from derive.document.blocks import Block, Equations, Paragraph
from derive.document.claims import say
from derive.errors import DeriveError
from derive.expr.index import Index
from derive.expr.tree import Expr, Ref, Total
from derive.expr.walk import free_names, references
from derive.model.network import Network, Target
from derive.model.order import graph
from derive.notation.notation import Notation
from derive.numeric.formula import Undefined
from derive.numeric.run import Kink, OutOfRange


@dataclass(frozen=True)
class Mark:
    right: bool
    blocks: Sequence[Block]
    data: dict[str, Any] = field(default_factory=dict)
    backward: Backward | None = None


class Marker:
    """`formulas` are all that will be marked."""

    def __init__(self, network: Network, notation: Notation, formulas: Sequence[Expr]) -> None:
        self._formulas = formulas
        live = graph(network).live
        own = (it.body for it in network.definitions if it not in live)
        self.subject = Subject(
            network, notation, asked={it.name for side in (*formulas, *own) for it in references(side)}
        )

    @cached_property
    def _example(self) -> Example:
        network = with_slopes(self.subject.written, self._formulas)
        return Example(Formulas(Subject(network, self.subject.notation, asked=self.subject.asked)))

    def formula(self, comparison: Comparison, needs: Sequence[Index]) -> Mark:
        claim, fault = comparison.claim, comparison.difference and comparison.difference.fault
        blocks: list[Block] = [] if fault else [Equations((claim,))]
        backward = self._backward(claim.left, comparison, needs)
        explanations: list[Explanation] = []
        if backward and (not fault or reads_missing_entry(comparison)):
            loose = [over for over in claim.ranges if over not in backward.target.ranges]
            explanations = explain_formula(backward, claim.right, loose, needs)
            blocks += finding_blocks(self.subject, explanations)
        shown = counterexample(self.subject, comparison, needs)
        data = finding_data(self.subject, explanations) | {"counterexample": shown.data}
        return Mark(False, [*blocks, *shown.blocks], data, backward)

    def number(self, comparison: Comparison, needs: Sequence[Index], *, explained: bool = True) -> Mark:
        """For a claim without free indices, at the network's own values."""
        example, (left, right) = self._example, comparison.claim.sides
        try:
            true = example.run.value(from_formulas(example, left))
        except (Undefined, OutOfRange, Kink):
            raise DeriveError("what is asked for has no value, or no slope, at the network's values.") from None
        given = figure_of(example, right)
        blocks: list[Block] = [Equations((in_numbers(example, left, max(4, min(given.places + 2, 12))),))]
        if remarks := tuple(value_remarks(example, [], [])):
            blocks.append(Paragraph(remarks))
        data = finding_data(self.subject, []) | {"expected": float(true), "given": float(given.value)}
        if given.fits(true):
            return Mark(True, blocks, data)
        if digits := carried_digits(example, left, given):
            return Mark(True, [*blocks, Paragraph(say("check.carried", count=digits, answer=right))], data)
        blocks.insert(0, Paragraph(say("check.not_this_number", answer=right)))
        if backward := self._backward(left, comparison, needs) if explained else None:
            explanations = explain_number(backward, example, given)
            blocks += finding_blocks(self.subject, explanations)
            data |= finding_data(self.subject, explanations)
        return Mark(False, blocks, data, backward)

    def _backward(self, left: Expr, comparison: Comparison, needs: Sequence[Index]) -> Backward | None:
        """The true derivation, if `left` is a gradient of the objective."""
        if not (isinstance(left, Total) and isinstance(left.by, Ref) and left.of == self.subject.network.objective):
            return None
        ranges = tuple(over for over in comparison.claim.ranges if over.index in free_names(left))
        return Backward(self.subject, Target(left.by, ranges, tuple(needs)))
