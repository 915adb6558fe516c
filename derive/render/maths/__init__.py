"""The one maths printer."""

from derive.render.maths.boxes import PALETTE, colour_of
from derive.render.maths.printer import Dialect, Maths

__all__ = ["PALETTE", "Dialect", "Maths", "colour_of"]
