"""Hypothesis strategies for networks that nobody wrote down."""

from hypothesis import strategies as st

import derive

FUNCTIONS = ["sigmoid", "tanh", "relu", "softplus", "sin", "linear", "abs", "f", "own"]

# Each makes a vector over 1..J from earlier ones, {a} and {b}. {n} numbers its own parameters.
STAGES = [
    "sum(m=1..J, W{n}[j,m] * {a}[m]) + c{n}[j]",
    "{f}(sum(m=1..J, W{n}[j,m] * {a}[m]))",
    "sum(m=1..J, T[m,j] * {a}[m]) + sum(m=1..J, T[j,m] * {b}[m])",
    "{f}({a}[j])",
    "{a}[j] + {f}({b}[j])",
    "{a}[j] * {b}[j] - 0.5 * {a}[j]^3",
    "exp({a}[j] / tau) / sum(m=1..J, exp({a}[m] / tau))",
    "({a}[j] - sum(m=1..J, {a}[m]) / J) / sqrt(1 + {b}[j]^2)",
    "max({a}[j], g{n} * {b}[j])",
    "min(relu({a}[j]), 2) + sign({b}[j])",
    "when(j >= 2) * exp({a}[j]) / sum(m=1..j, exp({a}[m]))",
    "{a}[j] - max(m=1..J, {b}[m] + c{n}[m])",
    "sum(m=1..j, {a}[m] * c{n}[m])",
    "sum(k=0..2, when(1 <= j + k - 1 <= J) * v{n}[k] * {a}[j + k - 1])",
    "{a}[J + 1 - j] * {b}[1]",
    "{a}[j] * prod(m=1..J, 1 + {b}[m]^2)",
    "(2 + sin({a}[j]))^{b}[j]",
    "when(j != 1) * {a}[j] + {f}'({b}[j]) * c{n}[j]",
]
RECURRENCES = [
    ["h{n}[0] = 0", "h{n}[j] = {f}(g{n} * h{n}[j-1] + {a}[j])"],
    ["h{n}[J+1] = {b}[1]", "h{n}[j] = {a}[j] * tanh(h{n}[j+1])"],
    ["h{n}[j] = {a}[j] + sum(m=1..j-1, c{n}[m] * tanh(h{n}[m]))"],
]
LOSSES = [
    "sum(j=1..J, ({a}[j] - t[j])^2) / 2",
    "sum(j=1..J, t[j] * {a}[j] + {b}[j]^2) / J",
    "log(sum(j=1..J, exp({a}[j]))) - sum(j=1..J, t[j] * {a}[j])",
]


@st.composite
def equation_networks(draw):
    lines, names = ["own(u) = u * sigmoid(2 * u)"], ["x"]
    for n in range(draw(st.integers(1, 3))):
        slots = {"n": n, "a": names[-1], "b": draw(st.sampled_from(names)), "f": draw(st.sampled_from(FUNCTIONS))}
        stage = draw(st.sampled_from([[f"h{{n}}[j] = {it}"] for it in STAGES] + RECURRENCES))
        lines += [line.format(**slots) for line in stage]
        names.append(f"h{n}")
    lines.append("L = " + draw(st.sampled_from(LOSSES)).format(a=names[-1], b=draw(st.sampled_from(names))))
    return derive.equations(*lines, functions=["f"], indices={"j": "1..J"})


@st.composite
def layer_networks(draw):
    sizes = st.sampled_from([1, 2, 3, 7, "P"])
    biases = st.sampled_from([True, False, "shared"])
    hidden = st.builds(derive.Layer, sizes, st.sampled_from(FUNCTIONS[:-1]), biases)
    size, activation, loss = draw(
        st.sampled_from(
            [
                (1, "linear", "squared"),
                (2, "f", "half-squared"),
                ("Q", "tanh", "absolute"),
                (1, "sigmoid", "binary-cross-entropy"),
                (3, "softmax", "cross-entropy"),
                ("Q", "softmax", "squared"),
            ]
        )
    )
    samples = draw(st.sampled_from([{}, {"samples": "N"}, {"samples": 3, "reduction": "mean"}]))
    layers = [*draw(st.lists(hidden, max_size=3)), derive.Layer(size, activation, draw(biases))]
    return derive.layers(draw(sizes), layers, loss=loss, functions=["f"], **samples)
