"""Finds the installed plugins, checks them, and makes the ones that a run needs."""
