"""The builds in which tests meet mutants."""
