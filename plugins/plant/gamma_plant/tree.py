"""Makes one mutation at a time in a worker's copy of the project."""

import contextlib
import os
import stat
import time
from pathlib import Path

from attrs import frozen

from gamma_framework.api import FolderCopy
from gamma_plant.files import is_part_of, prepare_copy, replace_file
from gamma_plant.spec import Mutation

# The clock that stamps files can lag the one that we read by a tick.
_CLOCK_LAG = 0.02


class NotPlantedError(Exception):
    """Says why an edit is not on disk."""


@frozen
class PlantedEdit:
    path: Path
    before: bytes
    after: bytes
    mode: int

    def is_undone(self) -> bool:
        with contextlib.suppress(OSError):
            return self.path.is_file() and self.path.read_bytes() == self.before
        return False


class EditedCopy:
    def __init__(self, original: Path, copy: FolderCopy) -> None:
        prepare_copy(original, copy.root)
        copy.save()
        self._original = original
        self._copy = copy
        self._stamps: dict[Path, int] = {}
        self._planted: PlantedEdit | None = None
        self._used = time.time()

    def plant(self, mutation: Mutation) -> PlantedEdit:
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

    def _edit(self, mutation: Mutation) -> PlantedEdit:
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
        return PlantedEdit(path, before, after, stat.S_IMODE(path.stat().st_mode))

    def _locate(self, file: str) -> Path:
        if "\0" in file:
            raise NotPlantedError("`file` holds a NUL character")
        real = Path(os.path.realpath(self._original / file))
        if not real.is_relative_to(self._original):
            raise NotPlantedError(f"{file} is outside the root")
        path = self._copy.root / real.relative_to(self._original)
        if not is_part_of(self._copy.root, path):
            raise NotPlantedError(f"{file} is not part of the copy")
        if not path.is_file():
            raise NotPlantedError(f"{file} is not {'in the copy' if real.is_file() else 'a file'}")
        return path

    def _restore(self) -> None:
        self._copy.restore()
        # Build caches are kept and may hold a mutant, so edited files keep their newer times.
        for path, stamp in self._stamps.items():
            if is_part_of(self._copy.root, path) and path.is_file():
                os.utime(path, ns=(stamp, stamp))
        if (edit := self._planted) and is_part_of(self._copy.root, edit.path):
            self._write(edit, edit.before)
        self._planted = None

    def _write(self, edit: PlantedEdit, content: bytes) -> None:
        # Python's bytecode and some makes count whole seconds. A time in the future would avoid
        # this wait, but other build tools refuse one or loop on it.
        time.sleep(min(1 + _CLOCK_LAG, max(0, int(self._used) + 1 + _CLOCK_LAG - time.time())))
        replace_file(self._copy.root, edit.path, content)
        edit.path.chmod(edit.mode)
        self._stamps[edit.path] = edit.path.stat().st_mtime_ns
