"""Detects that a test has changed the scratch tree, and restores the tree."""

import os
import shutil
import stat
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import blake3

from gamma_framework.ground.host import files, links
from gamma_framework.rust.workspace.inventory import REPOSITORIES, is_cargo_output


class FileState(NamedTuple):
    mode: int
    size: int
    modified: int


class TreeSnapshot:
    """Also detects a file that was created and then removed, because its folder's time changes."""

    def __init__(self, entries: dict[str, FileState], roots: Sequence[Path], backup: Path) -> None:
        self.entries = entries
        self.roots = roots
        self.backup = backup
        self.restores = 0

    @classmethod
    def start(cls, roots: Sequence[Path], backup: Path) -> "TreeSnapshot":
        """Records the present state of the trees, and copies their files to `backup`."""
        snapshot = cls(_scan(roots, []), roots, backup)
        backup.mkdir(exist_ok=True)
        saved = {}
        for path, entry in snapshot.entries.items():
            if stat.S_ISREG(entry.mode) or stat.S_ISLNK(entry.mode):
                saved[snapshot.saved(path)] = path
        for stale in set(backup.iterdir()) - saved.keys():
            files.remove(stale)
        for copy, path in saved.items():
            if _entry(str(copy)) != snapshot.entries[path] or _changed_after(path, copy):
                _duplicate(Path(path), copy)
        return snapshot

    def is_clean(self) -> bool:
        return all(_entry(path) == entry for path, entry in self.entries.items())

    def restore(self) -> bool:
        """Restores the trees, and returns whether anything but the times of folders had changed.

        Times are restored too, so that Cargo does not rebuild.
        """
        differed, self.restores = False, self.restores + 1
        for path, entry in self.entries.items():
            if stat.S_ISDIR(entry.mode):
                files.make_folder(Path(path))
            elif _entry(path) != entry:
                differed = True
                _duplicate(self.saved(path), Path(path))
        builds: list[Path] = []
        added = _scan(self.roots, builds).keys() - self.entries.keys()
        for path in sorted(added - {str(above) for build in builds for above in build.parents}):
            differed = True
            if os.path.lexists(path):
                files.remove(Path(path))
        for path, entry in self.entries.items():
            if stat.S_ISDIR(entry.mode):
                Path(path).chmod(stat.S_IMODE(entry.mode))
                os.utime(path, ns=(entry.modified, entry.modified))
        return differed

    def touch(self, path: Path) -> None:
        """Makes a file newer than any build of it, and keeps it so."""
        os.utime(path)
        if entry := _entry(str(path)):
            self.entries[str(path)] = entry
            files.set_time(self.saved(str(path)), entry.modified)

    def saved(self, path: str) -> Path:
        """The path of the backup of a file or link."""
        return self.backup / blake3.blake3(os.fsencode(path)).hexdigest(12)


def _duplicate(original: Path, copy: Path) -> None:
    files.remove(copy)
    if links.is_link(original):
        files.link(copy, links.read(original))
    elif os.access(original, os.R_OK):
        shutil.copy2(original, copy)
    else:
        # We may not read the original, so the copy is an empty file.
        copy.touch()
        files.set_time(copy, original.stat().st_mtime_ns)
        files.set_mode(copy, stat.S_IMODE(original.stat().st_mode))


def _changed_after(path: str, copy: Path) -> bool:
    """Compares ctimes, since content can change while the size and the mtime stay the same."""
    return os.lstat(path).st_ctime_ns >= copy.lstat().st_ctime_ns


def _entry(path: str) -> FileState | None:
    try:
        found = os.lstat(path)
        if stat.S_ISLNK(found.st_mode) or (
            sys.platform == "win32" and found.st_reparse_tag and links.is_link(Path(path))
        ):
            # Windows cannot restore a link's time, so links are compared by their targets.
            return FileState(stat.S_IFLNK, zlib.crc32(os.fsencode(links.read(Path(path)))), 0)
    except OSError:
        return None
    return FileState(
        found.st_mode, 0 if stat.S_ISDIR(found.st_mode) else found.st_size, found.st_mtime_ns
    )


def _scan(roots: Sequence[Path], builds: list[Path]) -> dict[str, FileState]:
    """Lists folders before their contents. A folder that a test builds in goes in `builds`."""
    found = {}
    waiting = list(map(str, roots))
    while waiting:
        if (entry := _entry(path := waiting.pop())) is None:
            continue
        readable = stat.S_ISDIR(entry.mode) and os.access(path, os.R_OK | os.X_OK)
        names = {child.name for child in Path(path).iterdir()} if readable else set()
        if "CACHEDIR.TAG" in names or (names and is_cargo_output(path)):
            builds.append(Path(path))
        else:
            found[path] = entry
            waiting += [f"{path}{os.sep}{name}" for name in names - REPOSITORIES]
    return found
