"""A mutant as a few lines of diff."""

from collections.abc import Iterator

from gamma_console.terminal import Line
from gamma_framework.api import Lines, Mutant

_MOST_LINES = 4
_MOST_CONTEXT = 100


def small_diff(mutant: Mutant, source: bytes, lines: Lines) -> Iterator[Line]:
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
    for sign, style, rows in (("-", "old", old), ("+", "new", new)):
        shown = rows if len(rows) <= _MOST_LINES else rows[: _MOST_LINES - 1]
        for number, row in enumerate(shown, first):
            start, end = row[:head], row[len(row) - tail :]
            yield [
                (f"{number:>6} ", "faint"),
                (f"{sign} {'...' * (len(start) > _MOST_CONTEXT)}{start[-_MOST_CONTEXT:]}", style),
                (_cut(row[head : len(row) - tail]), f"{style}-part" if head or tail else style),
                (_cut(end), style),
            ]
        if len(shown) < len(rows):
            yield [(f"{'':6} {sign} ... {len(rows) - len(shown)} more lines", "faint")]


def _rows(text: str) -> list[str]:
    return [row.rstrip("\r").expandtabs(4) for row in text.split("\n")]


def _cut(text: str) -> str:
    return text[:_MOST_CONTEXT] + "..." * (len(text) > _MOST_CONTEXT)


def _unchanged(old: str, new: str) -> tuple[int, int]:
    """How many characters two rows share at their start and at their end."""
    head = _shared(old, new)
    return head, _shared(old[head:][::-1], new[head:][::-1])


def _shared(old: str, new: str) -> int:
    differences = (at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1])
    return next(differences, min(len(old), len(new)))
