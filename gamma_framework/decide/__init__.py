"""Names every verdict of a campaign. It does no I/O."""
