"""The bundled network files."""
