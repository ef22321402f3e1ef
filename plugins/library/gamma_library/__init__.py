"""Mutators that know what Rust's standard library, and regular expressions, mean."""
