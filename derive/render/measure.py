"""Estimated sizes of words and formulas, so that one pass of any engine gives a finished page."""

import re
from dataclasses import dataclass

from derive.document.claims import Claim, Side
from derive.expr.tree import Add, Mul, Neg, Reduce
from derive.render import terminal
from derive.render.columns import Extent
from derive.render.maths import Maths
from derive.render.messages import Bold, Mathematics, Run, Words
from derive.render.scripts import is_wide

# Ems in Computer Modern, rounded up.
LETTERS = {
    letter: width
    for letters, width in {
        "ijl.,:;!'’|[]f": 0.31,
        " -": 0.34,
        "rstI()": 0.41,
        "acez": 0.48,
        "0123456789govxyk": 0.52,
        "bdhnpqu": 0.57,
        "mwжмфшщыю": 0.85,
        "MW—…ЖМШЩЮ": 1.1,
    }.items()
    for letter in letters
}
BOLD = 1.16
LINE = 1.25
SUM = re.compile("sum|prod")
FRACTION = re.compile("(?<!t)frac|max")
ROW_END = re.compile(r"\\\\|\\\s")


def ems(text: str) -> float:
    return sum(LETTERS.get(c) or (1.0 if is_wide(c) else 0.62 if c.islower() else 0.8) for c in text)


@dataclass(frozen=True)
class Ruler:
    """Measures in ems, or for a terminal in characters."""

    maths: Maths
    terminal: bool

    def words(self, text: str) -> float:
        return terminal.length(text) if self.terminal else ems(text)

    def formula(self, item: Mathematics) -> float:
        return terminal.length(self.maths.inline(item, "text")) if self.terminal else self.maths.width(item) + 0.3

    def prose(self, runs: tuple[Run, ...]) -> Extent:
        natural = least = 0.0
        for run in runs:
            match run:
                case Words(text):
                    longest = max((self.words(word[:25]) for word in terminal.WORD.findall(text)), default=0)
                    extent = Extent(self.words(text), longest)
                case Bold(inner):
                    plain, scale = self.prose(inner), 1 if self.terminal else BOLD
                    extent = Extent(plain.natural * scale, plain.least * scale)
                case _:
                    extent = Extent(width := self.formula(run), width)
            natural, least = natural + extent.natural, max(least, extent.least)
        return Extent(natural, least)

    def narrowest(self, item: Mathematics) -> float:
        """The widest piece of a formula that is broken wherever it can be."""
        sign = self.words("+ + ")
        match item:
            case Side():
                return self.narrowest(item.expr)
            case Claim(parts) | Add(parts) | Mul(parts):
                return max(map(self.narrowest, parts)) + sign
            case Neg(body) | Reduce(body=body):
                return self.narrowest(body) + sign
        return self.formula(item)


def formula_height(formula: str) -> float:
    """In ems, of displayed LaTeX or Typst."""
    rows = ROW_END.split(formula.replace(r"\ ", " ") if "{" in formula else formula)
    return sum((3.5 if SUM.search(row) else 3 if FRACTION.search(row) else 1.7) + ("underbrace" in row) for row in rows)


def prose_height(natural: float, width: float) -> float:
    return LINE * (1 if natural <= width else natural * 1.1 // width + 1) if natural else 0
