"""Convergence: from a schema that may not compile to one that does."""
