"""Mutators that change which code runs."""
