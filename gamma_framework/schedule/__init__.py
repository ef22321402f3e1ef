"""What runs next: the baseline and its census, then the sweep over the mutants."""
