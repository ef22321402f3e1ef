"""What a live campaign knows of the project, and which edits that does not cover yet."""

import contextlib
from collections.abc import Mapping

from attrs import evolve

from gamma_framework.api import Updated
from gamma_framework.front.live.memory import release_unused_memory
from gamma_framework.front.live.quick import SavedEdit
from gamma_framework.ground.model.errors import GammaError
from gamma_framework.ground.model.events import Listener, Settled
from gamma_framework.ground.model.project import Project
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.verdict import Outcome
from gamma_framework.ground.settings.options import Settings
from gamma_framework.results.case_places import reader_of
from gamma_framework.results.whole_project import latest_reports
from gamma_framework.rust.discovery.scope import artifact_folder
from gamma_framework.rust.workspace.inventory import inventory


def _likely_kills(report: Report) -> list[str]:
    """A new test is mostly for a change that few tests meet. Hangs and leaks are too slow."""
    wanted = {name for finding in report.findings for name in finding.mutants}
    quick = (Outcome.SURVIVED, Outcome.UNCOVERED)
    own = (r for r in report.results if r.mutant.id in wanted and r.verdict.outcome in quick)
    met = {r.mutant.id: len(r.verdict.covered_by) * (r.verdict.infected is not False) for r in own}
    return sorted(met, key=met.__getitem__)


class Known:
    """It emits `Updated` for each change."""

    def __init__(self, project: Project, settings: Settings, emit: Listener) -> None:
        self._root, self._emit = project.root, emit
        self._artifacts = artifact_folder(project, settings)
        written = project.target_dir, self._artifacts, settings.cache.cache_dir
        self._outputs = {folder.resolve() for folder in written if folder}
        self.report: Report | None = None
        self._is_partial = True
        self._killed: set[str] = set()
        self._stamps: Mapping[str, tuple[int, int]] = {}
        self._texts: Mapping[str, bytes] = {}
        """The Rust files at the last `read_files`."""
        self._judged_texts: Mapping[str, bytes] = {}

    def read_files(self) -> set[str]:
        """Gives those that have changed. One that vanishes meanwhile will bring another call."""
        before, stamps, read = self._stamps, {}, reader_of(self._root)
        with contextlib.suppress(OSError):
            for name, entry in inventory(self._root, (), self._outputs, ignored=False):
                if entry.is_file():
                    stamps[name] = entry.stat().st_size, entry.stat().st_mtime_ns
        self._stamps, self._texts = (
            stamps,
            {
                name: self._texts[name] if before.get(name) == stamp else read(name) or b""
                for name, stamp in stamps.items()
                if name.endswith(".rs")
            },
        )
        return {name for name, _ in stamps.items() ^ before.items()}

    def take_stored(self) -> None:
        """The last run's findings serve until there are new ones."""
        with contextlib.suppress(GammaError, OSError):
            if stored := next(latest_reports(self._artifacts), None):
                self.take(stored)
                self._is_partial, self._judged_texts = False, {**self._texts, **stored.sources}

    def edit(self) -> SavedEdit | None:
        """What has happened to the Rust files since the report was made."""
        old = self._judged_texts
        before = {
            name: old.get(name, b"") for name, new in self._texts.items() if old.get(name) != new
        }
        if not (self.report and before):
            return None
        suites = {(place.file, case.suite) for case, place in self.report.test_places.items()}
        # Doctests are in the same files, and the quick worker does not run them.
        own = {(file, s) for file, s in suites if file in before and not s.startswith("doc/")}
        return SavedEdit(before, _likely_kills(self.report), own == {(f, "lib") for f in before})

    def take(self, report: Report) -> None:
        self.report, self._killed, self._judged_texts = report, set(), self._texts
        self._emit(Updated(report))
        release_unused_memory()

    def take_final(self, report: Report) -> None:
        self._is_partial = False
        self.take(report)

    def take_settled(self, event: Settled) -> None:
        """The first campaign shows its findings as it goes."""
        if self._is_partial:
            both = (*(self.report.findings if self.report else ()), *event.findings)
            undetected = {r.mutant.id for r in event.report.results if r.verdict.outcome.undetected}
            findings = {own.id: own for own in both if undetected.issuperset(own.mutants)}
            self.take(evolve(event.report, findings=tuple(findings.values())))

    def take_kill(self, mutant: str) -> None:
        assert self.report
        self._killed.add(mutant)
        left = tuple(f for f in self.report.findings if not self._killed.issuperset(f.mutants))
        if len(left) < len(self.report.findings):
            self.report = evolve(self.report, findings=left)
            self._emit(Updated(self.report))
