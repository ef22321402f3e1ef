"""The rebuild lane: one plain edit and one build for each mutant."""
