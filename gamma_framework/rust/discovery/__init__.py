"""From source files to a population of mutants, with no build."""
