"""Finds a workspace's cache folder, checks that Gamma made it, and locks it for one run."""

import contextlib
import itertools
import json
import os
import stat
import sys
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import TypeVar

import blake3
import filelock
import platformdirs

from gamma_framework.ground.host.atomic import write_atomically
from gamma_framework.ground.host.files import remove
from gamma_framework.ground.host.links import is_link
from gamma_framework.ground.model.errors import CampaignError, UsageError

FORMAT_VERSION = 1

LOCK = "lock"
MARKER = "gamma-cache.json"
"""Names the workspace, and the device that held it. Its time is that of the cache's last use."""
SIZE = "size.json"
CAMPAIGN = "campaign.json"
"""It exists while a campaign can be resumed."""

_TAG = "CACHEDIR.TAG"
_TAG_CONTENT = b"Signature: 8a477f597d28d172789f06886806bc55\n"
_KEPT = (LOCK, MARKER, SIZE, _TAG, ".gitignore")
# A run in another workspace holds the lock for a moment when it trims this cache.
_LOCK_SECONDS = 0.5

P = TypeVar("P", bound=PurePath)


class WorkspaceBusyError(CampaignError):
    """Another Gamma holds the workspace."""


def default_cache(root: Path) -> Path:
    """A cache stays where it was made, since a stored campaign names its files."""
    places = places_of(root)
    return next((place for place in places[1:] if place.is_dir()), places[0])


def places_of(root: PurePath) -> list[Path]:
    """The folders that may be the cache of `root`. A new cache goes in the first."""
    key = blake3.blake3(os.fsencode(root)).hexdigest(8)
    return [folder / key[:digits] for folder, digits in cache_homes().items()]


def cache_homes() -> dict[Path, int]:
    """The folders that hold caches, each with the length of a cache's name there."""
    usual = platformdirs.user_cache_path("gamma", appauthor=False)
    return homes_on(sys.platform, usual, Path.home)


def homes_on(platform: str, usual: P, home: Callable[[], P]) -> dict[P, int]:
    """Microsoft's linker opens no path of 260 characters, whatever the system allows.

    So on Windows a cache has a short path, next to `.cargo`.
    """
    return {home() / ".gamma": 8, usual: 16} if platform == "win32" else {usual: 16}


@contextlib.contextmanager
def claim(root: Path, redirected: Path | None = None) -> Iterator[Path]:
    """Holds the cache for one run. The operating system frees the locks if the run dies.

    The default folder is locked even when the cache is elsewhere, so that one workspace has one
    run at a time.
    """
    default = default_cache(root)
    with contextlib.ExitStack() as locks:
        cache = locks.enter_context(_locked(default, root))
        if redirected is not None and redirected.resolve() != cache:
            check_redirected(redirected, root)
            cache = locks.enter_context(_locked(redirected, root))
        yield cache


@contextlib.contextmanager
def claim_beside(root: Path, redirected: Path | None, name: str) -> Iterator[Path]:
    """Holds a folder of the cache that no run uses: the first whose lock is free."""
    if not (cache := redirected or default_cache(root)).joinpath(MARKER).exists():
        with claim(root, redirected):
            pass
    check_owner(cache, root)
    for number in itertools.count(1):
        (folder := cache.resolve() / f"{name}-{number}").mkdir(exist_ok=True)
        try:
            held = filelock.FileLock(folder / LOCK).acquire(blocking=False)
        except filelock.Timeout:
            continue
        with held:
            yield folder
        return


def contents(cache: Path) -> list[Path]:
    """The entries of the cache that may be deleted."""
    return sorted(path for path in cache.iterdir() if path.name not in _KEPT)


def clear(cache: Path) -> None:
    for path in (cache / SIZE, *contents(cache)):
        remove(path)


def check_redirected(cache: Path, root: Path) -> None:
    """Refuses a folder that other users can write to, since its contents get built and run."""
    if is_link(cache) or (cache.exists() and not cache.is_dir()):
        raise UsageError(f"`--cache-dir` must be a real folder, and {cache} is not one")
    real = cache.resolve()
    if root.is_relative_to(real):
        raise UsageError(f"`--cache-dir` must not hold the workspace, as {cache} does")
    if sys.platform == "win32":
        return
    for folder in (path for path in (real, *real.parents) if path.exists()):
        found = folder.stat()
        shared = found.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
        if found.st_uid not in (0, os.geteuid()) or (
            shared and (folder == real or not found.st_mode & stat.S_ISVTX)
        ):
            raise UsageError(
                f"other users can write to {folder}, so it cannot hold `--cache-dir`",
                help="choose a folder that only you can write to",
            )


def check_owner(cache: Path, root: Path) -> bool:
    """Whether the folder is already this workspace's cache. Raises if it cannot be used as one."""
    marker = cache / MARKER
    if not marker.exists():
        ours = (LOCK, f".{MARKER}")
        if cache.exists() and any(not path.name.startswith(ours) for path in cache.iterdir()):
            raise UsageError(
                f"{cache} is not empty, and is not a cache that Gamma made",
                help="give `--cache-dir` an empty folder",
            )
        return False
    try:
        content = json.loads(marker.read_bytes())
        version, owner = content["format"], content["workspace"]
    except (ValueError, KeyError, TypeError):
        raise UsageError(f"{marker} is damaged", help=f"delete {cache}") from None
    if version != FORMAT_VERSION:
        raise UsageError(
            f"{marker} has format {version}, and this Gamma reads {FORMAT_VERSION}",
            help="upgrade Gamma, or give `--cache-dir` another folder",
        )
    if owner != str(root):
        raise UsageError(
            f"{cache} is the cache of {owner}, not of {root}",
            help="give `--cache-dir` another folder",
        )
    return True


@contextlib.contextmanager
def _locked(cache: Path, root: Path) -> Iterator[Path]:
    check_owner(cache, root)
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(cache / LOCK).acquire(timeout=_LOCK_SECONDS)
    except filelock.Timeout:
        raise WorkspaceBusyError(
            "another gamma is running on this workspace", help="wait for it to end"
        ) from None
    with lock:
        is_new = not check_owner(cache, root)
        marker = {"format": FORMAT_VERSION, "workspace": str(root), "device": root.stat().st_dev}
        content = json.dumps(marker).encode()
        if is_new or (cache / MARKER).read_bytes() != content:
            write_atomically(cache / MARKER, content)
        os.utime(cache / MARKER)
        if is_new:
            (cache / _TAG).write_bytes(_TAG_CONTENT)
            (cache / ".gitignore").write_bytes(b"*\n")
        yield cache.resolve()
