"""A network given as equations."""

from dataclasses import replace
from typing import Any

from derive.errors import DeriveError, located, unknown
from derive.expr.constants import constant
from derive.expr.parser import parse_relation, parse_span
from derive.expr.tree import Pow, Ref
from derive.expr.walk import free_names, nodes
from derive.model.build import build, check_count, with_assumption
from derive.model.network import Network
from derive.spec.complete import complete
from derive.spec.places import Places
from derive.spec.settings import NAME, Settings, refuse_misplaced, validate
from derive.spec.shorthand import lower, lower_assumption
from derive.spec.statements import read_equations, read_functions
from derive.spec.values import shape_of


def equations(*given: Any, **keys: Any) -> Network:
    """A network from equations, as strings or SymPy Eq objects. The keywords are the keys of a network file."""
    given = tuple(it for entry in given for it in (entry if isinstance(entry, list | tuple) else [entry]))
    settings: Settings = {**keys, "equations": given}
    if not all(isinstance(it, str) for it in given):
        from derive.spec.sympy_input import sympy_settings

        settings = sympy_settings(given, keys)
    return from_equations(validate(settings, Places()), Places())


def from_equations(settings: Settings, places: Places) -> Network:
    unspecified, defined = read_functions(settings, places)
    indices = {}
    for index, text in settings.get("indices", {}).items():
        with places.at("indices", index):
            refuse_misplaced(index, "indices")
            if not NAME.fullmatch(index):
                raise DeriveError(f"'{index[:40]}' cannot be an index; give each its own line, as in i = \"1..I\".")
            indices[index] = parse_span(text)
    sizes = settings.get("sizes", {})
    shapes = {}
    for name, value in settings.get("values", {}).items():
        with places.at("values", name):
            shapes[name] = shape_of(name, value)
    with places.at("equations"):
        parsed, indices = lower([*defined, *read_equations(settings["equations"], places)], indices, shapes)
        network = build(parsed, indices=indices, unspecified=unspecified, sizes=sizes)
    _check_sizes_are_used(network, places)
    if "e" not in shapes:
        _refuse_euler(network)
    conditions = settings.get("assume", [])
    check_count(len(conditions))
    for text, line in zip(conditions, places.lines("assume", conditions), strict=True):
        with located(line=line):
            network = with_assumption(network, lower_assumption(network, parse_relation(text)))
    return complete(replace(network, settings=settings), places)


def _refuse_euler(network: Network) -> None:
    for piece in network.definitions:
        for node in nodes(piece.body):
            if (
                isinstance(node, Pow)
                and node.base == Ref("e")
                and network.quantities["e"].given
                and constant(node.exponent) is None
            ):
                cause = "e is a name like any other; write exp(...) for the exponential, or give e under [values]."
                raise DeriveError(cause, line=piece.line)


def _check_sizes_are_used(network: Network, places: Places) -> None:
    spans = [*network.indices.values(), *(extent for piece in network.definitions for extent in piece.spans)]
    used = {name for extent in spans for name in (*extent.low.names, *extent.high.names)}
    used = used.union(*(free_names(piece.body) for piece in network.definitions))
    for name in (name for name in network.sizes if name not in used):
        with places.at("sizes", name):
            refuse_misplaced(name, "sizes")
            raise unknown("size", name, [size for size in network.size_names if size in used])
