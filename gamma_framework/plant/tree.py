"""One worker's copy of the project: edits go in, and everything is put back."""

import contextlib
import os
import shutil
import stat
import time
from pathlib import Path

from attrs import frozen

from gamma_framework.plant.spec import Mutation
from gamma_framework.workspace import files, links
from gamma_framework.workspace.inventory import REPOSITORIES
from gamma_framework.workspace.scratch import Scratch
from gamma_framework.workspace.snapshot import TreeSnapshot

# The clock that stamps files can lag the one that we read by a tick.
_CLOCK_LAG = 0.02


class NotPlantedError(Exception):
    """Says why an edit is not on disk."""


@frozen
class Edit:
    path: Path
    before: bytes
    after: bytes
    mode: int

    def is_undone(self) -> bool:
        with contextlib.suppress(OSError):
            return self.path.is_file() and self.path.read_bytes() == self.before
        return False


class Copy:
    def __init__(self, original: Path, folder: Path, excluded: Path) -> None:
        self._original = original
        scratch = Scratch(original, folder)
        scratch.sync((), [excluded], ignored=True)
        self.root = scratch.root
        if not (original / "target").is_dir() or (original / "target/CACHEDIR.TAG").exists():
            # Cargo tags only a folder that it made, and only a tagged one outlasts `restore`.
            with contextlib.suppress(OSError):
                (self.root / "target").rmdir()
        self._complete()
        self._watch = TreeSnapshot.start([self.root], folder / "backup")
        self._stamps: dict[Path, int] = {}
        self._planted: Edit | None = None
        self._used = time.time()

    def plant(self, mutation: Mutation) -> Edit:
        """Puts the tree back as it was copied, and then makes this one edit."""
        self._restore()
        try:
            edit = self._edit(mutation)
            self._planted = edit
            self._write(edit, edit.after)
            if edit.path.read_bytes() != edit.after:
                raise NotPlantedError("the edit was not on disk when it was read back")
        except OSError as error:
            raise NotPlantedError(f"{mutation.file}: {error.strerror or error}") from None
        return edit

    def mark_used(self) -> None:
        """To be called when a build in this tree has ended."""
        self._used = time.time()

    def _edit(self, mutation: Mutation) -> Edit:
        if not mutation.old:
            raise NotPlantedError("`old` is empty")
        if mutation.old == mutation.new:
            raise NotPlantedError("`old` and `new` are the same")
        path = self._locate(mutation.file)
        before, old = path.read_bytes(), mutation.old.encode()
        if old not in before:
            crlf = old.replace(b"\n", b"\r\n") in before
            hint = ", whose lines end in CRLF" if crlf else ""
            raise NotPlantedError(f"`old` is not in {mutation.file}{hint}")
        after = before.replace(old, mutation.new.encode(), 1)
        return Edit(path, before, after, stat.S_IMODE(path.stat().st_mode))

    def _locate(self, file: str) -> Path:
        if "\0" in file:
            raise NotPlantedError("`file` holds a NUL character")
        real = Path(os.path.realpath(self._original / file))
        if not real.is_relative_to(self._original):
            raise NotPlantedError(f"{file} is outside the root")
        path = self.root / real.relative_to(self._original)
        if not _is_direct(path) or REPOSITORIES.intersection(path.relative_to(self.root).parts):
            raise NotPlantedError(f"{file} is not part of the copy")
        if not path.is_file():
            raise NotPlantedError(f"{file} is not {'in the copy' if real.is_file() else 'a file'}")
        return path

    def _restore(self) -> None:
        self._watch.restore()
        # A build cache outlasts that, and may hold a mutant. So no edited file gets older again.
        for path, stamp in self._stamps.items():
            if _is_direct(path) and path.is_file():
                os.utime(path, ns=(stamp, stamp))
        if (edit := self._planted) and _is_direct(edit.path):
            self._write(edit, edit.before)
        self._planted = None

    def _write(self, edit: Edit, content: bytes) -> None:
        # Python's bytecode and some makes count whole seconds. A time in the future would spare
        # the wait, but other build tools refuse one or loop on it.
        time.sleep(min(1 + _CLOCK_LAG, max(0, int(self._used) + 1 + _CLOCK_LAG - time.time())))
        with files.writable(edit.path.parent):
            files.remove(edit.path)
            edit.path.write_bytes(content)
        edit.path.chmod(edit.mode)
        self._stamps[edit.path] = edit.path.stat().st_mtime_ns

    def _complete(self) -> None:
        """Gives files their own times, by which `make` tells stale output, and adds virtualenvs."""
        for name, folders, names in os.walk(self.root):
            folder = Path(name)
            source = self._original / folder.relative_to(self.root)
            folders[:] = [
                inner
                for inner in folders
                if inner not in REPOSITORIES and not links.is_link(folder / inner)
            ]
            for file in names:
                if not links.is_link(folder / file):
                    with contextlib.suppress(FileNotFoundError):
                        found = (source / file).stat()
                        os.utime(folder / file, ns=(found.st_atime_ns, found.st_mtime_ns))
            # Some tools tag a virtualenv as a cache, though no test run would rebuild it.
            for marker in source.glob("*/pyvenv.cfg"):
                if not os.path.lexists(copy := folder / marker.parent.name):
                    with files.writable(folder):
                        shutil.copytree(marker.parent, copy, symlinks=True)


def _is_direct(path: Path) -> bool:
    """A link on the way could lead back to the user's files."""
    return Path(os.path.realpath(path)) == path
