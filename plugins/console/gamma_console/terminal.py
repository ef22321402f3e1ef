"""The only way out to the terminal, so that no user's text can carry an escape."""

import os
import shutil
from collections.abc import Iterable, Sequence
from typing import TextIO

from gamma_framework.api import printable

Piece = str | tuple[str, str]
"""Text, or text and the name of its style."""
Line = Sequence[Piece]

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
        self.interactive = stream.isatty() and os.environ.get("TERM") != "dumb"
        wanted = self.interactive and not os.environ.get("NO_COLOR")
        self._color = color == "always" or (color == "auto" and wanted)

    @property
    def width(self) -> int:
        return shutil.get_terminal_size().columns

    def write(self, lines: Iterable[Line]) -> None:
        self._stream.writelines(f"{self._text(line)}\n" for line in lines)
        self._stream.flush()

    def overwrite(self, line: Line) -> None:
        self._stream.write(f"\r{self._text(line)}\x1b[K")
        self._stream.flush()

    def _text(self, line: Line) -> str:
        return "".join(map(self._piece, line))

    def _piece(self, piece: Piece) -> str:
        text, style = (piece, "") if isinstance(piece, str) else piece
        text = printable(text)
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self._color and style and text else text
