"""Finds a workspace's cache folder, checks that Gamma made it, and locks it for one run."""

import contextlib
import json
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

import blake3
import filelock
import platformdirs

from gamma_framework.model.errors import CampaignError, UsageError
from gamma_framework.workspace.atomic import write_atomically
from gamma_framework.workspace.files import remove
from gamma_framework.workspace.links import is_link

FORMAT_VERSION = 1

_LOCK, _MARKER, _TAG = "lock", "gamma-cache.json", "CACHEDIR.TAG"
_TAG_CONTENT = b"Signature: 8a477f597d28d172789f06886806bc55\n"
_KEPT = (_LOCK, _MARKER, _TAG, ".gitignore")


def default_cache(root: Path) -> Path:
    key = blake3.blake3(os.fsencode(root)).hexdigest(8)
    return platformdirs.user_cache_path("gamma", appauthor=False) / key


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


def contents(cache: Path) -> list[Path]:
    """The entries of the cache that may be deleted."""
    return sorted(path for path in cache.iterdir() if path.name not in _KEPT)


def clear(cache: Path) -> None:
    for path in contents(cache):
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
    marker = cache / _MARKER
    if not marker.exists():
        ours = (_LOCK, f".{_MARKER}")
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
        lock = filelock.FileLock(cache / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise CampaignError(
            "another gamma is running on this workspace", help="wait for it to end"
        ) from None
    with lock:
        if not check_owner(cache, root):
            marker = {"format": FORMAT_VERSION, "workspace": str(root)}
            write_atomically(cache / _MARKER, json.dumps(marker).encode())
            (cache / _TAG).write_bytes(_TAG_CONTENT)
            (cache / ".gitignore").write_bytes(b"*\n")
        yield cache.resolve()
