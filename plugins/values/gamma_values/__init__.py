"""Mutators that replace literals and function results."""
