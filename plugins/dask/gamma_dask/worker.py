"""What runs in a Dask worker. The asynchronous functions must not block its event loop."""

import asyncio
import pickle
import tempfile
import threading
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import blake3
from attrs import define, field

from gamma_framework.api import RemoteBuild, RemoteRunner

Piece = tuple[str, int, bytes]
"""A file's digest, an offset, and the content at that offset."""

# A coordinator that is killed never calls `finish`, so idle campaigns expire.
_ABANDONED_SECONDS = 3600


@define
class _Campaign:
    """Each thread takes its own `RemoteRunner`, so no two trials share a copy of the workspace."""

    build: RemoteBuild
    store: Path
    used: float = field(factory=time.monotonic)
    runners: list[RemoteRunner] = field(factory=list)
    idle: list[RemoteRunner] = field(factory=list)
    users: int = 0
    changed: threading.Condition = field(factory=threading.Condition)

    def run(self, trials: list[Any]) -> bytes:
        with self.changed:
            self.used, self.users = time.monotonic(), self.users + 1
            runner = self.idle.pop() if self.idle else None
        try:
            if runner is None:
                folder = Path(tempfile.mkdtemp(prefix="gamma-", dir=self.store.parent))
                self.runners.append(runner := self.build.unpack(self.store, folder))
            found = pickle.dumps(runner.run(trials))
            self.idle.append(runner)
            return found
        finally:
            with self.changed:
                self.users -= 1
                self.changed.notify_all()

    def close(self) -> None:
        for runner in self.runners:
            runner.cancel()
        with self.changed:
            self.changed.wait_for(lambda: not self.users)
        for runner in self.runners:
            runner.close()


_campaigns: dict[str, _Campaign] = {}


def gamma_version() -> str:
    return version("gamma-framework")


async def begin(name: str, wanted: str, build: bytes, dask_worker: Any) -> list[str]:
    """Returns the digests that this worker lacks, and deletes files that no campaign needs."""
    if gamma_version() != wanted:
        raise RuntimeError(f"it has Gamma {gamma_version()}, not {wanted}")
    for other, campaign in list(_campaigns.items()):
        if other == name or time.monotonic() - campaign.used > _ABANDONED_SECONDS:
            await finish(other)
    _campaigns[name] = campaign = _Campaign(pickle.loads(build), _store(dask_worker))
    needed = {digest for other in _campaigns.values() for digest in other.build.digests}
    for path in campaign.store.iterdir():
        if path.name not in needed:
            path.unlink()
    return await asyncio.to_thread(_missing_digests, campaign)


async def receive(message: bytes, dask_worker: Any) -> None:
    def write(pieces: list[Piece]) -> None:
        for digest, offset, content in pieces:
            path = _store(dask_worker) / digest
            path.touch()
            with path.open("r+b") as file:
                file.seek(offset)
                file.write(content)

    await asyncio.to_thread(write, pickle.loads(message))


async def unpack(name: str) -> str:
    """Gives what is wrong with this host's containment, if it is not sealed."""
    campaign = _campaigns[name]
    if damaged := await asyncio.to_thread(_missing_digests, campaign):
        for digest in damaged:
            (campaign.store / digest).unlink(missing_ok=True)
        raise RuntimeError("a file did not arrive whole")
    await asyncio.to_thread(campaign.run, [])
    support = campaign.runners[0].support
    return "" if support.sealed else support.detail


def run_trials(name: str, trials: bytes) -> bytes:
    return _campaigns[name].run(pickle.loads(trials))


async def finish(name: str) -> None:
    if campaign := _campaigns.pop(name, None):
        await asyncio.to_thread(campaign.close)


def _store(dask_worker: Any) -> Path:
    store = Path(dask_worker.local_directory, "gamma-store")
    store.mkdir(exist_ok=True)
    return store


def _missing_digests(campaign: _Campaign) -> list[str]:
    def is_intact(path: Path) -> bool:
        return path.exists() and blake3.blake3().update_mmap(path).hexdigest() == path.name

    return [digest for digest in campaign.build.digests if not is_intact(campaign.store / digest)]
