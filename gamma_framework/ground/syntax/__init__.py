"""Rust source as trees and tokens, and the facts that can be read from it."""
