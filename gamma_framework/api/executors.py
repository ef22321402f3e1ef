"""The contract of `gamma.executors`: decide where trials run, and nothing else."""

from collections.abc import Collection, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Protocol, runtime_checkable

from gamma_framework.api.containment import Support
from gamma_framework.ground.model.trial import Evidence, Trial


class Runner(Protocol):
    """The kernel's way to run a trial on the current host. Any thread may call it."""

    def run(self, trial: Trial) -> Evidence:
        """Blocks until the trial ends. A failure to launch is evidence, not an exception."""


@runtime_checkable
class Executor(Protocol):
    """Runs trials. The kernel chooses them, and keeps about `start`'s result in flight."""

    def start(self, runner: Runner, jobs: int) -> int:
        """Gets ready, and says how many trials it can run at once."""

    def submit(self, trial: Trial) -> Future[Evidence]:
        """Does not block. A future that fails leaves its mutant `pending`."""

    def close(self) -> None:
        """Cancels the futures of the trials that have not started, and waits for the others."""


class RemoteRunner(Protocol):
    """A copy of the build on another host, under that host's containment. One thread runs it."""

    @property
    def support(self) -> Support:
        """What its containment guarantees."""

    def run(self, trials: Sequence[Trial]) -> Sequence[Evidence | None]:
        """`None` for a trial that this host cannot judge, which must go to the `Runner`.

        Before a test may settle a verdict here, it runs with no mutant to show that it passes
        and what it costs.
        """

    def cancel(self) -> None:
        """Ends the trial that runs, and any that start later. Any thread may call it."""

    def close(self) -> None:
        """Removes its folder."""


class RemoteBuild(Protocol):
    """The test executables and the files that they read. It pickles, without their content."""

    @property
    def digests(self) -> Collection[str]:
        """One for each different content: BLAKE3, in hexadecimal."""

    def source(self, digest: str) -> Path:
        """Where that content is, on the host of the campaign."""

    def unpack(self, store: Path, folder: Path) -> RemoteRunner:
        """On a worker. `store` holds a file named for each digest, and `folder` is empty."""


@runtime_checkable
class RemoteExecutor(Executor, Protocol):
    """An executor with workers. Until `ship`, and with no activation, trials go to the `Runner`."""

    def ship(self, shipment: RemoteBuild) -> None:
        """Called once, when the baseline has ended."""

    @property
    def jobs(self) -> int:
        """How many trials can run at once now."""

    @property
    def capacity(self) -> int:
        """How many trials to keep in flight now, so that they can travel in batches."""

    @property
    def notes(self) -> Sequence[str]:
        """What the user and the report should know of the workers. Read after the sweep."""
