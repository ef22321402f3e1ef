"""A trial's output, bounded however much it prints."""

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
        """`O_APPEND` does not reach a child, but a handle with no other right to write appends."""
        this = _winapi.GetCurrentProcess()
        with path.open("ab") as file:
            handle = msvcrt.get_osfhandle(file.fileno())
            handle = _winapi.DuplicateHandle(this, handle, this, _APPEND_ONLY, False, 0)
        return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)

else:

    def _appender(path: Path) -> int:
        return os.open(path, os.O_WRONLY | os.O_APPEND)


class Capture:
    """A file rather than a pipe, so that a child which keeps stdout open holds up nothing."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("a+b", buffering=0)
        self.descriptor = _appender(path)
        """For the trial. It shares no position with the reader, and always writes at the end."""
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
