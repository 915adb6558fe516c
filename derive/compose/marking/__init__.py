"""Marking: whether a person's answer is right, and if not, which mistake it holds."""
