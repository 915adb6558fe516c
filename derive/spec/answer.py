"""A person's formula for a gradient, perhaps with error signals of their own: `d[j] = ...; d[j] * x[i]`."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from derive.errors import DeriveError
from derive.expr.index import Index, Range, Span
from derive.expr.source import source
from derive.expr.tree import ARGUMENT, Expr, Neg, Ref, Total
from derive.expr.walk import free_names, nodes, references, substitute
from derive.model.build import Equation
from derive.model.network import Network, Target
from derive.notation.notation import Notation
from derive.spec.latex.lines import Statement, statements
from derive.spec.latex.settle import least_sizes, ranges_of, settled, with_own_quantities
from derive.spec.latex.tokens import Misread
from derive.spec.latex.typed import Typed, placed


@dataclass(frozen=True)
class Answer:
    network: Network  # with the person's own quantities
    formula: Expr
    with_biases: Expr  # the same, where a sum over a neuron's inputs that states no limits takes in the bias
    loose: tuple[Range, ...]  # indices that are neither the target's nor summed
    needs: tuple[Index, ...]  # the least sizes for the target and for the entries named


def read_answer(network: Network, notation: Notation, target: Target, given: Any) -> Answer:
    """`given` is text, in the equation language or the notation, a number, or a SymPy expression."""
    if isinstance(given, int | float) and not isinstance(given, bool):
        given = repr(given) if type(given) in (int, float) else repr(float(given))
    if isinstance(given, str):
        with placed(given):
            network, formula = _from_text(Typed(network, notation, given), target)
    else:
        from derive.expr.from_sympy import from_sympy

        formula = from_sympy(given)
    formula = substitute(formula, _target_letters(network, target, formula))
    own = {over.index for over in target.ranges}
    loose = tuple(Range(index, extent) for index, extent in ranges_of(network, formula).items() if index not in own)
    ways = (False, notation.bias_as_weight)
    formula, with_biases = (settled(network, formula, (*target.ranges, *loose), from_zero=it) for it in ways)
    if ARGUMENT in references(formula):
        raise DeriveError("the answer holds a function's argument, which is no quantity of this network.")
    if Total(network.objective, target.entry) in nodes(formula):
        raise DeriveError("this answer holds the very derivative that is asked for; write it out.")
    return Answer(network, formula, with_biases, loose, (*target.needs, *least_sizes(network, [formula])))


def _from_text(typed: Typed, target: Target) -> tuple[Network, Expr]:
    found = statements(typed.tokens, ends_in_formula=True)
    if not found:
        raise DeriveError("the answer is empty; give a formula or a number.")
    for statement in found:
        if statement.clauses:
            raise Misread(
                "a comma cannot stand here; decimals take a point, and ; parts lines.", statement.clauses[0][0].start
            )
        if set(statement.relations) - {"=", "≈"}:
            raise Misread("an answer is a formula, and = is its only relation.", statement.sides[1][0].start)
    *lines, last = found
    lefts = [_new_quantity(typed, it) for it in lines]
    equations = [
        Equation(left, typed.formula(it.sides[-1], dict.fromkeys(free_names(left))))
        for left, it in zip(lefts, lines, strict=True)
    ]
    spans = {over.index: over.span for over in target.ranges}
    network = with_own_quantities(typed.network, equations, spans)
    negated, letters = _heading(typed, last, target)
    formula = typed.formula(last.sides[-1], {name: spans.get(it.bare or "") for name, it in letters.items()} or spans)
    formula = substitute(formula, letters)
    return network, Neg(formula) if negated else formula


def _new_quantity(typed: Typed, statement: Statement) -> Ref:
    left = typed.bring_in(statement.sides[0]) if statement.relations else None
    if left is None:
        cause = (
            "each line before the last must define a new quantity, as in d[j] = ...; for a derivation, use --claims."
        )
        raise Misread(cause, statement.sides[0][0].start)
    return left


def _heading(typed: Typed, last: Statement, target: Target) -> tuple[bool, dict[str, Index]]:
    """What a leading `∂E/∂w =` says: whether a minus stands before it, and its letters for the target's."""
    left = None
    with suppress(DeriveError):  # any other label is only a label
        left = typed.formula(last.sides[0], {}) if last.relations else None
    derivative = left.operand if isinstance(left, Neg) else left
    if not (isinstance(derivative, Total) and isinstance(by := derivative.by, Ref)):
        return False, {}
    pairs = list(zip(by.subscripts, target.entry.subscripts, strict=False))
    letters = {own.bare: wanted for own, wanted in pairs if own.bare and own.bare not in typed.network.size_names}
    if substitute(derivative, letters) != Total(typed.network.objective, target.entry):
        wanted = source(Total(typed.network.objective, target.entry))
        raise Misread(f"this is {source(derivative)}, but {wanted} is asked for.", last.sides[0][0].start)
    return isinstance(left, Neg), letters


def _target_letters(network: Network, target: Target, formula: Expr) -> Mapping[str, Index]:
    """What the answer's other free letters stand for, where their axes leave no doubt."""
    own = {over.index for over in target.ranges}
    others = {index: extent for index, extent in ranges_of(network, formula).items() if index not in own}
    quantity, used = network.quantities[target.entry.name], free_names(formula)
    values: dict[str, Index] = {}
    unused: dict[Index, Span] = {}
    for subscript, letter, axis in zip(target.entry.subscripts, quantity.letters, quantity.axes, strict=True):
        if subscript.bare in own and subscript.bare not in used:
            unused[subscript] = axis
        elif subscript.bare not in own and letter in others and others[letter].high == axis.high:
            values[letter] = subscript  # the general formula serves a named entry
    for subscript, axis in unused.items():
        candidates = [index for index, extent in others.items() if extent.high == axis.high]
        if len(candidates) == 1 == sum(it.high == axis.high for it in unused.values()):
            values[candidates[0]] = subscript
        elif candidates:
            raise DeriveError(
                f"the answer has the free {'indices' if candidates[1:] else 'index'} {' and '.join(candidates)}, but "
                f"the target is {source(target.entry)}. Use its letters, or write yours in the target."
            )
    return values
