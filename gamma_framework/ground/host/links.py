"""Links between files. Windows may forbid symbolic links, and has junctions for folders."""

import contextlib
import os
import stat
import sys
from pathlib import Path

from gamma_framework.ground.model.errors import CampaignError

if sys.platform == "win32":
    import _winapi

    def is_link(path: Path | os.DirEntry[str]) -> bool:
        """Also true for a junction, which Python would treat as a folder and delete through."""
        try:
            tag = os.lstat(path).st_reparse_tag
        except OSError:
            return False
        return tag in (stat.IO_REPARSE_TAG_SYMLINK, stat.IO_REPARSE_TAG_MOUNT_POINT)

    def read(path: Path) -> Path:
        target = str(path.readlink())
        return Path(target.replace("\\\\?\\UNC\\", "\\\\").removeprefix("\\\\?\\"))

    def attempt(path: Path, target: Path, like: Path) -> bool:
        """Whether `path`, which did not exist, is now a link. It is a folder if `like` is one."""
        is_folder = os.path.isdir(like)  # noqa: PTH112 - `Path.is_dir` raises on what is forbidden
        with contextlib.suppress(OSError):
            path.symlink_to(target, target_is_directory=is_folder)
        if is_folder and not is_link(path):
            try:
                _winapi.CreateJunction(os.path.normpath(path.parent / target), str(path))
            except OSError:
                # The empty folder that was to become the junction.
                with contextlib.suppress(OSError):
                    path.rmdir()
        return is_link(path)

else:

    def is_link(path: Path | os.DirEntry[str]) -> bool:
        return path.is_symlink()

    def read(path: Path) -> Path:
        return path.readlink()

    def attempt(path: Path, target: Path, like: Path) -> bool:
        path.symlink_to(target)
        return True


def refused(path: Path, target: Path) -> CampaignError:
    return CampaignError(
        f"Windows does not allow a link from {path} to {target}, which the scratch copy needs",
        help="turn on Developer Mode, and keep `--cache-dir` on a local NTFS drive",
    )
