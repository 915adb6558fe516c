"""Which names in vector shorthand are numbers, vectors and matrices."""

import re
from collections.abc import Mapping, Sequence

from derive.errors import DeriveError
from derive.expr.tree import Add, Call, Div, Expr, Matrix, Mul, Pow, Ref, When
from derive.expr.walk import children, free_names, nodes, references

WHOLE_FUNCTIONS = ("@softmax", "@sum", "@mean")
MAX_ROUNDS = 12
_COEFFICIENT = re.compile(r"(alpha|eps|epsilon|eta|kappa|lam|lambda|rho|scale|tau|temperature)_?\d*")


def is_whole_call(expr: Expr) -> bool:
    return isinstance(expr, Call) and expr.function in WHOLE_FUNCTIONS


def untransposed(expr: Expr) -> Expr:
    return untransposed(expr.operands[0]) if isinstance(expr, Matrix) and expr.operator == "transpose" else expr


def is_outer(left: Expr, right: Expr) -> bool:
    """Whether two vectors are written as u @ v.T."""
    return untransposed(left) is left and untransposed(right) is not right


class Ranks:
    """The number of axes of each name: from its value, else from its uses, where a capital is a matrix.

    Ranks only rise, so the equations are read again until nothing changes.
    """

    def __init__(self, statements: Sequence[tuple[Ref, Expr, int | None]], shapes: Mapping[str, tuple[int, ...]]):
        self.computed = {left.name for left, body, _ in statements if not left.subscripts or any(references(body))}
        self._valued = set(shapes)
        self._stated = {name for name, shape in shapes.items() if set(shape) != {1}}
        self.axes = {name: len(shapes[name]) for name in self._stated}
        self._wanted: dict[str, int] = {}  # the axes that uses ask of a computed name
        self._doubtful: dict[str, int | None] = {}
        for left, body, _ in statements:
            for entry in (left, *references(body)):
                self._raise(entry, 0)
        for node in (node for _, body, _ in statements for node in nodes(body) if isinstance(node, Matrix)):
            for operand in node.operands:
                if isinstance(operand, Ref) and not self.of(operand) and operand.name not in self.computed:
                    self._raise(operand, _by_convention(operand))
        self._settled = self.computed | self._stated | {name for name, rank in self.axes.items() if rank}
        for _ in range(MAX_ROUNDS):
            before = dict(self.axes), dict(self._wanted)
            for left, body, self._line in statements:
                self._read(body, self._wanted.get(left.name, 0) - len(left.subscripts))
                self._raise(left, min(self.of(body), 2))
            if before == (self.axes, self._wanted):
                break
        for name, line in self._doubtful.items():
            if not self.axes[name]:
                cause = f"{name} multiplies a vector, and it is unclear what it is. Write @ for a matrix product"
                raise DeriveError(f"{cause}; otherwise give {name} under [values], or a small letter.", line=line)

    def of(self, expr: Expr) -> int:
        match expr:
            case Ref(name, subscripts):
                return self.axes[name] - len(subscripts)
            case Matrix("product", (left, right)):
                ranks = max(self.of(left), 1), max(self.of(right), 1)
                return 2 if ranks == (1, 1) and is_outer(left, right) else sum(ranks) - 2
            case Call("@sum" | "@mean"):
                return 0
        return max(map(self.of, children(expr)), default=0)

    def is_weight(self, operand: Expr) -> bool:
        """Whether an operand of @ is a given other than the input, which is called x or X."""
        entry = untransposed(operand)
        return isinstance(entry, Ref) and entry.name not in self.computed and entry.name[0] not in "xX"

    def may_be_size(self, name: str) -> bool:
        return not (name in self.computed or name in self._valued or self.axes[name])

    def _raise(self, entry: Ref, rank: int) -> None:
        self.axes[entry.name] = max(self.axes.get(entry.name, 0), len(entry.subscripts) + rank)

    def _read(self, expr: Expr, wanted: int = 0) -> None:
        """`wanted` is the rank that the place of `expr` calls for."""
        match expr:
            case Matrix(_, operands):
                for operand in operands:
                    self._read(operand, 1)
            case Call("@softmax", (argument,)) if free_names(argument) and wanted < 1:
                self._read(argument)
            case Call(_, (argument,)) if is_whole_call(expr):
                self._read(argument, 1)
            case _:
                if wanted > 0 and not self.of(expr):
                    self._demand(expr, wanted)
                self._spread(expr, self.of(expr))

    def _demand(self, expr: Expr, wanted: int) -> None:
        entries = [entry for entry in _entrywise(expr) if entry.name not in self._stated]
        computed = [entry for entry in entries if entry.name in self.computed]
        for entry in computed:
            self._wanted[entry.name] = max(self._wanted.get(entry.name, 0), len(entry.subscripts) + wanted)
        vectors = [entry for entry in entries if _by_convention(entry) == 1]
        for entry in () if computed else vectors or entries:
            self._raise(entry, _by_convention(entry))

    def _spread(self, expr: Expr, rank: int, parent: Expr | None = None) -> None:
        """A given takes the rank of what it is combined with, entry by entry."""
        match expr:
            case Ref(name) if rank and self._is_open(expr):
                if name[0].isupper() and rank == 1 and isinstance(parent, Mul):
                    self._doubtful.setdefault(name, self._line)
                elif not _COEFFICIENT.fullmatch(name) and not self._is_bias_of_one_neuron(parent, rank):
                    self._raise(expr, min(rank, _by_convention(expr)))
            case Div(first, second) | Pow(first, second):
                self._spread(first, rank, expr)
                self._read(second)
            case Matrix() | Call("@softmax" | "@sum" | "@mean"):
                self._read(expr)
            case _:
                for part in children(expr):
                    self._spread(part, 0 if isinstance(expr, When) else rank, expr)

    def _is_open(self, entry: Ref) -> bool:
        """Whether only its neighbours can tell the rank of a name. One with subscripts may yet be a row."""
        if entry.subscripts:
            return not (entry.name in self.computed or entry.name in self._stated or self.of(entry))
        return entry.name not in self._settled

    def _is_bias_of_one_neuron(self, parent: Expr | None, rank: int) -> bool:
        """In X @ w + b the vector runs over the samples, which share one b."""
        products = [it for it in parent.terms if isinstance(it, Matrix)] if isinstance(parent, Add) else []
        return rank == 1 and any(self.of(it) == 2 and not self.is_weight(it) for p in products for it in p.operands)


def _by_convention(entry: Ref) -> int:
    return 2 if entry.name[0].isupper() else 1


def _entrywise(expr: Expr) -> list[Ref]:
    """The names that could give a formula its axes: not divisors, exponents or coefficients."""
    match expr:
        case Ref(name):
            return [] if _COEFFICIENT.fullmatch(name) else [expr]
        case Div(first) | Pow(first):
            return _entrywise(first)
    parts = () if isinstance(expr, Matrix) or is_whole_call(expr) else children(expr)
    return [entry for part in parts for entry in _entrywise(part)]
