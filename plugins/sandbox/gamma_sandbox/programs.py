"""Tells from a program's file whether the interposer would see the calls that it makes."""

import os
import stat
import struct
import sys
from functools import lru_cache

_HEAD = 4096
_MOST_INTERPRETERS = 5
_ELF, _MACH_O, _UNIVERSAL, _PE = b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ"
_INTERPRETER_SEGMENT = 3
_GO_NOTE = b"\4\0\0\0Go\0\0"
_ARM64E = (0x0100000C, 2)
_APPLE_FOLDERS = ("/System/", "/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/libexec/")


def can_load(program: str, library: str) -> bool:
    """True too for a program that cannot start at all."""
    try:
        for _ in range(_MOST_INTERPRETERS):
            head = _head(program)
            if not (head.startswith(b"#!") and (words := head[2:].partition(b"\n")[0].split())):
                return not _is_privileged(program) and _fits(program, head, library)
            program = os.fsdecode(words[0])
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return True
    except (OSError, ValueError, struct.error):
        return False
    return True


def _head(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read(_HEAD)


def _is_privileged(program: str) -> bool:
    """The loader ignores its variables for a program that changes its user or group."""
    if sys.platform == "win32":
        return False
    status = os.stat(program)
    return bool(
        (status.st_mode & stat.S_ISUID and status.st_uid != os.getuid())
        or (status.st_mode & stat.S_ISGID and status.st_gid != os.getgid())
    )


def _fits(program: str, head: bytes, library: str) -> bool:
    if head.startswith(_ELF):
        # Go makes its system calls without the C library.
        if _machines(head) != _library_machines(library) or _GO_NOTE in head:
            return False
        loader = _loader(program, head)
        return bool(loader) and (b"musl" not in loader) == _uses_glibc(library)
    if head.startswith((_MACH_O, _UNIVERSAL)):
        is_apples = os.path.realpath(program).startswith(_APPLE_FOLDERS)
        return not is_apples and _library_machines(library) <= _machines(head)
    return not head.startswith(_PE) or _machines(head) == _library_machines(library)


def _machines(head: bytes) -> frozenset[object]:
    if head.startswith(_ELF):
        return frozenset([head[4:6] + head[18:20]])
    if head.startswith(_PE):
        (headers,) = struct.unpack_from("<I", head, 0x3C)
        return frozenset([head[headers + 4 : headers + 6]])
    if head.startswith(_MACH_O):
        slices = [struct.unpack_from("<IB", head, 4)]
    else:
        (count,) = struct.unpack_from(">I", head, 4)
        slices = [struct.unpack_from(">I3xB", head, 8 + 20 * number) for number in range(count)]
    # macOS prefers the arm64e part of a program, and ends it if a library has no such part.
    return frozenset() if _ARM64E in slices else frozenset(kind for kind, _ in slices)


def _loader(program: str, head: bytes) -> bytes:
    """Empty if the program is linked statically."""
    table, size, count = struct.unpack_from("=Q14xHH", head, 32)
    with open(program, "rb") as file:
        file.seek(table)
        segments = file.read(size * count)
        for at in range(0, len(segments), size):
            kind, start, length = struct.unpack_from("=I4xQ16xQ", segments, at)
            if kind == _INTERPRETER_SEGMENT:
                file.seek(start)
                return file.read(min(length, _HEAD))
    return b""


@lru_cache(maxsize=4)
def _library_machines(library: str) -> frozenset[object]:
    return _machines(_head(library))


@lru_cache(maxsize=4)
def _uses_glibc(library: str) -> bool:
    with open(library, "rb") as file:
        return b"GLIBC_" in file.read()
