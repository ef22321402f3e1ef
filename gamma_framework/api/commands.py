"""Commands: `gamma.commands`. Provisional: this contract is likely to gain members.

A setting is named by its key in `gamma.toml`, such as `all-features`. Its value has the type that
it has there, except that a list is a tuple and a path is a `Path`.
"""

from collections.abc import Callable, Generator, Mapping, Sequence, Set
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from attrs import field, frozen

from gamma_framework.api.mutators import Mutator, Preset
from gamma_framework.api.sinks import Sink
from gamma_framework.model.errors import UsageError
from gamma_framework.model.events import Event, Listener
from gamma_framework.model.mutant import Mutant
from gamma_framework.model.project import Project
from gamma_framework.model.report import Report
from gamma_framework.model.suite import CaseId
from gamma_framework.model.trial import Evidence, Launch, Limits
from gamma_framework.model.verdict import Outcome, Result, Verdict


@frozen
class Subcommand:
    """What `gamma NAME` does, where `NAME` is the entry point's name."""

    function: Callable[..., None]
    """A function that cyclopts can call, with one more keyword-only parameter, `context`, which
    gets a `CommandContext`. Its docstring is its help. To fail, it raises a `GammaError`."""
    run_options: tuple[str, ...] = ()
    """The options of `gamma run` that it takes too: flags such as `--dir`, or headings of
    `gamma run --help` such as `Features`. The context applies them."""
    reads_configuration: bool = field(default=True, kw_only=True)
    """Whether the context's settings include those of `gamma.toml`."""
    stops_on_closed_pipe: bool = field(default=False, kw_only=True)
    """Whether it ends when the reader of its output does, as in `gamma NAME | head`."""


class NotAReportError(UsageError):
    """The file is valid JSON that another program wrote."""


@frozen
class DiscoveredMutants:
    """The mutants that the source has now."""

    mutants: tuple[Mutant, ...]
    proved: tuple[Mutant, ...]
    """Those that a prover removed from `mutants`."""
    sources: Mapping[str, bytes]
    """Every file of the selected packages, by path."""
    files: tuple[str, ...]
    """The paths of the selected files."""
    notes: tuple[str, ...]
    """The warnings that `gamma list` would print."""


@frozen
class PastOutcome:
    """The outcome that a mutant had when it was last judged."""

    file: str
    item_path: str
    mutator: str
    outcome: Outcome
    killer: CaseId | None


@frozen
class RunHistory:
    """What the cache records of earlier runs. It is empty if there were none."""

    records: Mapping[str, PastOutcome]
    """By mutant id."""
    settings: Mapping[str, Any]
    """The last run's settings that decide which mutants exist: its features and `errors`."""
    ended: float
    """When the last run ended, in seconds since 1970."""


@frozen
class Rejudged:
    """What a plain edit and a build of its own showed about a mutant."""

    claimed: Result
    """The result that was checked."""
    verdict: Verdict
    output: str
    """What the compiler or the deciding tests printed."""
    caveat: str
    """Why the verdict may differ next time. Usually empty."""


class MutatorCatalogue(Protocol):
    """The installed mutators."""

    @property
    def mutators(self) -> Mapping[str, Mutator]:
        """By name."""

    @property
    def presets(self) -> Mapping[str, Preset]:
        """By name, without the `@`. Their members are names of mutators."""

    def knows(self, word: str) -> bool:
        """Whether `word` is a mutator's name, a family, an alias or a `@preset`."""

    def expand(self, word: str) -> Sequence[str]:
        """The names of the mutators that `word` selects. An unknown word is a `UsageError`."""


