"""Keeps the report of the whole project up to date. It never affects a run's own report."""

from concurrent.futures import Future

from attrs import evolve

from gamma_framework.ground.host.parallel import in_background
from gamma_framework.ground.model.errors import GammaError, UsageError
from gamma_framework.ground.model.events import Caution
from gamma_framework.ground.model.project import Project
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.verdict import Outcome
from gamma_framework.ground.registry.plugins import Registry
from gamma_framework.ground.settings.options import Settings
from gamma_framework.results.analysis import analysed
from gamma_framework.results.carrying import on_present_source, with_present_tests
from gamma_framework.results.case_places import case_places, reader_of
from gamma_framework.results.overlay import overlaid, with_earlier_ids
from gamma_framework.results.publication import Publisher
from gamma_framework.results.trend import with_trend
from gamma_framework.results.whole_project import (
    WHOLE_PROJECT,
    store_whole_project,
    stored_reports,
    with_any_findings,
)
from gamma_framework.rust.cargo.toolchain import Toolchain
from gamma_framework.rust.discovery.relisting import changes_since

_RESTART = "`gamma run` with no selection judges the whole project again"


class WholeProject:
    def __init__(
        self,
        project: Project,
        settings: Settings,
        publisher: Publisher,
        narrow: bool,
        toolchain: Future[Toolchain] | None = None,
    ) -> None:
        self._project = project
        self._settings = settings
        self._publisher = publisher
        self._narrow = narrow
        self._toolchain = toolchain
        self._reading: Future[tuple[list[Report], list[UsageError]]] | None = None

    def read_ahead(self) -> None:
        """Starts to read the stored reports that a narrow run will need, while Cargo builds."""
        if self._narrow and self._settings.select.shard_count is None:
            self._reading = in_background(stored_reports, self._publisher.folder)

    def publish(self, report: Report) -> None:
        """Publishes a run's report. A narrow run's is folded in, and a whole run's replaces."""
        if report.shard:
            self._publisher.publish(report)
            return
        # A run that left mutants pending does not replace what is known of them.
        adds = self._narrow or report.score.counts[Outcome.PENDING]
        report = (
            with_trend(report, not adds, self._publisher.folder, self._publisher.emit)
            if self._publisher.writes_files
            else report
        )
        try:
            before = self._stored(report) if adds else None
            whole = self._folded(before, report) if before else None
        except Exception as error:
            why = error.message if isinstance(error, GammaError) else repr(error)
            self._warn(f"the results of earlier runs are not shown: {why}")
            self._publisher.publish(report)
            return
        # What the configuration selects is the whole project.
        own = report if self._narrow else evolve(report, filtered=False, selection="")
        self._store(whole or own, is_whole_run=whole is None)
        self._publisher.publish(report, whole, before)

    def _stored(self, run: Report) -> Report | None:
        folder = self._publisher.folder
        reports, errors = self._reading.result() if self._reading else stored_reports(folder)
        if errors:
            self._warn(f"some earlier results may be lost: {errors[0].message}; {_RESTART}")
        reports = [r for r in reports if r.id_scheme == run.id_scheme and not r.shard]
        if not reports:
            return None
        newest, *older = reports
        is_narrow = newest.filtered or newest.selection
        if older and is_narrow and older[0].created < newest.created:
            return self._folded(with_any_findings(older[0]), newest)
        return with_any_findings(newest)

    def _folded(self, earlier: Report, run: Report) -> Report:
        return folded(earlier, run, self._project, self._settings, self._toolchain)

    def _store(self, whole: Report, is_whole_run: bool) -> None:
        folder = self._publisher.folder
        if not (self._publisher.writes_files or (folder / WHOLE_PROJECT).exists()):
            return
        try:
            store_whole_project(folder, whole, is_whole_run)
        except OSError as error:
            self._warn(f"cannot write {folder / WHOLE_PROJECT}: {error.strerror or error}")

    def _warn(self, message: str) -> None:
        self._publisher.emit(Caution(message))


def folded(
    earlier: Report,
    run: Report,
    project: Project,
    settings: Settings,
    toolchain: Future[Toolchain] | None,
) -> Report:
    """The verdicts of `run` over those of `earlier`, on the source as it is now."""
    earlier, run = (
        on_present_source(report, *changes_since(report, project, settings, toolchain))
        for report in (earlier, run)
    )
    if any(earlier.sources.get(file, text) != text for file, text in run.sources.items()):
        raise GammaError("a source file is being edited")
    earlier = with_present_tests(earlier, case_places(earlier.tests, reader_of(project.root)), run)
    whole = analysed(overlaid(earlier, run), Registry(settings.plugin_options))
    return with_earlier_ids(whole, earlier)
