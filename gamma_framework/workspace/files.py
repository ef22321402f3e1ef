"""Makes one entry of a scratch tree right, whatever is there now. None writes through a link."""

import filecmp
import shutil
import stat
from pathlib import Path


def remove(path: Path) -> None:
    """A test may leave folders that their owner cannot enter, or deeper than a path can name."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        path.chmod(0o700)
        for entry in list(path.iterdir()):
            if not entry.is_symlink():
                entry.chmod(0o700)
            remove(entry)
        path.rmdir()


def link(path: Path, target: Path) -> None:
    if not (path.is_symlink() and path.readlink() == target):
        remove(path)
        path.symlink_to(target)


def make_folder(folder: Path) -> None:
    if folder.is_symlink() or not folder.is_dir():
        remove(folder)
        folder.mkdir()
    elif (mode := folder.stat().st_mode) & stat.S_IRWXU != stat.S_IRWXU:
        folder.chmod(stat.S_IMODE(mode) | stat.S_IRWXU)


def write(path: Path, content: bytes) -> None:
    """Leaves a file that is already right untouched, so that Cargo finds it fresh."""
    if path.is_symlink() or not path.is_file() or path.read_bytes() != content:
        remove(path)
        path.write_bytes(content)


def copy(original: Path, path: Path) -> None:
    """A changed file gets the present time, never the original's, so that Cargo rebuilds it."""
    if path.is_symlink() or not path.is_file() or not filecmp.cmp(original, path, shallow=False):
        remove(path)
        shutil.copyfile(original, path)
    path.chmod(stat.S_IMODE(original.stat().st_mode) | stat.S_IWUSR)
