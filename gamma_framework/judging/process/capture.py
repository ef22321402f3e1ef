"""Captures a trial's output, and keeps only the end of a long one."""

import os
import sys
from pathlib import Path

KEPT_BYTES = 1 << 20

if sys.platform == "win32":
    import _winapi
    import msvcrt

    # FILE_GENERIC_WRITE and FILE_READ_ATTRIBUTES, without FILE_WRITE_DATA.
    _APPEND_ONLY = 0x120194

    def _appender(path: Path) -> int:
        """A child does not inherit `O_APPEND`, so give it a handle that can only append."""
        this = _winapi.GetCurrentProcess()
        with path.open("ab") as file:
            handle = msvcrt.get_osfhandle(file.fileno())
            handle = _winapi.DuplicateHandle(this, handle, this, _APPEND_ONLY, False, 0)
        return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)

else:

    def _appender(path: Path) -> int:
        return os.open(path, os.O_WRONLY | os.O_APPEND)


class Capture:
    """Uses a file and not a pipe, so that a child which keeps stdout open cannot block Gamma."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("a+b", buffering=0)
        self.descriptor = _appender(path)
        """The trial writes to this. It always appends, and does not share the reader's position."""
        self._kept = b""

    def trim(self) -> None:
        if os.fstat(self._file.fileno()).st_size > 4 * KEPT_BYTES:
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
        if not self._file.closed:
            os.close(self.descriptor)
        self._file.close()
