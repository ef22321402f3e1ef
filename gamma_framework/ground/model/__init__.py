"""Frozen values with no I/O."""
