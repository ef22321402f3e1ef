"""Strict, versioned codecs, and writes that are whole or absent."""
