"""The public functions, one for each command, and the pages that they give."""
