"""What the interposer asks, from inside a process. `gamma_rt/interposer` has the other side."""

import errno
import os
import struct
from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import NamedTuple

from gamma_sandbox import journal, programs
from gamma_sandbox.addresses import socket_path
from gamma_sandbox.monitor import TreeMonitor
from gamma_sandbox.paths import as_key

ANSWER = struct.Struct("=i")
WITHOUT_LIBRARY = -1
_HEADER = struct.Struct("=4I")
_TEXTS = 4
_SEARCHES, _NOT_LOADED = 1, 2


class Subject(IntEnum):
    LOADED = 0
    PROGRAM = 1
    OPEN = 2
    MAKE_FOLDER = 3
    REMOVE = 4
    RENAME = 5
    LINK = 6
    METADATA = 7
    MAKE_OTHER = 8
    BIND = 9
    CONNECT = 10
    BIND_ADDRESS = 11
    LOCK = 12


class NamedFile(NamedTuple):
    folder: bytes
    """Where a relative `path` starts. With no `path`, the file that a descriptor refers to."""
    path: bytes
    follows: bool


class Question(NamedTuple):
    subject: Subject
    flags: int
    process: int
    files: tuple[NamedFile, NamedFile]


def with_variables(env: Mapping[str, str], address: str) -> dict[str, str]:
    """Adds those that the interposer hands on to every child."""
    slot = {"GAMMA_TREE_SLOT": env["GAMMA_SLOT"]} if "GAMMA_SLOT" in env else {}
    return {**env, **slot, "GAMMA_CHECKER": address}


def parse(data: bytes) -> Question | None:
    """`None` until all of it has come."""
    texts = data[_HEADER.size :].split(b"\0")
    if len(texts) <= _TEXTS:
        return None
    subject, flags, process, follows = _HEADER.unpack_from(data)
    first = NamedFile(texts[0], texts[1], bool(follows & 1))
    second = NamedFile(texts[2], texts[3], bool(follows & 2))
    return Question(Subject(subject), flags, process, (first, second))


class Respondent:
    """Answers the questions of one launch, one at a time."""

    def __init__(
        self,
        monitor: TreeMonitor,
        library: str,
        check_change: Callable[[TreeMonitor, Question], int],
        limits_unwatched: bool = False,
    ) -> None:
        """With `limits_unwatched`, the system holds the children that cannot load `library`."""
        self._monitor = monitor
        self._library = library
        self._check_change = check_change
        self._limits_unwatched = limits_unwatched
        self._is_loaded = False

    def admit(self, program: str) -> bool:
        """Whether the first program can load the library. Raises `OSError` if it may not run."""
        key = as_key(os.path.realpath(program))
        if programs.can_load(program, self._library):
            self._monitor.append([(journal.AWAITED, key)])
            return True
        if self._monitor.check_unwatched(key):
            raise OSError(errno.EACCES, "its program cannot be watched on this host", program)
        return False

    def answer(self, question: Question) -> int:
        try:
            return self._answer(question)
        except Exception:
            # A refusal is reported, so a failure of Gamma's own is not taken for a kill.
            return self._monitor.refuse(os.path.join(*question.files[0][:2]))

    def _answer(self, question: Question) -> int:
        if question.subject is Subject.LOADED:
            if not self._is_loaded:
                self._is_loaded = True
                self._monitor.append([(journal.LOADED, b"")])
            return 0
        if question.subject is Subject.PROGRAM:
            return self._check_program(question)
        if question.subject in (Subject.CONNECT, Subject.BIND_ADDRESS):
            return self._check_address(question)
        if question.subject is Subject.LOCK:
            # A pipe, or a file that has been removed, has no path for another tree to use.
            if os.path.isabs(path := question.files[0].folder) and os.path.lexists(path):
                self._monitor.sharing.note_file(path)
            return 0
        return self._check_change(self._monitor, question)

    def _check_address(self, question: Question) -> int:
        folder, digits, _ = question.files[0]
        address = bytes.fromhex(digits.decode())
        if question.subject is Subject.BIND_ADDRESS:
            self._monitor.sharing.note_address(address, binds=True)
            return 0
        if path := socket_path(address):
            self._monitor.sharing.note_file(os.path.realpath(os.path.join(folder, path)))
        return self._monitor.check_connection(address)

    def _check_program(self, question: Question) -> int:
        (folder, name, _), (_, search, _) = question.files
        searches = question.flags & _SEARCHES and b"/" not in name
        for place in search.split(b":") if searches else [b""]:
            program = os.fsdecode(os.path.join(folder, place, name))
            if os.path.isfile(program) and os.access(program, os.X_OK):
                break
        else:
            return 0
        if not question.flags & _NOT_LOADED and programs.can_load(program, self._library):
            return 0
        if self._limits_unwatched:
            return WITHOUT_LIBRARY
        return self._monitor.check_unwatched(as_key(os.path.realpath(program))) or WITHOUT_LIBRARY
