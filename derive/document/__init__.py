"""Claims and blocks, as plain data."""
