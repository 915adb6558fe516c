"""The public functions, one for each command, and the pages that they give."""

from derive.api.documents import steps as steps
from derive.api.networks import equations as equations
from derive.api.networks import layers as layers
from derive.api.networks import load as load
from derive.api.pages import Pages as Pages
from derive.errors import DeriveError as DeriveError
from derive.model.network import Network as Network
from derive.spec.layers import Layer as Layer
