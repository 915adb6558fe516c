"""Verified documents as text: the maths printer, messages, formats and PDF engines."""
