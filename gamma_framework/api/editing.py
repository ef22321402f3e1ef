"""Changes files of the checkout, all or none."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import frozen

from gamma_framework.ground.model.errors import CampaignError


@frozen
class SourceEdit:
    """The new content of one file."""

    file: str
    before: bytes | None
    """`None` if there is no such file yet."""
    after: bytes


@contextlib.contextmanager
def edited(root: Path, changes: Sequence[SourceEdit]) -> Iterator[None]:
    """Makes the changes under `root`. They stay only if the block ends normally."""
    begun = []
    try:
        for change in changes:
            if _content(root / change.file) != change.before:
                raise CampaignError(f"{change.file} changed while Gamma read it", help="try again")
            begun.append(change)
            _replace(root / change.file, change.after)
        yield
    except BaseException as error:
        if left := [change.file for change in begun if not _reverted(root, change)]:
            raise CampaignError(
                "the edit failed, and these files have changed since or cannot be written",
                detail="\n".join(left),
                help="they may still hold the edit; see `git diff`",
            ) from error
        raise


def _reverted(root: Path, change: SourceEdit) -> bool:
    path = root / change.file
    try:
        # Any other content is a later edit by someone else, and stays.
        if _content(path) == change.after:
            _replace(path, change.before)
        return _content(path) == change.before
    except OSError:
        return False


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _replace(path: Path, content: bytes | None) -> None:
    if content is None:
        path.unlink()
        return
    # An editor's link stays a link.
    (path := path.resolve()).parent.mkdir(exist_ok=True)
    path.touch()
    with tempfile.TemporaryDirectory(prefix=".gamma-", dir=path.parent) as folder:
        partial = Path(folder, "partial")
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if hasattr(os, "chown"):
            with contextlib.suppress(PermissionError):
                os.chown(partial, path.stat().st_uid, path.stat().st_gid)
        shutil.copymode(path, partial)
        partial.replace(path)
