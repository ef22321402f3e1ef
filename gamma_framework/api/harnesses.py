"""The contract of `gamma.harnesses`: find tests, launch them, read their output."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from gamma_framework.model.suite import Binary, Facts, Suite
from gamma_framework.model.trial import Launch


class Build(Protocol):
    """A finished build of the scratch workspace."""

    @property
    def root(self) -> Path:
        """The root of the scratch workspace."""

    @property
    def binaries(self) -> Sequence[Binary]:
        """The test executables of the packages whose tests judge."""

    @property
    def test_args(self) -> Sequence[str]:
        """What the user wrote after `--`."""

    def capture(self, launch: Launch) -> str:
        """Runs a command with no mutant active, and gives its stdout or raises `CampaignError`."""


@runtime_checkable
class Harness(Protocol):
    """Knows one way of running tests. It reports facts, and never names a verdict."""

    def suites(self, build: Build) -> Sequence[Suite]:
        """The suites that this harness runs, with the cases that a plain test run would run."""

    def launch(self, suite: Suite, cases: Sequence[str] | None) -> Launch:
        """Runs `cases` one after another, or with `None` the whole suite as Cargo would."""

    def read(self, suite: Suite, exit_code: int | None, output: str) -> Facts:
        """Reads the end of a launch's output. `exit_code` is `None` if it was stopped."""
