"""Evaluation, sampling and finite differences. Nothing here calls the calculus."""
