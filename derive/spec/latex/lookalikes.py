"""What looks like a quantity and may be something else. `price` is the cost of reading it as a quantity."""

from math import inf

from derive.expr.index import Index
from derive.expr.source import source
from derive.expr.tree import Count, When
from derive.spec.latex.cursor import Cursor, parted
from derive.spec.latex.entries import Entries, Reading, Written, words
from derive.spec.latex.subscripts import spelling
from derive.spec.latex.tokens import OPENING, Misread
from derive.spec.latex.vocabulary import UNUSUAL, Vocabulary


def is_product(quantity: Reading, found: Written, cursor: Cursor) -> bool:
    """h(1 - h) is a product and h(a) a call, where h is both a function and what it gives."""
    after = Cursor(cursor.tokens[found.end :])
    if after.peek() not in OPENING or quantity.end > found.end:
        return True
    inside = after.bracketed()
    terms, signs = parted(inside, ("+", "-"))
    if any(spelling([it]) == spelling(found.base) for it in inside) and signs:
        return True
    if any(it.text == "-" for it in signs) and terms[0] and quantity.cost < 3 * UNUSUAL:
        raise cursor.misread("this may be a function or a factor. Write \\cdot for a product, or add subscripts.")
    return False


def kronecker(entries: Entries, found: Written, cursor: Cursor, price: float) -> When | None:
    """δ with two indices of one axis."""
    if spelling(found.base) != "δ" or found.upper or price <= 2 * UNUSUAL:
        return None
    for first, end in entries.letters.indices(found.lower, 0):
        second = entries.letters.whole(found.lower[end + (spelling(found.lower[end : end + 1]) == ",") :])
        if second and (price == inf or (first.bare and second.bare)):
            names = (first.bare or "", second.bare or "")
            if len({entries.spans.get(it) or entries.network.indices.get(it) for it in names} - {None}) < 2:
                cursor.at = found.end
                return When((Count(first), Count(second)), ("==",))
    return None


def count(entries: Entries, found: Written, cursor: Cursor, price: float) -> Count | None:
    """A size or an index that stands as a number."""
    for name, end in entries.letters.names(cursor.tokens, cursor.at) if price > UNUSUAL else ():
        is_known = name in (*entries.spans, *entries.network.size_names)
        is_likely = price == inf and spelling(found.base) in entries.letters.in_subscripts
        if (is_known or is_likely) and cursor.at + len(found.base) <= end and cursor.peek(end - cursor.at) != "_":
            cursor.at = end
            return Count(Index.of(name))
    return None


def unknown_symbol(vocabulary: Vocabulary, cursor: Cursor) -> Misread:
    if not cursor.token().is_letter:
        return cursor.unexpected()
    for word, _ in words(cursor.tokens, cursor.at):
        if forms := vocabulary.forms.get(word):
            names = [it for it in dict.fromkeys(it.name for it in forms) if it in vocabulary.written.quantities]
            known = ", ".join(source(vocabulary.written.general(it)[0]) for it in names[:4])
            hint = f" It stands for {known}." if known else ""
            return cursor.misread(f"the subscripts of {word} are missing or do not fit." + hint)
    return cursor.misread(
        f"the notation '{vocabulary.notation.name}' has no {cursor.peek()} for this network. "
        "`derive steps` lists its symbols, and --notation chooses another."
    )
