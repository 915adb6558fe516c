"""Vector shorthand, such as h = sigmoid(W @ x + b), lowered to indexed equations."""

from collections.abc import Collection, Mapping, Sequence

from derive.errors import located
from derive.expr.index import Index, Span
from derive.expr.parser import OPEN
from derive.expr.tree import Call, Expr, Matrix, Reduce, Ref, When, ref, summed
from derive.expr.walk import free_names, fresh, map_children, nodes, own_subscripts, references, rewrite
from derive.model.build import Equation, free_ranges
from derive.model.network import Network
from derive.spec.indexing import Indexing
from derive.spec.ranks import WHOLE_FUNCTIONS, Ranks, is_whole_call


def lower(
    equations: Sequence[Equation], indices: Mapping[str, Span], shapes: Mapping[str, tuple[int, ...]]
) -> tuple[list[Equation], dict[str, Span]]:
    """Indexed equations and the ranges of their indices. `shapes` has those of the values in the file."""
    functions = [it for it in equations if not isinstance(it.left, Ref)]
    own = {it.left.function for it in functions if isinstance(it.left, Call)}
    statements = [(it.left, _spelled(it.right, own), it.line) for it in equations if isinstance(it.left, Ref)]
    if not _uses_shorthand(statements):
        return list(equations), dict(indices)
    statements = _Parts(statements).statements
    indexing = Indexing(Ranks(statements, shapes), statements, indices)
    lowered = []
    for write, (*_, line) in zip(indexing.writers, statements, strict=True):
        with located(line=line):
            lowered.append(Equation(*write(), line))
    return [*functions, *lowered], indexing.indices


def lower_assumption(network: Network, condition: When) -> When:
    """`sum(t) = 1` and `x > 0`, where t and x have axes."""

    def indexed(node: Expr) -> Expr:
        match node:
            case Ref(name, ()) if name in network.quantities and name not in network.size_names:
                return network.general(name)[0]
            case Call("sum", (body,)):
                return summed(free_ranges(network, body), body)
        return node

    return When(tuple(rewrite(side, indexed) for side in condition.operands), condition.relations)


def _spelled(expr: Expr, own: Collection[str]) -> Expr:
    """Marks the calls that act on a whole vector with an @, unless the user has a function of that name."""

    def marked(node: Expr) -> Expr:
        if isinstance(node, Call) and len(node.arguments) == 1 and not node.primes and node.function not in own:
            return Call(name, node.arguments) if (name := f"@{node.function.lower()}") in WHOLE_FUNCTIONS else node
        return node

    return rewrite(expr, marked)


def _is_whole(expr: Expr) -> bool:
    return isinstance(expr, Matrix) or is_whole_call(expr)


def _uses_shorthand(statements: Sequence[tuple[Ref, Expr, int | None]]) -> bool:
    """Besides its operators, an entrywise h = tanh(a) shows it, where h has subscripts elsewhere."""
    parts = [node for _, body, _ in statements for node in nodes(body)]
    indexed = {node.name for node in parts if isinstance(node, Ref) and node.subscripts}
    entrywise = (left for left, body, _ in statements if not any(it.subscripts for it in (left, *references(body))))
    return any(map(_is_whole, parts)) or any(left.name in indexed for left in entrywise)


class _Parts:
    """Gives compound arguments equations of their own, where a reader would otherwise meet sums within sums."""

    def __init__(self, statements: Sequence[tuple[Ref, Expr, int | None]]) -> None:
        self.statements: list[tuple[Ref, Expr, int | None]] = []
        parts = [node for left, body, _ in statements for node in (left, *nodes(body))]
        self._taken = {it.name if isinstance(it, Ref) else it.function for it in parts if isinstance(it, Ref | Call)}
        self._taken |= {name for it in parts for subscript in own_subscripts(it) for name in subscript.names}
        self._named: dict[Expr, Ref] = {}
        # Beside h[1] = ..., the range of h[t] narrows, and that of a part taken out of it would not.
        narrowed = {
            left.name for left, *_ in statements if any(not it.bare and it != Index() for it in left.subscripts)
        }
        for left, body, line in statements:
            self._line = line
            if left.name not in narrowed:
                body = self._within(body, [it.bare for it in left.subscripts if it.bare])
            self.statements.append((left, body, line))

    def _within(self, expr: Expr, scope: list[str]) -> Expr:
        if isinstance(expr, Reduce):
            if expr.over.span != OPEN:
                return expr
            scope = [*scope, expr.over.index]
        return map_children(expr, lambda part: self._part(expr, self._within(part, scope), scope))

    def _part(self, whole: Expr, part: Expr, scope: list[str]) -> Expr:
        has_sums = any(
            isinstance(it, Reduce) or is_whole_call(it) or (isinstance(it, Matrix) and it.operator == "product")
            for it in nodes(part)
        )
        if isinstance(whole, Call) and whole.function == "@softmax" and has_sums:
            return self._name("zsau", part, scope)
        if isinstance(part, Call) and part.function == "@softmax":
            return self._name("pyq", part, scope)
        if isinstance(whole, Matrix) and not isinstance(part, Matrix) and has_sums:
            return self._name("huv", part, scope)
        return part

    def _name(self, letters: str, part: Expr, scope: list[str]) -> Ref:
        if part not in self._named:
            self._taken.add(name := fresh(letters[0], self._taken, letters))
            free = free_names(part)
            self._named[part] = ref(name, *(index for index in scope if index in free))
            self.statements.append((self._named[part], part, self._line))
        return self._named[part]
