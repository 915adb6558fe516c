"""One builder for each kind of document, and the verifier."""
