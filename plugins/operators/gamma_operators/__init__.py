"""Mutators for Rust's operators and branch conditions."""
