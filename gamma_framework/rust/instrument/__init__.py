"""Puts all mutants into one build, each behind a guard."""
