"""Jinja templates for each format, notations, and messages for each language."""
