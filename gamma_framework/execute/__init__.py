"""Runs the tests against each mutant, by its guard or by a rebuild."""
