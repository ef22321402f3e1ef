"""The contract of `gamma.executors`: decide where trials run, and nothing else."""

from concurrent.futures import Future
from typing import Protocol, runtime_checkable

from gamma_framework.model.trial import Evidence, Trial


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
        """Drops the trials that have not started, and waits for the others."""