class FolderCopy(Protocol):
    """A copy of any folder, to edit and to run programs in. Use it from one thread at a time."""

    @property
    def root(self) -> Path:
        """The copy of the folder."""

    @property
    def folder(self) -> Path:
        """A folder outside `root`, for the files that belong to this copy."""

    @property
    def temporary(self) -> Path:
        """A folder that is emptied before each `run`."""

    def owns(self, path: Path) -> bool:
        """Whether `path` is safe to write: inside `root`, through no link, and not in `.git`."""

    def write(self, path: Path, content: bytes) -> None:
        """Replaces whatever is at a path that the copy `owns`, even if it is read-only."""

    def restore(self) -> None:
        """Undoes every change since the copy was made, except in build caches."""

    def run(self, launch: Launch, limits: Limits) -> Evidence:
        """Runs a program under containment. None of its processes is left when this returns."""


class ScratchSpace(Protocol):
    """A temporary folder that holds copies."""

    @property
    def folder(self) -> Path:
        """The folder itself, where the copies can share files."""

    def copy(self, original: Path) -> FolderCopy:
        """Copies a folder, with the files that git ignores. `original` is absolute."""

    def cancel(self) -> None:
        """Stops every current and later `run` in these copies. Any thread may call it."""


class CommandContext(Protocol):
    """What Gamma does for a command. Nothing is read until a member needs it.

    Where a member needs a Cargo project and there is none, it raises a `UsageError`.
    """

    @property
    def given(self) -> Set[str]:
        """The keys of the settings that the command line gave."""

    def in_project(self) -> bool:
        """Whether the command was started in a Cargo project, or pointed at one."""

    def project(self) -> Project:
        """The Cargo workspace."""

    def setting(self, key: str) -> Any:
        """A setting's value in the project: from the command line, `gamma.toml` or the default."""

    def check_setting(self, key: str, value: object) -> str | None:
        """What the value should have been, such as `at least 1`, or `None` if it is allowed."""

    def check_configuration(self, text: str) -> None:
        """Raises a `UsageError` if a run would refuse `text` as the project's `gamma.toml`."""

    def read_toml(self, path: Path) -> dict[str, Any]:
        """Reads a TOML file of at most 1 MiB, or raises a `UsageError` that says what is wrong."""

    def catalogue(self) -> MutatorCatalogue:
        """The installed mutators. This works outside a project too."""

    def discover(
        self, overrides: Mapping[str, object] | None = None, *, ignore_selection: bool = False
    ) -> DiscoveredMutants:
        """Finds the mutants in the source as it is now, with no build.

        `overrides` replace settings for this call. With `ignore_selection`, the settings that
        choose packages, files, lines, mutators or mutants first go back to their defaults.
        """

    def last_report(self) -> Path:
        """Where the report of the last finished run is. The file may not exist."""

    def read_report(self, path: Path) -> Report:
        """Reads a report of any release, or raises a `UsageError` such as `NotAReportError`."""

    def history(self, cache: Path | None) -> RunHistory:
        """The history in this cache folder, or with `None` in the project's default one."""

    def lock(self, cache: Path | None) -> AbstractContextManager[object]:
        """Keeps other runs out of the project, and out of `cache` if it is given."""

    def is_committed(self, path: Path) -> bool:
        """Whether git could restore the file's present content."""

    def check_source(self, results: Sequence[Result]) -> None:
        """Raises a `CampaignError` if the file of any of these mutants has changed."""

    def rejudge(
        self, results: Sequence[Result], report: Report | None, listener: Listener
    ) -> Generator[Rejudged, None, None]:
        """Judges each mutant by a plain edit and a build of its own, in a copy of the project.

        If `report` is given, only the suites that it lists are run. Close the generator if you
        stop early.
        """

    def sink(self, name: str) -> Sink:
        """An installed sink, with its default options."""

    def show(self, events: Sequence[Event]) -> None:
        """Shows events as `gamma run` does on the console, if that sink is installed."""

    def enforce(
        self, report: Report, *, min_score: float | None = None, max_flaky: int | None = None
    ) -> None:
        """Raises the error that a run with these limits would end with, if there is one."""

    def scratch_space(self, label: str) -> AbstractContextManager[ScratchSpace]:
        """A temporary folder, `gamma-LABEL-*`, deleted on leaving. It needs no Cargo project."""
