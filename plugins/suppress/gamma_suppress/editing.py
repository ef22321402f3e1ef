"""Changes files of the checkout, all or none."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import frozen

from gamma_framework.api import CampaignError


@frozen
class SourceEdit:
    file: str
    before: bytes
    after: bytes


@contextlib.contextmanager
def edited(root: Path, changes: Sequence[SourceEdit]) -> Iterator[None]:
    """The changes stay only if the block ends normally."""
    begun = []
    try:
        for change in changes:
            if (root / change.file).read_bytes() != change.before:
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
        if path.read_bytes() == change.after:
            _replace(path, change.before)
        return path.read_bytes() == change.before
    except OSError:
        return False


def _replace(path: Path, content: bytes) -> None:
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
