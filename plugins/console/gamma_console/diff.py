"""A mutant as a few lines of diff."""

from collections.abc import Iterator

from gamma_console.terminal import Line
from gamma_framework.api import Lines, Mutant, counted

MOST_LINES = 4
_GUTTER = 9
_PIPE_ROOM = 200


def small_diff(
    mutant: Mutant, source: bytes, lines: Lines, width: int | None, most: int = MOST_LINES
) -> Iterator[Line]:
    """A line that is too long is cut at its ends, so that the edit stays visible.

    Each side takes at most `most` lines.
    """
    room = max(20, width - _GUTTER) if width else _PIPE_ROOM
    before = source[lines.start(mutant.start.line) : mutant.span.start].decode()
    after = source[mutant.span.end : lines.start(mutant.end.line + 1)].decode().rstrip()
    old = _rows(before + mutant.original + after)
    new = _rows(before + mutant.replacement + after)
    first = mutant.start.line
    while len(old) > 1 and len(new) > 1 and old[0] == new[0]:
        old, new, first = old[1:], new[1:], first + 1
    while len(old) > 1 and len(new) > 1 and old[-1] == new[-1]:
        old, new = old[:-1], new[:-1]
    new = new if any(map(str.strip, new)) else []
    indent = min((len(row) - len(row.lstrip()) for row in old + new if row.strip()), default=0)
    old, new = [row[indent:] for row in old], [row[indent:] for row in new]
    head, tail = _unchanged(old[0], new[0]) if len(old) == len(new) == 1 else (0, 0)
    longest = max(map(len, old + new))
    skipped = max(0, min(longest - room, head - room // 3))
    for sign, style, rows in (("-", "old", old), ("+", "new", new)):
        shown = rows if len(rows) <= most else rows[: max(1, most - 1)]
        more = f"... {counted(len(rows) - len(shown), 'more line')}" * (len(shown) < len(rows))
        beside = f" {more}" if more and most == 1 else ""
        fits = max(10, room - len(beside))
        for number, row in enumerate(shown, first):
            shown_row = f"...{row[skipped + 3 :]}" if skipped else row
            shown_row = shown_row if len(shown_row) <= fits else f"{shown_row[: fits - 3]}..."
            start, end = head - skipped, len(row) - tail - skipped
            yield [
                (f"{number:>6} ", "faint"),
                (f"{sign} {shown_row[:start]}", style),
                (shown_row[start:end], f"{style}-part" if head or tail else style),
                (shown_row[end:], style),
                (beside, "faint"),
            ]
        if more and not beside:
            yield [(f"{'':6} {sign} {more}", "faint")]


def _rows(text: str) -> list[str]:
    return [row.rstrip("\r").expandtabs(4) for row in text.split("\n")]


def _unchanged(old: str, new: str) -> tuple[int, int]:
    """How many characters two rows share at their start and at their end."""
    head = _shared(old, new)
    return head, _shared(old[head:][::-1], new[head:][::-1])


def _shared(old: str, new: str) -> int:
    differences = (at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1])
    return next(differences, min(len(old), len(new)))
