"""Gamma, a mutation tester for Rust. Plugins import `gamma_framework.api` and nothing else."""

__version__ = "0.1.0"
