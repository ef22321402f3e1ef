"""The contract of `gamma.harnesses`: find tests, launch them, read their output."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from gamma_framework.ground.model.project import Target
from gamma_framework.ground.model.suite import Binary, Facts, Suite
from gamma_framework.ground.model.trial import Completed, Launch


class Recorder(Protocol):
    """A program that stands in for a test executable, to learn how that would be started."""

    @property
    def program(self) -> str:
        """Writes down its arguments as a launch, prints `gamma-recorded NUMBER`, and exits."""

    @property
    def as_runner(self) -> Sequence[str]:
        """The arguments that make Cargo start it in place of each test executable."""

    def launches(self) -> Mapping[int, Launch]:
        """By number, in the order in which they were recorded."""


class Build(Protocol):
    """A finished build of the scratch workspace."""

    @property
    def root(self) -> Path:
        """The root of the scratch workspace."""

    @property
    def folder(self) -> Path:
        """Where a harness may keep files until the next build."""

    @property
    def binaries(self) -> Sequence[Binary]:
        """The test executables that judge."""

    @property
    def libraries(self) -> Mapping[str, Target]:
        """By package, the libraries whose doctests judge."""

    @property
    def test_args(self) -> Sequence[str]:
        """What the user wrote after `--`."""

    @property
    def cargo_args(self) -> Sequence[str]:
        """The packages, features and profile of the build. With them, Cargo finds it fresh."""

    def cargo(self, *arguments: str) -> Launch:
        """Cargo, in the folder and the environment of the build."""

    def run(self, launch: Launch) -> Completed:
        """Runs a command to its end, with no mutant active."""

    def recorder(self, status: int) -> Recorder:
        """A new recorder that exits with `status`, and keeps each executable that it is given."""

    def file_of(self, target: Target) -> str:
        """A target's root source file, as `Suite.file` gives it."""

    def warn(self, message: str) -> None:
        """Tells the user, and the report, of something that weakens the tests."""

    def count_ignored(self, tests: int) -> None:
        """Adds to the number of tests that are marked as ignored, and that no suite has."""


@runtime_checkable
class Harness(Protocol):
    """Knows one way of running tests. It reports facts, and never names a verdict.

    It keeps no state: a resumed campaign hands its stored suites to a new instance.
    """

    def suites(self, build: Build) -> Sequence[Suite]:
        """The suites that this harness runs, with the cases that a plain test run would run."""

    def launch(self, suite: Suite, cases: Sequence[str] | None, serial: bool) -> Launch:
        """Runs `cases`, or with `None` the whole suite. If `serial`, they run one at a time."""

    def read(
        self, suite: Suite, cases: Sequence[str] | None, exit_code: int | None, output: str
    ) -> Facts:
        """Reads the end of the output. `exit_code` is `None` if it was stopped: never `ok`."""


@runtime_checkable
class RetryingHarness(Harness, Protocol):
    """A harness whose projects can ask for failed tests to be retried. `launch` retries none."""

    def launch_with_retries(
        self, suite: Suite, cases: Sequence[str] | None, serial: bool
    ) -> Launch:
        """As `launch`, with the project's retries. It is the last try of a red baseline.

        A test that passes only in this way is flaky, and kills nothing.
        """
