"""Prepares a worker's copy for any build tool, and writes files in it."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path


def is_part_of(root: Path, path: Path) -> bool:
    """Whether `path` is safe to write: inside `root`, through no link, and not in `.git`."""
    # A link on the way could lead back to the user's files.
    return (
        Path(os.path.realpath(path)) == path
        and path.is_relative_to(root)
        and ".git" not in path.relative_to(root).parts
    )


def replace_file(root: Path, path: Path, content: bytes) -> None:
    """Makes a new file, since the old one may be read-only or have a second name."""
    if not is_part_of(root, path):
        raise ValueError(f"{path} is not part of the copy")
    with _open_for_changes(path.parent):
        if os.name == "nt" and path.is_file():
            # Windows does not delete a read-only file.
            path.chmod(stat.S_IWRITE)
        path.unlink(missing_ok=True)
        path.write_bytes(content)


def prepare_copy(original: Path, root: Path) -> None:
    """`make` compares modification times to find stale output, so each file keeps its own."""
    if not (original / "target").is_dir() or (original / "target/CACHEDIR.TAG").exists():
        # `restore` keeps only folders tagged as caches, and Cargo tags only one that it made.
        with contextlib.suppress(OSError):
            (root / "target").rmdir()
    for name, folders, names in os.walk(root):
        folder = Path(name)
        source = original / folder.relative_to(root)
        folders[:] = [inner for inner in folders if is_part_of(root, folder / inner)]
        for file in names:
            if not (folder / file).is_symlink():
                with contextlib.suppress(FileNotFoundError):
                    found = (source / file).stat()
                    os.utime(folder / file, ns=(found.st_atime_ns, found.st_mtime_ns))
        # Some tools tag a virtualenv as a cache, though no test run would rebuild it.
        for marker in source.glob("*/pyvenv.cfg"):
            if not os.path.lexists(copy := folder / marker.parent.name):
                with _open_for_changes(folder):
                    shutil.copytree(marker.parent, copy, symlinks=True)


@contextlib.contextmanager
def _open_for_changes(folder: Path) -> Iterator[None]:
    mode = stat.S_IMODE(folder.stat().st_mode)
    folder.chmod(mode | stat.S_IWUSR)
    try:
        yield
    finally:
        folder.chmod(mode)
