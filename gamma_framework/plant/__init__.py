"""Hand-written mutations, tried against any test command."""
