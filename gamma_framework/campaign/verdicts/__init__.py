"""From a docket to a verdict for each mutant, on this host or on workers."""
