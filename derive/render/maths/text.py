"""Rows as Unicode text for a terminal."""

import unicodedata

from derive.notation.symbol import ACCENTS, Glyph
from derive.render.maths.boxes import (
    Box,
    Bracket,
    Break,
    Coloured,
    Line,
    Operator,
    Pile,
    Root,
    Row,
    Scripts,
    Sign,
    Space,
    Style,
)

_LOWER = dict(zip("0123456789+−=(),aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎,ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True))
_UPPER = dict(
    zip("0123456789+−()⊤abcdefghijklmnoprstuvwxyzDKLNT", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ᵀᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᴰᴷᴸᴺᵀ", strict=True)
)
_NAMES = {"sum": "Σ", "prod": "Π"}
_CALLIGRAPHIC = dict(zip("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "𝒜ℬ𝒞𝒟ℰℱ𝒢ℋℐ𝒥𝒦ℒℳ𝒩𝒪𝒫𝒬ℛ𝒮𝒯𝒰𝒱𝒲𝒳𝒴𝒵", strict=True))
_BOLD_FROM = {"A": "𝐀", "a": "𝐚", "0": "𝟎", "Α": "𝚨", "α": "𝛂"}


def write(row: Row, *, tight: bool = False) -> str:
    """`tight` leaves out the spaces round signs."""
    return _spaced(row, tight).strip()


def aligned(lines: list[Line], style: Style) -> str:
    column = max(width(line.left, style) for line in lines)
    padded = (" " * int(column - width(line.left, style)) + _spaced(line.left + line.right) for line in lines)
    return "\n".join(line.rstrip() for line in padded)


def width(row: Row, style: Style) -> float:
    """In a terminal's columns."""
    letters = (letter for letter in _spaced(row) if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in letters)


def _spaced(row: Row, tight: bool = False) -> str:
    return "".join(_box(box, tight) for box in row)


def _box(box: Box, tight: bool) -> str:
    match box:
        case Glyph(text, font, bold, accents):
            letters = (
                "".join(map(_bold, text)) if bold else _CALLIGRAPHIC.get(text, text) if font == "calligraphic" else text
            )
            return unicodedata.normalize("NFC", letters + "".join(ACCENTS[accent] for accent in accents))
        case Sign(text, kind):
            return text if tight or kind == "prefix" else f"{text} " if kind == "comma" else f" {text} "
        case Scripts(lower, upper, primes):
            return "′" * primes + _script(upper, _UPPER, "^") + _script(lower, _LOWER, "_")
        case Break(_, kept) | Coloured(kept):
            return _spaced(kept, tight)
        case Bracket(text):
            return text
        case Space(size):
            return " " if size == "thin" else "   "
        case Root(body):
            return f"√({write(body)})"
        case Operator(name, index, low, high):
            over = f"{write(index)}={write(low, tight=True)}..{write(high, tight=True)}"
            return f"{_NAMES.get(name, name)}_{{{over}}} "
        case Pile(rows):
            return "[" + ", ".join(map(write, rows)).replace("⋮", "…") + "]ᵀ"
    raise TypeError(f"{box!r} does not fit on one level")


def _script(row: Row, small: dict[str, str], sign: str) -> str:
    text = write(row, tight=True)
    if all(letter in small for letter in text):
        return "".join(small[letter] for letter in text)
    return (
        sign + text if len(text) == 1 or (text[0] + text[-1] == "[]" and text.count("[") == 1) else f"{sign}{{{text}}}"
    )


def _bold(letter: str) -> str:
    for first, bold in _BOLD_FROM.items():
        candidate = chr(ord(bold) + max(0, min(ord(letter) - ord(first), 25)))
        if unicodedata.normalize("NFKC", candidate) == letter:
            return candidate
    return letter
