"""What a tree did. A launcher appends it to a file in memory, which Gamma then reads.

A record is written before its call runs, so the file is complete once the tree has ended. Reading
it needs no answer from the launcher, which may have been killed.
"""

import os
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gamma_sandbox.paths import as_path

CREATED, CHANGED, REFUSED = b"+", b"~", b"!"
CONNECTED, CONNECTION_REFUSED, UNWATCHED = b"@", b"#", b"?"
AWAITED, LOADED = b"(", b")"
"""The first program is unwatched, unless the interposer then says that it has been loaded."""
SHARED, UNSEEN = b"=", b"*"
"""A name that another tree could use too, and a call that could not be inspected."""
COPIED, LEFT = b"&", b"<"
"""Where the changes to a copied folder are held, and a path at which they make a difference."""

RECORDS_READS, READ = b"^", b">"
"""The second has a letter for the kind of read, the name of the program, and a path."""

Record = tuple[bytes, bytes]
"""One of the marks, and a path or an address."""
Append = Callable[[Sequence[Record]], None]
Paths = tuple[str, ...]


class Deeds(NamedTuple):
    """The fields of Gamma's `Writes`."""

    created: Paths = ()
    changed: Paths = ()
    refused: Paths = ()
    connections: Paths = ()
    refused_connections: Paths = ()
    unwatched: Paths = ()
    shared: Paths = ()
    left_in_copy: Paths = ()
    measures_shared: bool = False
    read: tuple[tuple[str, str, str], ...] | None = None


def summary(records: Sequence[Record], *, measures_shared: bool = False) -> Deeds:
    """Only a backend that sees sockets as well as files may say that it `measures_shared`."""
    if not records:
        return Deeds(measures_shared=measures_shared)

    def marked(wanted: bytes, decode: Callable[[bytes], str] = as_path) -> Paths:
        return tuple(decode(text) for mark, text in records if mark == wanted)

    unwatched = marked(UNWATCHED) + (() if marked(LOADED) else marked(AWAITED))
    addresses = marked(CONNECTED, bytes.decode), marked(CONNECTION_REFUSED, bytes.decode)
    files = marked(CREATED), marked(CHANGED), marked(REFUSED)
    saw_all = measures_shared and not unwatched and not marked(UNSEEN)
    read = tuple(map(_read, marked(READ))) if marked(RECORDS_READS) and not marked(UNSEEN) else None
    return Deeds(*files, *addresses, unwatched, marked(SHARED), marked(LEFT), saw_all, read)


def _read(text: str) -> tuple[str, str, str]:
    program, slash, path = text[1:].partition("/")
    return text[0], program, slash + path


if sys.platform != "win32":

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

    def read(descriptor: int) -> list[Record]:
        if not (size := os.fstat(descriptor).st_size):
            return []
        records = os.pread(descriptor, size, 0).split(b"\0")[:-1]
        return [(record[:1], record[1:]) for record in records]
