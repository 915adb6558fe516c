"""The paths from an entry to the objective. They run over quantities, and can be too many to list."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from derive.calculus.chain import Chain
from derive.calculus.links import Link
from derive.expr.index import Scope
from derive.expr.tree import Ref
from derive.model.network import Definition
from derive.model.order import graph

MAX_LISTED = 8

Path = tuple[Link, ...]  # from the objective back to the entry


@dataclass(frozen=True)
class Reach:
    """What an entry acts on."""

    links: tuple[Link, ...]  # to the equations that read it
    definitions: tuple[Definition, ...]  # all that lie on its paths, in the order in which they are computed
    count: int | None  # None: a recurrence makes their number depend on the sizes
    longest: int  # in links

    @property
    def listable(self) -> bool:
        return self.count is not None and self.count <= MAX_LISTED


def between(chain: Chain, starts: Iterable[Definition]) -> tuple[Definition, ...]:
    connections = graph(chain.network)
    return tuple(sorted(connections.downstream(starts) & connections.live, key=connections.place.__getitem__))


def reach(chain: Chain, entry: Ref, scope: Scope) -> Reach:
    connections = graph(chain.network)
    links = tuple(chain.links(entry, scope))
    definitions = between(chain, (link.definition for link in links))
    if not connections.recurrent.isdisjoint(definitions):
        return Reach(links, definitions, None, len(definitions))
    counts: dict[Definition, int] = {}
    lengths: dict[Definition, int] = {}
    for definition in reversed(definitions):
        users = [user for user in connections.users[definition] if user in counts]
        counts[definition] = sum(counts[user] for user in users) or 1
        lengths[definition] = 1 + max((lengths[user] for user in users), default=0)
    firsts = [link.definition for link in links]
    return Reach(
        links, definitions, sum(map(counts.__getitem__, firsts)), max(map(lengths.__getitem__, firsts), default=0)
    )


def paths(chain: Chain, entry: Ref, scope: Scope) -> Iterator[Path]:
    """Every path, link by link. Ask `reach` first whether they can be listed."""
    waiting: list[Path] = [(link,) for link in reversed(list(chain.links(entry, scope)))]
    while waiting:
        path = waiting.pop()
        if path[0].user == chain.network.objective:
            yield path
        else:
            waiting += [(link, *path) for link in chain.links(path[0].user, path[0].scope)][::-1]
