"""Programs built from JAX libraries. A package, since workloads/ has an export.py too."""
