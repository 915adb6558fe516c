"""Step-by-step, numerically checked derivations of backpropagation."""
