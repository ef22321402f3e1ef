"""A mutant as a diff, with the lines around it."""

from collections.abc import Iterator

from gamma_framework.api import Lines, Mutant

_CONTEXT = 2
_MOST_LINES = 30


def diff_lines(mutant: Mutant, source: bytes) -> Iterator[str]:
    lines = Lines(source)
    first, last = lines.position(mutant.span.start).line, lines.position(mutant.span.end).line
    top = max(1, first - _CONTEXT)
    start, end = lines.start(first), lines.start(last + 1)
    edited = (
        source[start : mutant.span.start]
        + mutant.replacement.encode()
        + source[mutant.span.end : end]
    )
    for sign, number, text in (
        (" ", top, source[lines.start(top) : start]),
        ("-", first, source[start:end]),
        ("+", first, edited if edited.strip() else b""),
        (" ", last + 1, source[end : lines.start(last + 1 + _CONTEXT)]),
    ):
        rows = text.decode().removesuffix("\n").split("\n") if text else []
        for at, row in enumerate(rows[:_MOST_LINES], number):
            yield f"{at:6} {sign} {row.rstrip().expandtabs(4)}".rstrip()
        if len(rows) > _MOST_LINES:
            yield f"{'':6} {sign} ... {len(rows) - _MOST_LINES} more lines"
