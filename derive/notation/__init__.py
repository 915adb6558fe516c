"""Symbols and conventions, read from data files."""
