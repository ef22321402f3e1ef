"""Runs many test processes at once, and keeps them from disturbing each other."""
