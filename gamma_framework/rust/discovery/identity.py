"""Mutant ids, which survive reformatting and edits elsewhere. Users store them."""

from collections import Counter

import blake3

from gamma_framework.ground.syntax.tokens import tokens


class Namer:
    """Names the edits of one file. They must come in source order, before any is filtered out."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._seen: Counter[str] = Counter()

    def name(
        self, item_path: str, mutator: str, original: str, replacement: str, apart: bool = False
    ) -> str:
        """Code that an earlier release could not read is counted `apart`, so that no id moves."""
        parts = (
            self._file,
            item_path,
            mutator,
            *(" ".join(tokens(t)) for t in (original, replacement)),
        )
        key = "".join(f"{len(part)}:{part}" for part in parts) + "+" * apart
        self._seen[key] += 1
        return blake3.blake3(f"{key}#{self._seen[key]}".encode()).hexdigest(6)
