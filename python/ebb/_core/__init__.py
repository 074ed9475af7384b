"""What any front end needs. Nothing here imports JAX, or the rest of `ebb`."""
