"""The three ways to a network."""

from derive.spec.equations import equations as equations
from derive.spec.layers import layers as layers
from derive.spec.load import load as load
