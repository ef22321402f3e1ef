"""A file in memory to which the supervisor appends what a tree did, and which Gamma then reads.

A record is written before its call runs, so the file is complete once the tree has ended. Reading
it needs no answer from the launcher, which may have been killed.
"""

import os
from collections.abc import Sequence

CREATED, CHANGED, REFUSED = b"+", b"~", b"!"

Record = tuple[bytes, bytes]
"""One of the three marks, and a path."""
Paths = tuple[str, ...]


class Writer:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._size = 0

    def append(self, records: Sequence[Record]) -> None:
        data = b"".join(mark + path + b"\0" for mark, path in records)
        while data:
            written = os.pwrite(self._descriptor, data, self._size)
            self._size += written
            data = data[written:]

    def clear(self) -> None:
        if self._size:
            os.ftruncate(self._descriptor, 0)
            self._size = 0


def read(descriptor: int) -> tuple[Paths, Paths, Paths]:
    """What was created, changed and refused, oldest first."""
    if not (size := os.fstat(descriptor).st_size):
        return (), (), ()
    records = os.pread(descriptor, size, 0).split(b"\0")[:-1]

    def marked(mark: bytes) -> Paths:
        return tuple(os.fsdecode(record[1:]) for record in records if record.startswith(mark))

    return marked(CREATED), marked(CHANGED), marked(REFUSED)
