"""A trial's output, bounded however much it prints."""

import os
from pathlib import Path

KEPT_BYTES = 1 << 20


class Capture:
    """A file rather than a pipe, so that a child which keeps stdout open holds up nothing."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("a+b", buffering=0)
        self._kept = b""

    @property
    def descriptor(self) -> int:
        return self._file.fileno()

    def trim(self) -> None:
        if os.fstat(self.descriptor).st_size > 4 * KEPT_BYTES:
            self._kept = self.take()

    def take(self) -> bytes:
        """The last `KEPT_BYTES` of all that was written since the last call."""
        size = self._file.seek(0, os.SEEK_END)
        self._file.seek(max(0, size - KEPT_BYTES))
        output = self._kept + self._file.read(min(size, KEPT_BYTES))
        self._file.truncate(0)
        self._kept = b""
        return output[-KEPT_BYTES:]

    def close(self) -> None:
        self._file.close()
