"""From source to mutants, and from mutants to test executables."""
