"""What git ignores is copied while that is cheap. The copy gets a link to the rest."""

import contextlib
import math
import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path, PurePosixPath

from attrs import evolve, frozen

from gamma_framework.rust.workspace.inventory import Listed, inventory, is_cargo_output, is_folder


@frozen
class Room:
    """How much of what git ignores may be copied."""

    entries: float
    """Inside ignored folders. Each entry of the copy is looked at again after tests have run."""
    size: float
    takes_builds: bool = False
    """Whether it is for what Cargo has built too, which is large and seldom read."""


USUAL_ROOM = Room(1000, 32 << 20)
LARGE_ROOM = Room(100_000, 1 << 30)
"""For tests that do not pass with links."""
ANY_ROOM = Room(math.inf, math.inf)


@frozen
class CopyPlan:
    copied: Sequence[Listed]
    """Folders come before their contents."""
    linked: Sequence[Listed]


def plan_copy(
    root: Path,
    needed: Collection[str],
    excluded: Collection[Path],
    room: Room,
    more: Iterable[Listed] = (),
) -> CopyPlan:
    """`more` are treated as ignored."""
    left_out: list[Listed] = list(more)
    copied = list(inventory(root, needed, excluded, False, left_out))
    holders = {above for path in excluded for above in path.parents}
    linked: list[Listed] = []
    while pending := left_out:
        left_out = []
        cheap, room = fitting((entry for _, entry in pending), room)
        for path, entry in pending:
            is_copied = entry.path in cheap
            if not (is_copied or Path(entry.path) in holders):
                linked.append((path, entry))
                continue
            copied.append((path, entry))
            if is_folder(entry) and os.access(entry.path, os.R_OK | os.X_OK):
                if is_copied:
                    copied += inventory(root, (), excluded, True, left_out, path)
                else:
                    left_out += entries_of(root, path, excluded)
    return _with_linked_folders(copied, linked, needed, holders)


def entries_of(root: Path, folder: str, excluded: Collection[Path] = ()) -> list[Listed]:
    try:
        with os.scandir(root / folder) as entries:
            return [(f"{folder}/{e.name}", e) for e in entries if Path(e.path) not in excluded]
    except OSError:
        return []


def fitting(entries: Iterable[os.DirEntry[str]], room: Room) -> tuple[set[str], Room]:
    """The paths of as many as there is room for, smallest first, and the room that is left."""
    chosen = set()
    sizes = (
        (*_size(entry, room), entry.path)
        for entry in entries
        if room.takes_builds or not _is_built(entry)
    )
    for count, size, path in sorted(sizes):
        if count <= room.entries and size <= room.size:
            room = evolve(room, entries=room.entries - count, size=room.size - size)
            chosen.add(path)
    return chosen, room


def _size(top: os.DirEntry[str], room: Room) -> tuple[int, int]:
    """The entries below it, and all the bytes. It stops counting once either is too large."""
    count, size, waiting = 0, 0, [top]
    while waiting and size <= room.size:
        entry = waiting.pop()
        with contextlib.suppress(OSError):
            if not is_folder(entry):
                size += entry.stat(follow_symlinks=False).st_size
            elif room.takes_builds or not is_cargo_output(entry.path):
                with os.scandir(entry.path) as inside:
                    for own in inside:
                        if (count := count + 1) > room.entries:
                            return count, size
                        waiting.append(own)
    return count, size


def _with_linked_folders(
    copied: Sequence[Listed], linked: Sequence[Listed], needed: Collection[str], holders: set[Path]
) -> CopyPlan:
    """Moves each link up to the outermost folder that holds no code.

    A test that walks a folder often skips the links in it, but follows the one that it starts at.
    """
    code = (path for path, _ in copied if path.endswith((".rs", "Cargo.toml", ".git", ".cargo")))
    with_code = {above for path in (*needed, *code) for above in (path, *_above(path))}
    data = (above for path, entry in linked if not _is_built(entry) for above in _above(path))
    folders = set(data) - with_code
    folders &= {path for path, e in copied if path in folders and Path(e.path) not in holders}
    if not folders:
        return CopyPlan(copied, linked)
    kept = [listed for listed in copied if folders.isdisjoint(_above(listed[0]))]
    return CopyPlan(
        [listed for listed in kept if listed[0] not in folders],
        [listed for listed in kept if listed[0] in folders]
        + [listed for listed in linked if folders.isdisjoint(_above(listed[0]))],
    )


def _is_built(entry: os.DirEntry[str]) -> bool:
    return is_folder(entry) and is_cargo_output(entry.path)


def _above(path: str) -> Iterable[str]:
    return map(str, PurePosixPath(path).parents)
