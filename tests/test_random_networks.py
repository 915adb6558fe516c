"""A document exists only once finite differences have confirmed each of its lines."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from random_networks import equation_networks, layer_networks

import derive
from derive.notation.load import presets

quick = settings(
    max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
details = st.sampled_from(["brief", "normal", "full"])
networks = st.one_of(equation_networks(), layer_networks())


@quick
@given(networks, st.sampled_from(presets()), details, st.booleans(), st.data())
def test_any_entry_has_a_checked_derivation(network, notation, detail, named, data):
    quantity = data.draw(st.sampled_from(list(network.quantities.values())))
    first = ",".join(str(axis.low) for axis in quantity.axes)
    target = f"{quantity.name}[{first}]" if named and first else quantity.name
    pages = derive.steps(network, target, notation=notation, detail=detail)
    assert pages.json()["steps"]
    assert "checked numerically" in pages.latex()


@quick
@given(networks, st.sampled_from(presets()), details)
def test_any_network_has_a_checked_backward_pass(network, notation, detail):
    pages = derive.backprop(network, notation=notation, detail=detail)
    gradients = pages.json()["gradients"]
    assert set(network.parameters) <= set(gradients)
    assert not network.stack or all(it["matrix"] for it in gradients.values())
    assert "checked numerically" in pages.markdown()
