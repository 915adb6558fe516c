"""The chain rule: links, paths, error signals and their simplification."""
