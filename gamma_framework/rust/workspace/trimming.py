"""Keeps the caches of all workspaces within one size, and removes those of deleted checkouts.

The folders in a cache are copies and builds, which any run can make again. Its files are what the
user has stored: the history, and a campaign that can be resumed.
"""

import contextlib
import json
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from pathlib import Path

import filelock
from attrs import evolve, frozen

from gamma_framework.ground.host.atomic import write_atomically
from gamma_framework.ground.host.files import remove
from gamma_framework.ground.host.links import is_link
from gamma_framework.rust.workspace import cache

MOST_BYTES = 20 << 30
FORMAT_VERSION = 1
"""Of the note of a cache's size."""

# A campaign that can be resumed, or a checkout that cannot be found, is waited for this long.
_WAITING_SECONDS = 30 * 24 * 3600
# Runs that follow each other closely do not each measure their cache.
_MEASURED_EVERY_SECONDS = 600
_DISCARDED = "discarded-"


class Checkout(Enum):
    PRESENT = auto()
    DELETED = auto()
    NOT_FOUND = auto()
    """It may be on a drive that is not mounted."""


class Removal(Enum):
    BUILDS = "the builds"
    EVERYTHING = "the cache"


@frozen
class KnownCache:
    folder: Path
    workspace: Path
    checkout: Checkout
    last_used: float
    has_builds: bool
    can_resume: bool
    size: int = 0


def removals(
    others: Sequence[KnownCache], own_size: int, now: float, most_bytes: int
) -> list[tuple[KnownCache, Removal]]:
    """What to remove from the caches that are not in use. It does no I/O."""
    chosen = [(one, Removal.EVERYTHING) for one in others if one.checkout is Checkout.DELETED]
    kept = [one for one in others if one.checkout is not Checkout.DELETED]
    total = own_size + sum(one.size for one in kept)

    def is_old(one: KnownCache) -> bool:
        return now - one.last_used > _WAITING_SECONDS

    def is_abandoned(one: KnownCache) -> bool:
        return one.checkout is Checkout.NOT_FOUND and is_old(one)

    # A campaign cannot be resumed without its executables.
    candidates = (one for one in kept if one.has_builds and (is_old(one) or not one.can_resume))
    for one in sorted(candidates, key=lambda c: (not is_abandoned(c), c.can_resume, c.last_used)):
        if is_abandoned(one) or total > most_bytes:
            chosen.append((one, Removal.BUILDS))
            total -= one.size
    return chosen


@contextlib.contextmanager
def trimming_afterwards(root: Path) -> Iterator[None]:
    """Trims when the block ends or fails. After Ctrl-C nothing more is started."""
    try:
        yield
    except Exception:
        trim(root)
        raise
    trim(root)


def trim(root: Path, most_bytes: int = MOST_BYTES) -> list[tuple[Path, Removal]]:
    """Gives the workspaces that lost something. The caller holds the cache of `root`.

    What cannot be read or removed now is left for a later run.
    """
    own, now = cache.default_cache(root), time.time()
    others, in_use = [], 0
    for known in (known for known in _known_caches() if known.folder != own):
        try:
            with _locked(known):
                discarded = list(known.folder.glob(f"{_DISCARDED}*"))
            _delete(discarded)
            others.append(evolve(known, size=_size(known)))
        except OSError:
            in_use += _noted_size(known.folder)[0]
    with contextlib.suppress(OSError):
        _delete(list(own.glob(f"{_DISCARDED}*")))
        if any(one.has_builds and one.checkout is not Checkout.DELETED for one in others):
            size, measured = _noted_size(own)
            if now - measured > _MEASURED_EVERY_SECONDS:
                _note_size(own, size := _bytes_in(own))
            in_use += size
    done = []
    for known, removal in removals(others, in_use, now, most_bytes):
        with contextlib.suppress(OSError):
            _carry_out(known, removal)
            done.append((known.workspace, removal))
    return done


