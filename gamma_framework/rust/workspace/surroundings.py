"""Links from the folders above a copy to what is around the checkout."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from gamma_framework.ground.host import files, links
from gamma_framework.rust.workspace.repository import mirror_repository

_LARGEST_COPY = 1 << 20


def link_surroundings(checkout: Path, cache: Path, path_of: Callable[[Path], Path]) -> None:
    """`path_of` gives the folder in `cache` that stands for a real one."""
    inner = checkout
    for above in checkout.parents:
        names = _names(above)
        if cache.is_relative_to(above):
            # Cargo already finds the real `.cargo` above the cache. With a link to it as well,
            # each list in its configuration would be applied twice.
            names.discard(".cargo")
        if ".git" in names:
            mirror_repository(above / ".git", path_of(above) / ".git")
        link_entries(above, path_of(above), names, {inner.name, *names & {".git"}})
        inner = above


def link_entries(original: Path, folder: Path, names: set[str], kept: set[str]) -> None:
    """Leaves in `folder` only the entries in `kept`, and links to these `names` of `original`."""
    present = _names(folder)
    for name in present - names - kept:
        files.remove(folder / name)
    for name in names - kept:
        if name not in present or not links.is_link(folder / name):
            _link_or_copy(folder / name, original / name)


def _names(folder: Path) -> set[str]:
    try:
        return {entry.name for entry in folder.iterdir()}
    except PermissionError:
        return set()


def _link_or_copy(path: Path, original: Path) -> None:
    """Links to `original`. If a file cannot be linked, copies it again on each sync."""
    if not os.path.lexists(path) and links.attempt(path, original, like=original):
        return
    # System files and folders may be unreadable, and no build reads them.
    with contextlib.suppress(OSError):
        if original.is_file():
            if original.stat().st_size <= _LARGEST_COPY:
                files.copy(original, path)
        elif not os.path.lexists(path) and _names(original):
            raise links.refused(path, original)
