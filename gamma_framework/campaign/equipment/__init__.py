"""What builds and what runs tests, held for the length of a run."""
