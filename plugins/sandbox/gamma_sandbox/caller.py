"""The thread that made a system call: its memory, and the files that its paths name."""

import ctypes
import errno
import os
import stat
import struct
from typing import NamedTuple

from gamma_sandbox.calls import PATH_ONLY
from gamma_sandbox.libc import LIBC, checked

AT_FDCWD = -100
_LONGEST_PATH, _LONGEST_NAME = 4096, 255
_SMALLEST_PAGE = 4096
_MOST_LINKS = 40
_OWN_ENTRIES = (b"/proc/self", b"/proc/thread-self")
# ctypes is slow to make a type for each size of buffer.
_Page = ctypes.c_char * _SMALLEST_PAGE
_SPAN = struct.Struct("PN")
_ONE, _NO_FLAGS = ctypes.c_ulong(1), ctypes.c_ulong(0)
_RESOLVE_NO_SYMLINKS = 4
_WITHOUT_LINKS = struct.pack("=QQQ", PATH_ONLY | os.O_CLOEXEC, 0, _RESOLVE_NO_SYMLINKS)
_OPENAT2, _OPEN_HOW_SIZE = ctypes.c_long(437), ctypes.c_ulong(len(_WITHOUT_LINKS))


class ResolvedPath(NamedTuple):
    path: bytes
    """Absolute, with links resolved."""
    status: os.stat_result | None
    """`None` if nothing is there."""


class CallFailsError(OSError):
    """The call would fail with this errno under any policy, so it is not a refusal."""

    def __init__(self, number: int) -> None:
        super().__init__(number, os.strerror(number))


class Caller:
    def __init__(self, thread: int, *, has_own_mounts: bool) -> None:
        self._thread = thread
        self._entry = b"/proc/%d" % thread
        self.view = self._entry + b"/root" if has_own_mounts else b""
        """A prefix that turns a path into the file that the caller sees at that path."""
        self._texts: dict[int, bytes] = {}

    def read(self, address: int, size: int) -> bytes:
        """At most a page."""
        into = _Page()
        here, there = _SPAN.pack(ctypes.addressof(into), size), _SPAN.pack(address, size)
        if checked(LIBC.process_vm_readv(self._thread, here, _ONE, there, _ONE, _NO_FLAGS)) < size:
            raise CallFailsError(errno.EFAULT)
        return ctypes.string_at(into, size)

    def text(self, address: int) -> bytes:
        if address not in self._texts:
            self._texts[address] = self._read_text(address)
        return self._texts[address]

    def _read_text(self, address: int) -> bytes:
        found = b""
        while len(found) < _LONGEST_PATH:
            # A page at a time, since the next one may not be mapped.
            at = address + len(found)
            more, end, _ = self.read(at, _SMALLEST_PAGE - at % _SMALLEST_PAGE).partition(b"\0")
            found += more
            if end:
                return found
        raise CallFailsError(errno.ENAMETOOLONG)

    def program(self) -> bytes:
        return os.readlink(self._entry + b"/exe")

    def opened(self, descriptor: int) -> ResolvedPath | None:
        """What a descriptor refers to. `None` if that has no path, as a pipe has none."""
        link = self._link(descriptor)
        status = os.stat(link)
        path = os.readlink(link)
        return ResolvedPath(path, status) if status.st_nlink and path.startswith(b"/") else None

    def resolve(
        self, descriptor: int, path: bytes, *, follow: bool, is_root: bool = False
    ) -> ResolvedPath | None:
        """Looks `path` up as the kernel would. `None` if it leads to something with no path.

        `os.path.realpath` would not do, since /dev/stdout leads through the caller's /proc/self.
        """
        if not path:
            raise CallFailsError(errno.ENOENT)
        root = self._folder(self._link(descriptor) if is_root else self._entry + b"/root")
        at = root if path.startswith(b"/") else self.folder(descriptor)
        return self.walk(root, at, path, follow=follow)

    def walk(self, root: bytes, at: bytes, path: bytes, *, follow: bool) -> ResolvedPath | None:
        """As `resolve`, from the folder `at`. Neither that nor `root` has a final slash."""
        names, links = _names(path), 0
        status = None
        while names:
            name, status = names.pop(), None
            if name == b"..":
                at = at if at == root else at.rpartition(b"/")[0]
                continue
            if len(name) > _LONGEST_NAME:
                raise CallFailsError(errno.ENAMETOOLONG)
            step = at + b"/" + name
            if step in _OWN_ENTRIES:
                at = self._entry
                continue
            try:
                status = os.lstat(self.view + step)
            except FileNotFoundError:
                if names:
                    raise
                return ResolvedPath(step, None)
            if not stat.S_ISLNK(status.st_mode) or not (names or follow):
                at = step
                continue
            if (links := links + 1) > _MOST_LINKS:
                raise CallFailsError(errno.ELOOP)
            target, status = os.readlink(self.view + step), None
            if step.startswith(b"/proc/") and _has_no_path(step, target):
                return None
            at = root if target.startswith(b"/") else at
            names += _names(target)
        return ResolvedPath(at or b"/", status or os.lstat(self.view + at + b"/"))

    def folder(self, descriptor: int) -> bytes:
        """The path of the folder that a descriptor refers to, with no final slash."""
        return self._folder(self._link(descriptor))

    def _link(self, descriptor: int) -> bytes:
        return self._entry + (b"/cwd" if descriptor == AT_FDCWD else b"/fd/%d" % descriptor)

    def _folder(self, link: bytes) -> bytes:
        """With no final slash, so the root is empty."""
        try:
            path = os.readlink(link)
        except FileNotFoundError:
            raise CallFailsError(errno.EBADF) from None
        if not path.startswith(b"/"):
            raise CallFailsError(errno.ENOTDIR)
        return path.rstrip(b"/")


def passes_no_link(path: bytes) -> bool:
    """Whether no link is on an absolute path, as far as that exists. Before Linux 5.6, false."""
    descriptor = LIBC.syscall(_OPENAT2, _NO_FLAGS, path, _WITHOUT_LINKS, _OPEN_HOW_SIZE)
    if descriptor < 0:
        return ctypes.get_errno() == errno.ENOENT
    os.close(descriptor)
    return True


def _names(path: bytes) -> list[bytes]:
    """The components of `path`, in reverse order."""
    return [name for name in reversed(path.split(b"/")) if name and name != b"."]


def _has_no_path(link: bytes, target: bytes) -> bool:
    """True for a link in /proc to a pipe, a socket or a file that is in no folder."""
    if target.startswith(b"/"):
        return os.stat(link).st_nlink == 0
    return b":" in target
