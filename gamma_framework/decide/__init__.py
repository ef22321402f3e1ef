"""Names every verdict. It does no I/O."""
