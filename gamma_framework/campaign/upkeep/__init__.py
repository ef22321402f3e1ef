"""Between campaigns: hints, suppressions and the check of a host."""
