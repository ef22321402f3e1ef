"""Measures Gamma against its peers, and checks its verdicts against plain edits."""