def _known_caches() -> Iterator[KnownCache]:
    """Only the real folders that this Gamma would itself use as the cache of some workspace."""
    for folder in (folder for home in cache.cache_homes() for folder in home.glob("*")):
        try:
            if is_link(folder) or is_link(folder / cache.MARKER) or is_link(folder / cache.LOCK):
                continue
            # The time is read first, so that a run which starts from here on is noticed.
            last_used = (folder / cache.MARKER).stat().st_mtime
            marker = json.loads((folder / cache.MARKER).read_bytes())
            workspace = Path(marker["workspace"])
            if marker["format"] == cache.FORMAT_VERSION and folder in cache.places_of(workspace):
                yield KnownCache(
                    folder,
                    workspace,
                    _checkout(workspace, marker.get("device")),
                    last_used,
                    has_builds=bool(_builds(folder)),
                    can_resume=(folder / cache.CAMPAIGN).exists(),
                )
        except (OSError, ValueError, KeyError, TypeError):
            continue


def _checkout(workspace: Path, device: object) -> Checkout:
    """It was deleted only if the nearest folder above it is on the device that held it."""
    for path in (workspace, *workspace.parents):
        try:
            found = path.stat()
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            break
        if path == workspace:
            return Checkout.PRESENT
        return Checkout.DELETED if found.st_dev == device else Checkout.NOT_FOUND
    return Checkout.NOT_FOUND


def _builds(folder: Path) -> list[Path]:
    folders = (path for path in folder.iterdir() if not is_link(path) and path.is_dir())
    return [path for path in folders if not path.name.startswith(_DISCARDED)]


@contextlib.contextmanager
def _locked(known: KnownCache) -> Iterator[None]:
    """Raises `TimeoutError` if a run has the cache, or has had it since it was looked at."""
    with filelock.FileLock(known.folder / cache.LOCK).acquire(blocking=False):
        if (known.folder / cache.MARKER).stat().st_mtime != known.last_used:
            raise TimeoutError
        yield


def _carry_out(known: KnownCache, removal: Removal) -> None:
    """Moves things aside before it deletes them.

    So a run that starts there need not wait, and never finds half of a build.
    """
    folder, is_whole = known.folder, removal is Removal.EVERYTHING
    with _locked(known):
        doomed = cache.contents(folder) if is_whole else _builds(folder)
        aside = Path(tempfile.mkdtemp(prefix=_DISCARDED, dir=folder))
        (folder / cache.SIZE).unlink(missing_ok=True)
        for path in doomed:
            path.rename(aside / path.name)
    _delete([aside])
    if is_whole:
        with _locked(known):
            for path in set(folder.iterdir()) - {folder / cache.LOCK, folder / cache.MARKER}:
                remove(path)
            (folder / cache.MARKER).unlink()
            if os.name != "nt":
                (folder / cache.LOCK).unlink()
        # Windows deletes no file that is open.
        if os.name == "nt":
            (folder / cache.LOCK).unlink(missing_ok=True)
        folder.rmdir()


def _delete(paths: Sequence[Path]) -> None:
    for path in paths:
        remove(Path(without_length_limit(str(path))) if os.name == "nt" else path)


def without_length_limit(path: str) -> str:
    """An absolute Windows path, in the form that reaches files beyond 260 characters."""
    if path.startswith("\\\\?\\"):
        return path
    return f"\\\\?\\UNC{path[1:]}" if path.startswith("\\\\") else f"\\\\?\\{path}"


def _size(known: KnownCache) -> int:
    """A cache is measured once after each use, and one that is about to go is not measured."""
    if known.checkout is Checkout.DELETED:
        return 0
    size, measured = _noted_size(known.folder)
    if measured > known.last_used:
        return size
    size = _bytes_in(known.folder)
    with _locked(known):
        _note_size(known.folder, size)
    return size


def _note_size(folder: Path, size: int) -> None:
    note = {"format": FORMAT_VERSION, "bytes": size}
    write_atomically(folder / cache.SIZE, json.dumps(note).encode())


def _noted_size(folder: Path) -> tuple[int, float]:
    """The size and the time of its measurement, or zeros."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        note = json.loads((folder / cache.SIZE).read_bytes())
        if note["format"] == FORMAT_VERSION:
            return int(note["bytes"]), (folder / cache.SIZE).stat().st_mtime
    return 0, 0.0


def _bytes_in(folder: Path) -> int:
    """Follows no link. Cargo gives some files two names, and each counts for its share."""
    total, waiting = 0, [str(folder)]
    while waiting:
        with contextlib.suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in (entry for entry in entries if not is_link(entry)):
                if entry.is_dir():
                    waiting.append(entry.path)
                else:
                    found = entry.stat()
                    total += found.st_size // max(found.st_nlink, 1)
    return total
