"""Translates cargo-mutants' configuration into `gamma.toml`. No I/O."""
