"""Takes an even sample of a large table, which can hold more mutants than all the code."""

import re
from collections.abc import Iterator, Sequence, Set

from attrs import frozen

from gamma_framework.ground.syntax.lines import Lines
from gamma_framework.ground.syntax.tree import Node

SAMPLE, SAMPLE_OF_A_DIFF = 8, 256
"""How many entries of a table are mutated, and how many of those that a diff has changed."""

_WORD = re.compile(rb"""'(?:\\.[^']*|[^'\\]+)'|"(?:\\.|[^"\\])*"|\w+""", re.DOTALL)


@frozen
class Sampling:
    most: int = SAMPLE
    changed: Set[int] | None = None
    """If given, only the entries on these lines are candidates."""

    def of(self, entries: Sequence[Node]) -> list[tuple[Node, bool]] | None:
        """The entries to read, and whether each is in the sample. `None` if all of them are."""
        if len(entries) <= self.most:
            return None
        if any(b"|" in e.source[e.start : e.end] and "closure" in str(e.raw) for e in entries):
            # A closure is code, which is never sampled.
            return None
        candidates = entries
        if self.changed is not None:
            lines = Lines(entries[0].source)
            candidates = [e for e in entries if not self.changed.isdisjoint(lines.covered(e.span))]
            if len(candidates) <= self.most:
                return None
        last = len(candidates) - 1
        chosen = {candidates[n * last // (self.most - 1)] for n in range(self.most)}
        return list(_with_namesakes(entries, chosen))[::-1]


def _with_namesakes(entries: Sequence[Node], chosen: Set[Node]) -> Iterator[tuple[Node, bool]]:
    """From the last to the first. An id counts the equal edits before it, so those are read too."""
    later: set[bytes] = set()
    for entry in reversed(entries):
        words = _WORD.findall(entry.source, entry.start, entry.end) or [b""]
        if entry in chosen:
            later.update(words)
            yield entry, True
        elif not later.isdisjoint(words):
            yield entry, False
