"""The `gamma` program. Commands are thin: they read options, call the kernel and print."""

from gamma_framework.cli.program import main

__all__ = ["main"]
