"""The digest by which a stored mutant or listing is tied to its source file."""

import blake3


def digest(source: bytes) -> str:
    return blake3.blake3(source).hexdigest(16)
