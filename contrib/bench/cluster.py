"""A real Dask scheduler and its workers on loopback, each with a folder of its own."""

import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from bench.errors import BenchError

_HOST = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")


class Cluster:
    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self._folder = folder
        # No Rust is on this path.
        self._env = {"PATH": os.defpath, "HOME": str(folder), **env}
        self.processes: list[subprocess.Popen[bytes]] = []
        self.address = ""

    def start_scheduler(self, *options: str) -> None:
        file = self._folder / "scheduler.json"
        self._start("scheduler", "--port=0", f"--scheduler-file={file}", *options)
        deadline = time.monotonic() + 60
        while not self.address:
            if time.monotonic() > deadline:
                raise BenchError(f"the scheduler did not start; see {self._folder}")
            time.sleep(0.05)
            with contextlib.suppress(FileNotFoundError, ValueError):
                self.address = json.loads(file.read_bytes())["address"]

    def add_worker(self) -> subprocess.Popen[bytes]:
        own = f"--local-directory={self._folder}/worker-{len(self.processes)}"
        return self._start("worker", self.address, "--no-nanny", "--nthreads=1", own)

    def _start(self, role: str, *options: str) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *_HOST, *options]
        with (self._folder / f"{role}-{len(self.processes)}.log").open("wb") as log:
            started = subprocess.Popen(
                command, cwd=self._folder, env=self._env, stdout=log, stderr=log
            )
        self.processes.append(started)
        return started


@contextlib.contextmanager
def cluster(
    folder: Path, workers: int, *options: str, env: Mapping[str, str] | None = None
) -> Iterator[Cluster]:
    """`options` are the scheduler's."""
    folder.mkdir()
    made = Cluster(folder, env or {})
    try:
        made.start_scheduler(*options)
        for _ in range(workers):
            made.add_worker()
        yield made
    finally:
        for process in made.processes:
            process.kill()
            process.wait()
