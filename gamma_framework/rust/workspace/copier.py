"""Copies entries with their modes and times, and detects changes that Cargo would miss.

Cargo treats a file as unchanged unless it is newer than the last build.
"""

import contextlib
import json
import os
import shutil
import stat
import time
from collections.abc import Iterable
from pathlib import Path

import blake3

from gamma_framework.ground.host import files
from gamma_framework.ground.host.atomic import write_atomically

_UNREADABLE = "unreadable"


class Copier:
    """For one pass over a checkout."""

    def __init__(self, record: Path) -> None:
        self._record = record
        # What the checkout held on earlier passes, by the copy's path. The copy cannot be used for
        # this, since a build may rewrite it. Deleted files stay listed, as they may come back with
        # other content.
        self._before: dict[str, str] = {}
        with contextlib.suppress(OSError, ValueError, TypeError):
            self._before = dict(json.loads(record.read_bytes()))
        self._now = dict(self._before)
        self._change_times: list[int] = []
        self.has_restored = False
        """Whether a copy had changed though its original had not, as when a build writes it."""

    def data(self, original: Path, copy: Path) -> None:
        """Copies a file with its time.

        If we may not read the original, the copy is unreadable too.
        """
        found = original.stat()
        if not os.access(original, os.R_OK):
            files.remove(copy)
            copy.touch()
            content, mode = _UNREADABLE, _denied(found.st_mode)
        else:
            content, mode = _digest(original), _granted(original, stat.S_IRUSR)
            if not (files.is_plain(copy) and _digest(copy) == content):
                self.has_restored |= self._is_as_before(copy, content)
                files.remove(copy)
                shutil.copyfile(original, copy)
        files.set_mode(copy, mode | stat.S_IWUSR * (copy.name == "Cargo.lock"))
        files.set_time(copy, found.st_mtime_ns)
        self._note(copy, content, copy.stat().st_mtime_ns)

    def rust(self, original: Path, copy: Path, keep_content: bool) -> None:
        """Copies a Rust file.

        Its time never goes back, since the last build may have compiled it with guards or an edit.
        """
        modified, now = original.stat().st_mtime_ns, time.time_ns()
        is_new = not os.path.lexists(copy) and str(copy) not in self._before
        content = blake3.blake3(text := original.read_bytes()).hexdigest(16)
        if not (keep_content and files.is_plain(copy)) and files.write(copy, text):
            self.has_restored |= self._is_as_before(copy, content)
        if (is_new and modified <= now) or copy.stat().st_mtime_ns < modified <= now:
            files.set_time(copy, modified)
        files.set_mode(copy, _granted(original, stat.S_IRUSR))
        self._now[str(copy)] = content

    def link(self, original: Path, copy: Path, target: Path) -> None:
        files.link(copy, target, like=original)
        # Cargo uses the time of the link's target, which may be old, so assume the oldest time.
        self._note(copy, str(target), 0)

    def folder(self, original: Path, copy: Path, names: Iterable[str], writable: bool) -> None:
        """Sets a folder's mode and time. Call it once the copy holds exactly `names`."""
        found = original.stat()
        if os.access(original, os.R_OK | os.X_OK):
            mode = _granted(original, stat.S_IRUSR | stat.S_IXUSR)
        else:
            mode = _denied(found.st_mode)
        files.set_mode(copy, mode | stat.S_IRWXU * writable)
        files.set_time(copy, found.st_mtime_ns)
        listing = blake3.blake3(os.fsencode("/".join(sorted(names)))).hexdigest(16)
        self._note(copy, listing, copy.stat().st_mtime_ns)

    def finish(self, target_dir: Path) -> None:
        """Removes the build if Cargo could miss a change, and only then records the changes."""
        is_known = bool(self._before)
        if not is_known or (self._change_times and min(self._change_times) <= _newest(target_dir)):
            files.remove(target_dir)
        if self._now != self._before:
            write_atomically(self._record, json.dumps(self._now).encode())

    def _is_as_before(self, copy: Path, content: str) -> bool:
        return self._before.get(str(copy)) == content and copy.name != "Cargo.lock"

    def _note(self, copy: Path, content: str, modified: int) -> None:
        if self._before.get(str(copy), content) != content:
            self._change_times.append(modified)
        self._now[str(copy)] = content


def _digest(path: Path) -> str:
    hasher = blake3.blake3()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            hasher.update(block)
    return hasher.hexdigest(16)


def _granted(original: Path, bits: int) -> int:
    """The mode for the copy.

    We own the copy, so it needs the owner's `bits` to allow what the original allows us as another
    user.
    """
    mode = stat.S_IMODE(original.stat().st_mode)
    return mode if hasattr(os, "geteuid") and os.geteuid() == 0 else mode | bits


def _denied(mode: int) -> int:
    allows_owner = mode & stat.S_IRUSR and (mode & stat.S_IXUSR or not stat.S_ISDIR(mode))
    return stat.S_IMODE(mode) & ~(stat.S_IRWXU if allows_owner else 0)


def _newest(folder: Path) -> int:
    """The time of the last change to anything in it, or -1 if it holds nothing."""
    paths = (Path(inner, name) for inner, _, names in os.walk(folder) for name in names)
    return max((path.lstat().st_mtime_ns for path in paths), default=-1)
