"""Commands: `gamma.commands`. Provisional: this contract is likely to gain members.

A setting is named by its key in `gamma.toml`, such as `all-features`. Its value has the type that
it has there, except that a list is a tuple and a path is a `Path`.
"""

import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from attrs import field, frozen

from gamma_framework.api.editing import SourceEdit
from gamma_framework.api.guarded import GuardedBuild
from gamma_framework.api.live import LiveCampaign
from gamma_framework.api.mutators import Mutator, Preset
from gamma_framework.ground.model.events import Listener, Status
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.project import Project
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.trial import Evidence, Launch, Limits
from gamma_framework.ground.model.verdict import Outcome, Result, Verdict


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
    respelled: Mapping[str, bytes] = field(factory=dict)
    """By path, the edited files, if the edit compiled only in another spelling. Usually empty."""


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

    root: Path
    """The copy of the folder. Its links may lead to the user's files."""
    folder: Path
    """A folder outside `root`, for other files."""
    temporary: Path
    """A folder that is emptied before each `run`."""

    def save(self) -> None:
        """Records the present state of `root`."""

    def restore(self) -> None:
        """Undoes every change since `save`, except in build caches."""

    def run(self, launch: Launch, limits: Limits, cancelled: threading.Event) -> Evidence:
        """Runs a program under containment. None of its processes is left when this returns."""


class CommandContext(Protocol):
    """What Gamma does for a command. Nothing is read until a member needs it.

    Where a member needs a Cargo project and there is none, it raises a `UsageError`.
    """

    def project(self) -> Project:
        """The Cargo workspace."""

    def settings(self, *, given_only: bool = False) -> Mapping[str, Any]:
        """The project's settings, each from the command line, `gamma.toml` or its default.

        With `given_only`, just what the command line gave, which needs no project.
        """

    def check_setting(self, key: str, value: object) -> str | None:
        """What the value should have been, such as `at least 1`, or `None` if it is allowed."""

    def check_configuration(self, text: str) -> None:
        """Raises a `UsageError` if a run would refuse `text` as the project's `gamma.toml`."""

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

    def latest_reports(self) -> Iterator[Report]:
        """Where to look for a mutant or a finding, in order. There are none before the first run.

        One is the whole project, with the narrow runs folded in. The other is the last run's own
        report, if that differs. It comes first if it is newer, as a shard's is.
        """

    def read_report(self, path: Path) -> Report:
        """Reads a report of any release, or raises a `UsageError` such as `NotAReportError`.

        A report that was written with no findings gets them here.
        """

    def history(self, cache: Path | None, *, lock: bool) -> AbstractContextManager[RunHistory]:
        """The history in this cache folder, or with `None` in the project's default one.

        With `lock`, no other run can use the project or that folder until the block ends.
        """

    def rejudge(
        self,
        results: Sequence[Result],
        report: Report | None,
        listener: Listener,
        *,
        runs_tests: bool = True,
    ) -> Generator[Rejudged, None, None]:
        """Judges each mutant by a plain edit and a build of its own, in a copy of the project.

        It raises a `CampaignError` at once if a mutant's file has changed, but builds nothing
        until you iterate. If `report` is given, only the suites that it lists are run. Close the
        generator if you stop early. Without `runs_tests` it only builds, and each verdict is
        `pending`.
        """

    def publish(
        self, report: Report, files: Mapping[str, Path], status: Status, *, max_flaky: int | None
    ) -> None:
        """Ends as a run does: writes the report, shows it after `status`, and applies the gates.

        `files` has a path for each format wanted: `json`, or a sink named after the extension of
        its file, such as `html`. The findings are made anew. The gates are `report.min_score` and
        `max_flaky`.
        """

    def console(self) -> AbstractContextManager[Listener]:
        """Shows each `Status`, `Progress` and `Caution` as a run does."""

    def guarded_build(
        self, report: Report, listener: Listener
    ) -> AbstractContextManager[GuardedBuild]:
        """Builds the mutants of the present source. No other run can use the project meanwhile.

        Unless the settings choose packages, it takes those that `report` has mutants of.
        """

    def acceptance(
        self, mutants: Sequence[tuple[Mutant, Report]], reason: str
    ) -> tuple[SourceEdit, int]:
        """The edit that adds these to `gamma-accepted.toml`, and how many lapsed lines it drops.

        Each comes with the report that judged it. If its code has changed since, that is a
        `UsageError`.
        """

    def live_campaign(self, listener: Listener) -> AbstractContextManager[LiveCampaign]:
        """It does nothing until it is told to judge, and its work ends with the block."""

    def amend_reports(self, amend: Callable[[Report], Report]) -> Report:
        """Changes the latest reports, makes their findings anew, and writes their files again.

        It gives the first of them. `amend` must not change a verdict.
        """

    def copy_folder(
        self, original: Path, count: int, label: str
    ) -> AbstractContextManager[Sequence[FolderCopy]]:
        """Makes `count` copies of an absolute folder, with the files that git ignores.

        They are in a temporary folder, `gamma-LABEL-*`, which is deleted on leaving. This needs
        no Cargo project.
        """
