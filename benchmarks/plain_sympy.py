"""What one would write without derive: SymPy's diff, doit and latex on the whole loss.

plain_sympy.py steps DEPTH     one first-layer weight of a network with DEPTH hidden layers and symbolic sizes
plain_sympy.py example SHAPE   every weight of a spelt-out network such as 4-5-5-3, in numbers
"""

import random
import sys
from itertools import pairwise

import sympy


def steps(depth: int) -> None:
    n, samples = sympy.symbols("n N", integer=True, positive=True)
    h, g = sympy.Function("h"), sympy.Function("g")
    x, t = sympy.IndexedBase("x"), sympy.IndexedBase("t")
    weights = [sympy.IndexedBase(f"w{layer}") for layer in range(depth + 1)]
    indices = sympy.symbols(f"i0:{depth + 1}", integer=True)
    sizes = sympy.symbols(f"I0:{depth + 1}", integer=True, positive=True)
    signal = x[indices[0], n]
    for layer, weight in enumerate(weights):
        last = layer == depth
        neuron = 1 if last else indices[layer + 1]
        net = sympy.Sum(weight[neuron, indices[layer]] * signal, (indices[layer], 0, sizes[layer]))
        signal = g(net) if last else h(net)
    loss = sympy.Sum((t[n] - signal) ** 2, (n, 1, samples))
    print(sympy.latex(sympy.diff(loss, weights[0][3, 5]).doit()))


def example(shape: str) -> None:
    widths = [int(width) for width in shape.split("-")]
    draw = random.Random(0).uniform
    signals = [sympy.Float(draw(-1, 1)) for _ in range(widths[0])]
    values = {}
    for layer, (before, width) in enumerate(pairwise(widths)):
        rows = [sympy.symbols(f"w{layer}_{neuron}_0:{before + 1}") for neuron in range(width)]
        values |= {weight: sympy.Float(draw(-1, 1)) for row in rows for weight in row}
        nets = [sum(w * value for w, value in zip(row, [1, *signals], strict=True)) for row in rows]
        signals = [1 / (1 + sympy.exp(-net)) for net in nets]
    loss = sum((draw(0, 1) - output) ** 2 for output in signals)
    for weight in values:
        gradient = sympy.diff(loss, weight)
        print(sympy.latex(gradient), gradient.xreplace(values))


if __name__ == "__main__":
    steps(int(sys.argv[2])) if sys.argv[1] == "steps" else example(sys.argv[2])
