"""A whole campaign: its settings, its stages in order, its gates and its publication."""
