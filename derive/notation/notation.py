"""The conventions of one course or textbook."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Notation:
    name: str = "default"
    bias_as_weight: bool = True  # the bias is weight 0, from a unit fixed at 1
    signal_sign: int = 1  # δ is this times the gradient; with -1 the update adds
    per_sample: bool = False  # δ differentiates one sample's loss
    primed_slopes: bool = False  # results keep σ′(z), where they would have a(1 - a)
    row_vectors: bool = False
