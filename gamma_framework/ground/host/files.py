"""Writes or removes one entry of a scratch tree, whatever is there now.

No function here writes through a link.
"""

import contextlib
import filecmp
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from gamma_framework.ground.host import links
from gamma_framework.ground.host.links import is_link


def remove(path: Path) -> None:
    """Also removes what a test may leave: folders with no permissions, or very deep ones."""
    if is_link(path) or not path.is_dir():
        _unlink(path)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        path.chmod(0o700)
        for entry in list(path.iterdir()):
            if not is_link(entry):
                entry.chmod(0o700)
            remove(entry)
        path.rmdir()


def _unlink(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except PermissionError:
        if is_link(path) or not path.is_file():
            raise
        # Windows does not delete a read-only file.
        path.chmod(stat.S_IMODE(path.stat().st_mode) | stat.S_IWUSR)
        path.unlink()


def link(path: Path, target: Path, like: Path | None = None) -> None:
    """Windows must know if a link leads to a folder.

    `target` may not exist yet, so `like` is used.
    """
    if not (is_link(path) and links.read(path) == target):
        remove(path)
        if not links.attempt(path, target, like or path.parent / target):
            raise links.refused(path, target)


def make_folder(folder: Path) -> None:
    if is_link(folder) or not folder.is_dir():
        remove(folder)
        folder.mkdir()
    elif (mode := folder.stat().st_mode) & stat.S_IRWXU != stat.S_IRWXU:
        folder.chmod(stat.S_IMODE(mode) | stat.S_IRWXU)


def is_plain(path: Path) -> bool:
    """Whether it is a readable file with no other name, so that a change to it changes no other."""
    if is_link(path) or not path.is_file():
        return False
    return path.stat().st_nlink == 1 and os.access(path, os.R_OK)


def set_mode(path: Path, mode: int) -> None:
    if stat.S_IMODE(path.stat().st_mode) != mode:
        path.chmod(mode)


def set_time(path: Path, modified: int) -> None:
    if path.stat().st_mtime_ns != modified:
        os.utime(path, ns=(modified, modified))


@contextlib.contextmanager
def writable(path: Path) -> Iterator[None]:
    mode = stat.S_IMODE(path.stat().st_mode)
    set_mode(path, mode | stat.S_IWUSR)
    try:
        yield
    finally:
        set_mode(path, mode)


def write(path: Path, content: bytes) -> bool:
    """Does not touch a file that already has this content, so that Cargo does not rebuild it.

    Any other file is rewritten in place, which keeps its mode and its folder's time. Says whether
    it wrote.
    """
    if not is_plain(path):
        with writable(path.parent):
            remove(path)
            path.write_bytes(content)
    elif path.read_bytes() != content:
        with writable(path):
            path.write_bytes(content)
    else:
        return False
    return True


def copy(original: Path, path: Path) -> None:
    """The copy is writable, and gets the present time when it changes."""
    if is_link(path) or not path.is_file() or not filecmp.cmp(original, path, shallow=False):
        remove(path)
        shutil.copyfile(original, path)
    path.chmod(stat.S_IMODE(original.stat().st_mode) | stat.S_IWUSR)


def copy_folder_in_use(
    original: Path, path: Path, left_out: Callable[[str, list[str]], Iterable[str]]
) -> None:
    """Keeps modes and times. What vanishes meanwhile, as temporary files do, is left out."""
    try:
        shutil.copytree(original, path, symlinks=True, ignore=left_out)
    except shutil.Error as error:
        for source, _, why in error.args[0]:
            if os.path.lexists(source):
                raise OSError(None, why, source) from None


def copy_whole(original: Path, path: Path) -> None:
    """Copies a file or a folder, with modes and times."""
    remove(path)
    if original.is_dir():
        shutil.copytree(original, path, symlinks=True)
    elif original.is_file():
        shutil.copy2(original, path)
