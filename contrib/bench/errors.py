"""The failure that the benchmark reports without a traceback."""


class BenchError(Exception):
    """Its text is the whole message."""
