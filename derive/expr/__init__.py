"""The expression tree, index arithmetic, the equation language and the bridge to SymPy."""
