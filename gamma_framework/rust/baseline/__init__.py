"""Runs the tests with no mutant, to learn their cost and coverage."""
