"""Byte offsets as the lines and columns that people and reports use."""

import codecs
import re
from bisect import bisect_right

from gamma_framework.ground.model.text import Position, Span


class Lines:
    """An index of one file's lines."""

    def __init__(self, source: bytes) -> None:
        self._source = source
        self._ascii = source.isascii()
        first = len(codecs.BOM_UTF8) if source.startswith(codecs.BOM_UTF8) else 0
        self._starts = [first, *(found.end() for found in re.finditer(b"\n", source))]

    def position(self, offset: int) -> Position:
        line = max(1, bisect_right(self._starts, offset))
        start = self._starts[line - 1]
        if self._ascii:
            return Position(line, offset - start + 1)
        before = self._source[start:offset].decode()
        return Position(line, len(before.encode("utf-16-le")) // 2 + 1)

    def covered(self, span: Span) -> range:
        """The numbers of the lines that `span` touches."""
        return range(self.position(span.start).line, self.position(span.end).line + 1)

    def start(self, line: int) -> int:
        """The offset of a line; the end of the file for a line past the last."""
        return self._starts[line - 1] if line <= len(self._starts) else len(self._source)
