"""Writes the subscripts that vector shorthand leaves out."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from derive.errors import DeriveError, located
from derive.expr.index import Index, Range, Span, span
from derive.expr.parser import OPEN
from derive.expr.tree import Call, Count, Div, Expr, Matrix, Mul, Reduce, Ref, mul, ref, summed
from derive.expr.walk import bound_names, children, free_names, fresh, nodes, references, substitute, with_children
from derive.spec.ranks import Ranks, is_outer

Axis: TypeAlias = tuple[str, int]  # a name and a position
Shape: TypeAlias = tuple[Axis, ...]
Letters: TypeAlias = tuple[str, ...]
Writer: TypeAlias = Callable[[Letters, Letters], Expr]  # the entry at these indices, with those in use around it

LETTERS = "ijkpqrsuvabcdefg"
SECOND_LETTERS = "mpqrsuv"


class Indexing:
    """First joins the axes that must be equal; then, once all are known, `writers` give the indexed equations."""

    def __init__(
        self, ranks: Ranks, statements: Sequence[tuple[Ref, Expr, int | None]], indices: Mapping[str, Span]
    ) -> None:
        self.indices = dict(indices)
        self._ranks = ranks
        self._joined: dict[Axis, Axis] = {}
        self._met: list[Axis] = []  # in the order in which the data flows through them
        self._last: list[Axis] = []
        self._samples: set[Axis] = set()
        self._features: set[Axis] = set()
        self._shapes: dict[int, Shape] = {}  # of operands, by identity
        self._preferred: list[tuple[Axis, str]] = []
        sides = [side for left, body, _ in statements for side in (left, body)]
        self._typed = {name for side in sides for name in free_names(side) | bound_names(side)}
        self._inner: set[str] = set()  # the indices that the user's own sums bind in the equation being written
        self._taken = self._typed | ranks.axes.keys()
        self._taken |= {it.function for _, body, _ in statements for it in nodes(body) if isinstance(it, Call)}
        self.writers = []
        for left, body, line in statements:
            with located(line=line):
                self.writers.append(self._equation(left, body, last=left is statements[-1][0]))
        self._letters: dict[Axis, list[str]] = {}
        self._name_axes()

    def _root(self, axis: Axis) -> Axis:
        while (parent := self._joined.get(axis, axis)) != axis:
            self._joined[axis] = self._joined.get(parent, parent)
            axis = parent
        return axis

    def _join(self, first: Axis, second: Axis) -> None:
        first, second = self._root(first), self._root(second)
        self._joined[second] = first
        for kind in (self._samples, self._features):
            if second in kind:
                kind.add(first)

    def _counts_samples(self, axis: Axis) -> bool:
        root = self._root(axis)
        return root in self._samples and root not in self._features

    def _in_columns(self, shape: Shape) -> bool:
        return len(shape) == 2 and self._counts_samples(shape[1]) and not self._counts_samples(shape[0])

    def _equation(self, left: Ref, body: Expr, last: bool) -> Callable[[], tuple[Expr, Expr]]:
        (own, write_left), (shape, write) = self._visit(left), self._visit(body)
        if last and own:
            raise DeriveError(
                f"the last equation is the objective and must be one number, but {left.name} is {_kind(own)}. "
                "End with one such as L = sum(...)."
            )
        if len(shape) != len(own) and (shape or not left.subscripts):
            raise DeriveError(f"{left.name} is {_kind(own)} elsewhere, but {_kind(shape)} here.")
        for axis, other in zip(shape, own, strict=False):
            self._join(axis, other)
        self._met += shape
        self._last += own
        typed = tuple(name for subscript in left.subscripts for name in subscript.names)

        def written() -> tuple[Expr, Expr]:
            self._inner = bound_names(body)
            at = self._pick(own, typed)
            return write_left(at, ()), write(at[: len(shape)], (*typed, *at))

        return written

    def _visit(self, expr: Expr) -> tuple[Shape, Writer]:
        match expr:
            case Ref(name, subscripts):
                self._preferred += [
                    ((name, at), it.bare) for at, it in enumerate(subscripts) if it.bare and it.bare[0].islower()
                ]
                shape = tuple((name, at) for at in range(len(subscripts), self._ranks.axes[name]))
                if len(shape) > 2:
                    raise DeriveError(f"{name} has {len(shape)} axes; the shorthand takes two at most, so index it.")
                return shape, lambda at, _: ref(name, *subscripts, *at)
            case Matrix("transpose", (operand,)):
                shape, write = self._visit(operand)
                return shape[::-1], lambda at, used: write(at[::-1], used)
            case Matrix(_, (left, right)):
                return self._product(left, right)
            case Call("@softmax", (argument,)):
                return self._softmax(argument)
            case Call("@sum" | "@mean" as function, (argument,)):
                return self._total(argument, mean=function == "@mean")
        return self._entrywise(expr)

    def _entrywise(self, expr: Expr) -> tuple[Shape, Writer]:
        parts = [self._visit(part) for part in children(expr)]
        shape = max((own for own, _ in parts), key=len, default=())
        places = [self._align(own, shape) for own, _ in parts]
        if isinstance(expr, Div):
            self._note_divisor(expr)
        bound = (expr.over.index,) if isinstance(expr, Reduce) else ()

        def write(at: Letters, used: Letters) -> Expr:
            written = (part(at[place], (*used, *bound)) for (_, part), place in zip(parts, places, strict=True))
            return with_children(expr, tuple(written))

        return shape, write

    def _align(self, part: Shape, whole: Shape) -> slice:
        """A vector is added to each row of a matrix, or to each column where those are the samples."""
        start = len(whole) - len(part)
        if (len(part), len(whole)) == (1, 2):
            fits = [self._root(part[0]) == self._root(axis) for axis in whole]
            start = fits.index(True) if sum(fits) == 1 else int(not self._in_columns(whole))
        for own, other in zip(part, whole[start:], strict=False):
            self._join(other, own)
        return slice(start, start + len(part))

    def _note_divisor(self, quotient: Div) -> None:
        """In sum(v) / N, N counts the entries or rows; in Q @ K.T / sqrt(D), D is the length of the shared axis."""
        sizes = [it.name for it in references(quotient.denominator) if len(it.name) == 1 and it.name.isupper()]
        if len(sizes) != 1 or not self._ranks.may_be_size(sizes[0]):
            return
        top = quotient.numerator
        match next((it for it in nodes(top) if isinstance(it, Call | Matrix)), top), quotient.denominator:
            case Call("@sum", (argument,)), _:
                shape = self._shapes[id(argument)]
                axes = shape[1:] if self._in_columns(shape) else shape[:1]
            case Matrix("product", (left, _)), Call("sqrt"):
                axes = self._shapes[id(left)][-1:]
            case _:
                return
        if axes and sizes[0].lower() not in self._taken:
            self._preferred.append((axes[0], sizes[0].lower()))

    def _product(self, left: Expr, right: Expr) -> tuple[Shape, Writer]:
        (rows, write_left), (columns, write_right) = self._visit(left), self._visit(right)
        self._shapes[id(left)] = rows
        if not rows or not columns:
            side = "right" if rows else "left"
            raise DeriveError(f"@ takes vectors and matrices, but on its {side} is one number; write * for that.")
        if len(rows) == len(columns) == 1 and is_outer(left, right):
            return rows + columns, lambda at, used: Mul((write_left(at[:1], used), write_right(at[1:], used)))
        self._join(rows[-1], columns[0])
        shape, split = rows[:-1] + columns[1:], len(rows) - 1
        self._met += (columns[0], *shape)
        if self._ranks.is_weight(left) != self._ranks.is_weight(right):
            self._samples.update(map(self._root, columns[1:] if self._ranks.is_weight(left) else rows[:-1]))
            self._features.add(self._root(columns[0]))

        def write(at: Letters, used: Letters) -> Expr:
            inner = self._pick(columns[:1], used)
            factors = write_left(at[:split] + inner, used + inner), write_right(inner + at[split:], used + inner)
            return _sum(inner, Mul(factors))

        return shape, write

    def _total(self, argument: Expr, mean: bool) -> tuple[Shape, Writer]:
        shape, write_entry = self._visit(argument)
        self._shapes[id(argument)] = shape
        self._met += shape

        def write(_: Letters, used: Letters) -> Expr:
            inner = self._pick(shape, used)
            total = _sum(inner, write_entry(inner, used + inner))
            return Div(total, mul(*(Count(self._span(it).length) for it in inner))) if mean and inner else total

        return (), write

    def _softmax(self, argument: Expr) -> tuple[Shape, Writer]:
        shape, write_entry = self._visit(argument)
        if self._in_columns(shape):
            raise DeriveError("softmax acts on each row, but here a sample is a column; write softmax(Z.T).T.")
        if any(isinstance(it, Call) and it.function == "@softmax" for it in nodes(argument)):
            raise DeriveError("give the softmax inside this softmax an equation of its own.")
        free = free_names(argument)

        def write(at: Letters, used: Letters) -> Expr:
            if shape:
                (rival,) = self._pick(shape[-1:], used)
                other = write_entry((*at[:-1], rival), (*used, rival))
            elif own := [index for index in used if index in free]:  # y[k] = softmax(z[k])
                self._taken.add(rival := fresh("m", self._taken | self.indices.keys(), SECOND_LETTERS))
                other = substitute(write_entry((), used), {own[-1]: Index.of(rival)})
            else:
                raise DeriveError("softmax needs a vector, as in softmax(z) or y[k] = softmax(z[k]), not one number.")
            return Div(Call("exp", (write_entry(at, used),)), _sum((rival,), Call("exp", (other,))))

        return shape, write

    def _name_axes(self) -> None:
        """As the user indexes an axis elsewhere, else n for samples and i, j, k from the input onwards."""
        for axis, letter in self._preferred:
            if self._letters.setdefault(self._root(axis), [letter]) == [letter]:
                self._taken.add(letter)
        self._taken |= {name.lower() for name in self._ranks.axes if name != "N" or self._ranks.axes[name]}
        self._taken |= {name.lower() for name in self._typed}
        for root in map(self._root, self._met + self._last):
            if root not in self._letters:
                wanted = "n" if self._counts_samples(root) else "i"
                self._taken.add(letter := fresh(wanted, self._taken, LETTERS))
                self._letters[root] = [letter]

    def _span(self, letter: str) -> Span:
        return self.indices.get(letter) or span(1, letter.upper())

    def _pick(self, shape: Shape, used: Letters) -> Letters:
        """An index for each axis. One that runs twice in a formula gets a second letter."""
        picked: Letters = ()
        for axis in shape:
            letters = self._letters[self._root(axis)]
            letter = next((it for it in letters if it not in (*used, *picked, *self._inner)), None)
            if letter is None:
                self._taken.add(letter := fresh("m", self._taken | self.indices.keys(), SECOND_LETTERS))
                letters.append(letter)
            if letter not in self._typed:
                self.indices[letter] = self._span(letters[0])
            picked += (letter,)
        return picked


def _sum(letters: Letters, body: Expr) -> Expr:
    return summed(tuple(Range(letter, OPEN) for letter in letters), body)


def _kind(shape: Shape) -> str:
    return ("one number", "a vector", "a matrix")[len(shape)]
