"""A network as ordered, indexed definitions, and its validation."""
