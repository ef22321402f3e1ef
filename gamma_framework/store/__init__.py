"""What Gamma keeps between runs: the journal, the history and the hints."""
