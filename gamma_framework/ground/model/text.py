"""Places in a source file, and text made safe to show."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TypeVar

from attrs import frozen

T = TypeVar("T")

# Control characters, line separators and the marks that reorder text on screen.
_UNSAFE = re.compile(
    "[\x00-\x08\x0a-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


@frozen(order=True)
class Span:
    """A half-open range of bytes."""

    start: int
    end: int

    def covers(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


@frozen(order=True)
class Position:
    """A line and a column, both from 1. Columns count UTF-16 units."""

    line: int
    column: int


def printable(text: str) -> str:
    """One line of text that cannot drive a terminal or start a line of a CI log."""
    line = _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    # CI runners obey `##[` anywhere in a line.
    return line.replace("##[", "##\\[")


def brief(code: str, width: int = 60) -> str:
    """Code on one line, cut to `width` characters."""
    line = " ".join(code.split())
    return line if len(line) <= width else line[: width - 3] + "..."


def counted(number: int, noun: str) -> str:
    """Such as `1 test` or `1,200 tests`."""
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def differing(old: Sequence[T], new: Sequence[T]) -> tuple[int, Sequence[T], Sequence[T]]:
    """How many items both start with, and what is left of each without their common ends."""
    pairs = enumerate(zip(old, new, strict=False))
    head = next((at for at, (a, b) in pairs if a != b), min(len(old), len(new)))
    old, new = old[head:], new[head:]
    pairs = enumerate(zip(reversed(old), reversed(new), strict=False))
    tail = next((at for at, (a, b) in pairs if a != b), min(len(old), len(new)))
    return head, old[: len(old) - tail], new[: len(new) - tail]


def line_ranges(lines: Iterable[int]) -> tuple[tuple[int, int], ...]:
    """The first and the last of each run of consecutive lines."""
    runs = groupby(enumerate(sorted(set(lines))), key=lambda pair: pair[1] - pair[0])
    return tuple((own[0][1], own[-1][1]) for own in (list(run) for _, run in runs))


def some_of(names: Sequence[str], most: int = 3) -> str:
    """The first few, and how many more there are."""
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def seconds_of(text: str) -> float:
    """For a time as `time-budget` takes it, such as `1m 30s`."""
    import humanfriendly

    parts = re.findall(r"[\d.]+\s*[a-z]*", text.lower())
    return sum(float(humanfriendly.parse_timespan(part)) for part in parts)
