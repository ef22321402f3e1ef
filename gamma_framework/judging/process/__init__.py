"""Runs one trial on this host, under its limits and its rules for files."""
