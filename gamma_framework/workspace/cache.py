"""A workspace's private folder: where it is, that it is ours, and that one run has it."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import blake3
import filelock
import platformdirs

from gamma_framework.model.errors import CampaignError


def default_cache(root: Path) -> Path:
    key = blake3.blake3(os.fsencode(root)).hexdigest(8)
    return platformdirs.user_cache_path("gamma", appauthor=False) / key


@contextlib.contextmanager
def claim(cache: Path) -> Iterator[Path]:
    """Holds the cache for one run. The operating system frees the lock if the run dies."""
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = filelock.FileLock(cache / "lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise CampaignError(
            "another gamma is running on this workspace", help="wait for it to end"
        ) from None
    try:
        yield cache.resolve()
    finally:
        lock.release()
