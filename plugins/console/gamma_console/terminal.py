"""All terminal output goes through here, so that text from the project cannot inject escapes."""

import os
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from gamma_framework.api import printable

Piece = str | tuple[str, str]
"""Text, or text and the name of its style."""
Line = Sequence[Piece]

_PIPE_ROOM = 300
_STYLES = {
    "good": "1;32",
    "bad": "1;31",
    "warn": "1;33",
    "busy": "1;36",
    "strong": "1",
    "faint": "2",
    "old": "31",
    "new": "32",
    "old-part": "1;4;31",
    "new-part": "1;4;32",
}


class Terminal:
    def __init__(self, stream: TextIO, color: str) -> None:
        self._stream = stream
        self._drawn: list[int] = []
        self.rows_written = 0
        self.interactive = stream.isatty() and os.environ.get("TERM") != "dumb"
        wanted = self.interactive and not os.environ.get("NO_COLOR")
        self._color = color == "always" or (color == "auto" and wanted)

    @property
    def width(self) -> int:
        """The width of this stream's own terminal, since the other stream may be a pipe."""
        columns = os.environ.get("COLUMNS", "")
        if columns.isdecimal() and int(columns):
            return int(columns)
        return (
            os.get_terminal_size(self._stream.fileno()).columns if self.interactive else 0
        ) or 80

    def write(self, lines: Iterable[Line]) -> None:
        lines = list(lines)
        self.rows_written += self.height(lines)
        self._stream.writelines(f"{self._text(line)}\n" for line in lines)
        self._stream.flush()

    def height(self, lines: Sequence[Line]) -> int:
        """How many rows they take, after a terminal has wrapped those that are too long."""
        if not self.interactive:
            return len(lines)
        width = self.width
        return sum(max(1, -(-_cells(line) // width)) for line in lines)

    def wrapped(
        self, head: Line, text: str, style: str = "", most: int | None = None
    ) -> Iterator[Line]:
        """`text` in a column beside `head`, cut to `most` rows.

        A pipe gets it unwrapped, so that it can be searched.
        """
        indent = _length(head)
        room = max(20, self.width - indent)
        rows = []
        if self.interactive:
            rows = textwrap.wrap(printable(text), room, break_on_hyphens=False)
            if most and rows[most:]:
                rows[most - 1 :] = [f"{rows[most - 1][: room - 3]}..."]
        elif most and len(text) > most * _PIPE_ROOM:
            text = f"{text[: most * _PIPE_ROOM]}..."
        for number, row in enumerate(rows or [text]):
            yield [*([" " * indent] if number else head), (row, style)]

    def redraw(self, lines: Sequence[Line]) -> None:
        """Replaces what the last call drew. Each line is cut to the width, so that none wraps."""
        width = self.width
        # If the window has become narrower, the old lines have wrapped onto more rows.
        rows = sum(max(1, -(-length // width)) for length in self._drawn)
        cut = [list(_cut(line, width - 1)) for line in lines]
        back = f"\x1b[{rows - 1}A" if rows > 1 else ""
        self._stream.write(f"\r{back}\x1b[J" + "\n".join(map(self._text, cut)))
        self._stream.flush()
        self._drawn = list(map(_length, cut))

    def _text(self, line: Line) -> str:
        return "".join(map(self._piece, line))

    def _piece(self, piece: Piece) -> str:
        text, style = _styled(piece)
        text = printable(text)
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self._color and style and text else text


def _styled(piece: Piece) -> tuple[str, str]:
    return (piece, "") if isinstance(piece, str) else piece


def _length(line: Line) -> int:
    return sum(len(printable(_styled(piece)[0])) for piece in line)


def _cells(line: Line) -> int:
    """At least the width on screen, where a tab or an East Asian character takes several cells."""
    text = "".join(printable(_styled(piece)[0]) for piece in line).expandtabs()
    wide = 0 if text.isascii() else sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide


def _cut(line: Line, room: int) -> Iterator[Piece]:
    for text, style in map(_styled, line):
        yield (shown := printable(text)[:room]), style
        room -= len(shown)
