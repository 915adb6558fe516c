"""Pieces dealt onto slides by their estimated height."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from derive.render.layout import Piece

ROOM = 21  # ems below a slide's title
SQUEEZE = 4  # a slide is scaled down by this many, rather than split a piece
DISPLAYS = ("equations", "result", "table", "bullets", "figure")


@dataclass
class Slide:
    title: str
    pieces: list[Piece] = field(default_factory=list)

    @property
    def room(self) -> float:
        return ROOM - sum(piece.height for piece in self.pieces)

    @property
    def reveals(self) -> list[list[Piece]]:
        """What appears together: a step, or a sentence with what it introduces."""
        groups: list[list[Piece]] = []
        for piece in self.pieces:
            if not groups or not (introduces(groups[-1][-1], piece) or piece.kind == "checked"):
                groups.append([])
            groups[-1].append(piece)
        return groups


def introduces(before: Piece, piece: Piece) -> bool:
    return before.kind == "paragraph" and piece.kind in DISPLAYS


def deal(pieces: Iterable[Piece], title: str, continued: Callable[[str], str]) -> list[Slide]:
    """A heading starts a slide and is its title. A piece is split only where no slide could hold it whole."""
    slides = [Slide(title)]
    for piece in pieces:
        if piece.kind == "checked":  # too little for a slide of its own
            slides[-1].pieces.append(piece)
            continue
        if piece.kind in ("heading", "page_break"):
            title = piece.text or title
            slides.append(Slide(title))
            continue
        rest: Piece | None = piece
        while rest:
            slide = slides[-1]
            introduction = slide.pieces[-1:] if slide.pieces and introduces(slide.pieces[-1], rest) else []
            alone = len(slide.pieces) == len(introduction)
            room = slide.room + SQUEEZE if alone and rest.height <= slide.room + SQUEEZE else slide.room
            first, more = rest.split(room)
            too_tall = rest.height > ROOM + SQUEEZE
            if (first.height <= room and (too_tall or not more)) or not slide.pieces:
                slide.pieces.append(first)
                rest = more
                introduction = []
            if rest:
                moved = [] if alone else introduction
                del slide.pieces[len(slide.pieces) - len(moved) :]
                slides.append(Slide(continued(title), moved))
    return [slide for slide in slides if slide.pieces]
