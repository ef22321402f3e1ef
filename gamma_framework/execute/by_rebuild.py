"""Runs each mutant that no guard could, by a plain edit and a build of its own."""

import time
from collections.abc import Callable, Mapping, Sequence

from attrs import evolve, frozen

from gamma_framework.decide.from_tests import needs_rebuild
from gamma_framework.execute.execution import RecordVerdict
from gamma_framework.execute.rebuilds import RebuildRunner, RebuildUnavailable
from gamma_framework.model.events import Listener, Progress, Status
from gamma_framework.model.mutant import Mutant
from gamma_framework.model.report import Statistics
from gamma_framework.model.results import Results
from gamma_framework.model.suite import CaseId
from gamma_framework.model.text import counted
from gamma_framework.model.verdict import Verdict
from gamma_framework.plan.run_plan import RunPlan
from gamma_framework.trials.isolation import IsolationPolicy


@frozen
class ByRebuild:
    _start: Callable[[Sequence[Mutant], Sequence[str], IsolationPolicy], RebuildRunner]
    """Builds the unedited code for these mutants, with the tests of these packages."""
    _emit: Listener

    def run(
        self,
        plan: RunPlan,
        verdicts: Mapping[str, Verdict],
        isolation: IsolationPolicy,
        record: RecordVerdict,
    ) -> Results:
        mutants = [mutant for mutant in plan.mutants if needs_rebuild(verdicts[mutant.id])]
        # Between two rounds the plan has no build, and its mutants have been tried already.
        if not mutants or not plan.has_build:
            return Results()
        started, judged = time.monotonic(), set()
        tests: Mapping[CaseId, str] = {}
        self._emit(Status("Judging", f"{counted(len(mutants), 'mutant')} as plain edits"))
        try:
            runner = self._start(mutants, plan.tests.packages, isolation)
            tests = runner.tests
            for mutant, rebuilt in runner.judge_all(mutants):
                killers = tuple(case for case in rebuilt.verdict.killed_by if case in tests)
                record(mutant, evolve(rebuilt.verdict, killed_by=killers, covered_by=killers))
                judged.add(mutant.id)
                self._emit(Progress("Rebuilding", len(judged), len(mutants)))
        except RebuildUnavailable as error:
            count = counted(len(mutants) - len(judged), "mutant")
            isolation.note(f"{count} could not be judged in the rebuild lane: {error}")
        return Results(statistics=Statistics({"lane": time.monotonic() - started}), tests=tests)
