"""The build that holds every mutant, for a command that tries its own code on them. Provisional."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from attrs import frozen

from gamma_framework.ground.model.suite import Binary
from gamma_framework.ground.model.trial import Activation, Evidence, Launch, Limits


@frozen
class Guard:
    """How to switch one mutant on, and which sites show what it does."""

    activation: Activation
    reached_at: int
    """The site whose coverage is the mutant's."""
    marks: int
    """It can change a value only in a run that sets one of these bits at its site."""
    changes_constants: bool
    traced: range
    """The sites of its function. It is empty if they cannot be traced."""
    watched: tuple[int, ...]
    """Those whose runs and values show whether it changed anything."""
    result: int | None
    """The site that records its function's result."""


@frozen
class CompilerMessage:
    """An error or a warning of rustc's."""

    file: str
    """From the workspace root. It is empty if the message has no place."""
    line: int
    is_error: bool
    text: str


@frozen
class BuiltTests:
    """What came of adding tests to a copy of the workspace."""

    messages: tuple[CompilerMessage, ...]
    """Their lines count the additions."""
    binaries: tuple[Binary, ...]
    """None if the build failed."""


class GuardedBuild(Protocol):
    """Only `run` may be called from several threads at once."""

    @property
    def folder(self) -> Path:
        """An empty folder. A program can change only `folder/output` and its temporary folder."""

    @property
    def jobs(self) -> int:
        """How many programs to run at once."""

    @property
    def site_count(self) -> int:
        """Every site has a number below this."""

    @property
    def guards(self) -> Mapping[str, Guard]:
        """By mutant id. A mutant that needs a build of its own has none."""

    def programs(self, package: str) -> Mapping[str, str]:
        """By name, the executables of a package's programs that its tests can start."""

    def describe(self, package: str) -> Any:
        """The package's library as rustdoc's JSON, or `None` if it has none to link."""

    def link(self, package: str, source: Path, *, check: bool) -> Sequence[CompilerMessage]:
        """Compiles a program to `source` without its suffix, or with `check` only finds its errors.

        The program can use the crate `gamma_search`, the package's library and its dependencies.
        """

    def build_tests(
        self, additions: Mapping[str, Mapping[int, str]], *, guarded: bool
    ) -> BuiltTests:
        """Builds the tests, with or without the guards. A file may be new.

        `additions` has by file, and by the line that it follows, each text to put in.
        """

    def run(self, launch: Launch, limits: Limits, mutant: str | None = None) -> Evidence:
        """Runs a program with a mutant's protection, whether or not one is switched on."""
