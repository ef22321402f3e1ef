"""Shows each finding once it is settled, and keeps the page current, while the tests still run."""

import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from pathlib import Path

from attrs import evolve

from gamma_framework.front.pipeline.publishing import analyse
from gamma_framework.ground.host.parallel import in_background
from gamma_framework.ground.model.events import Settled
from gamma_framework.ground.model.finding import Finding
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.results import StageResults
from gamma_framework.ground.model.verdict import Outcome
from gamma_framework.ground.model.without_tests import STILL_RUNNING
from gamma_framework.ground.registry.plugins import Registry
from gamma_framework.results.assembly import make_report
from gamma_framework.results.publication import Publisher
from gamma_framework.rust.plan.run_plan import RunPlan

# A run that is about to end shows its findings then.
_FIRST_WAIT, _SHORTEST_WAIT, _LONG = 1.0, 5.0, 15.0
_SHARE_OF_TIME = 0.03
_NOTE = "the run had not ended when this was written"


class Preview:
    def __init__(self, publisher: Publisher, root: Path, registry: Registry) -> None:
        self._publisher, self._root, self._registry = publisher, root, registry
        self._shown: set[str] = set()
        """The ids of the mutants in the findings so far."""
        self._work: Future[tuple[Report, Mapping[str, bytes], float]] | None = None
        self._began = self._due = 0.0

    def update(self, plan: RunPlan, found: Callable[[], StageResults], share_begun: float) -> None:
        """Call it often. `share_begun` is of the mutants that need a trial."""
        now = time.monotonic()
        if not self._began:
            self._began, self._due = now, now + _FIRST_WAIT
        elif self._work and self._work.done():
            (report, files, seconds), self._work = self._work.result(), None
            self._due = now + max(_SHORTEST_WAIT, seconds / _SHARE_OF_TIME)
            self._publisher.write_interim(files)
            if findings := tuple(self._newly_settled(report)):
                self._publisher.emit(Settled(report, findings))
        elif not self._work and now >= self._due:
            spent = now - self._began
            is_long = spent > _LONG or spent * (1 - share_begun) > _SHORTEST_WAIT * share_begun
            self._work = in_background(self._prepare, plan, found()) if is_long else None

    def stop(self) -> None:
        """Plugins need not expect two calls at once."""
        wait([self._work] if self._work else [])
        self._work, self._began = None, 0.0

    def _prepare(
        self, plan: RunPlan, found: StageResults
    ) -> tuple[Report, Mapping[str, bytes], float]:
        started = time.thread_time()
        verdicts = {m.id: found.verdicts.get(m.id, STILL_RUNNING) for m in plan.mutants}
        found = evolve(found, verdicts=verdicts, notes=(_NOTE, *found.notes))
        report = make_report(plan.description, plan.mutants, found, None)
        report = analyse(report, self._root, self._registry)
        # After a narrow run, the page shows more than that run.
        is_narrow = plan.description.narrow and not plan.description.shard
        files = {} if is_narrow else self._publisher.render_interim(report)
        return report, files, time.thread_time() - started

    def _newly_settled(self, report: Report) -> Iterator[Finding]:
        """No test reaches it, or else all the mutants of its functions have their verdicts."""
        waiting = (r.mutant for r in report.results if r.verdict is STILL_RUNNING)
        unsettled, members = {(m.file, m.item_path) for m in waiting}, report.members()
        for finding in report.findings:
            reached = (r for r in members[finding.id] if r.verdict.outcome is not Outcome.UNCOVERED)
            is_settled = unsettled.isdisjoint((r.mutant.file, r.mutant.item_path) for r in reached)
            if is_settled and self._shown.isdisjoint(finding.mutants):
                self._shown.update(finding.mutants)
                yield finding
