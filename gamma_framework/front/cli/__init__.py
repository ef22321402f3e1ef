"""The `gamma` program. Commands are thin: they read options, call the kernel and print."""

from gamma_framework.front.cli.program import main

__all__ = ["main"]
