"""What a reader should be told about the values that a run meets."""

from typing import Literal, TypeAlias

Remark: TypeAlias = Literal["kink", "edge", "tie", "dead", "saturated"]

BENT = ("relu", "abs", "step")  # these have no slope at 0
SQUASHING = ("sigmoid", "tanh")
SATURATED = 8  # the size of an argument past which they are flat
CORNERS: tuple[Remark, ...] = ("kink", "edge", "tie")  # where nudging gives no slope
