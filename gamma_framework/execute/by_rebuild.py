"""Runs each mutant that no guard could, by a plain edit and a build of its own."""

import contextlib
import os
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from attrs import evolve, frozen

from gamma_framework.decide.from_tests import needs_rebuild
from gamma_framework.execute.execution import RecordVerdict
from gamma_framework.execute.rebuilds import RebuildRunner, UneditedTestsFail
from gamma_framework.ground.model.events import Listener, Progress, Status
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.report import Statistics
from gamma_framework.ground.model.results import StageResults
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.text import counted, some_of
from gamma_framework.ground.model.verdict import Outcome, Verdict
from gamma_framework.judging.runners import Runners, budgets_of
from gamma_framework.rust.baseline.suites import SuiteCollector
from gamma_framework.rust.baseline.users_run import failing_under_cargo
from gamma_framework.rust.builds.plain_edits import PlainEdits, RebuildUnavailable
from gamma_framework.rust.cargo.protected_tools import ProtectedTools, copy_refused_files
from gamma_framework.rust.instrument.builder import Builder
from gamma_framework.rust.instrument.differences import Difference, DifferenceRemovedError
from gamma_framework.rust.plan.run_plan import RunPlan
from gamma_framework.rust.reuse.verdict_reuse import VerdictReuse
from gamma_framework.trials.isolation import IsolationPolicy


@frozen
class ByRebuild:
    _builder: Callable[[], Builder]
    """A resumed campaign asks Cargo only if something has to be built."""
    _runners: Runners
    _sources: Mapping[str, bytes]
    _emit: Listener
    _reuse: VerdictReuse | None = None

    def run(
        self,
        plan: RunPlan,
        verdicts: Mapping[str, Verdict],
        isolation: IsolationPolicy,
        record: RecordVerdict,
    ) -> StageResults:
        mutants = [mutant for mutant in plan.mutants if needs_rebuild(verdicts[mutant.id])]
        for mutant in mutants if self._reuse and plan.has_build else ():
            if self._reuse and (verdict := self._reuse.rebuilt_verdict(mutant)):
                record(mutant, verdict)
                self._reuse.record_rebuilt(mutant, verdict)
        mutants = [mutant for mutant in mutants if needs_rebuild(verdicts[mutant.id])]
        # Between two package sets the plan has no build, and its mutants have been tried already.
        if not plan.has_build:
            return StageResults()

        def record_rebuilt(mutant: Mutant, verdict: Verdict) -> None:
            record(mutant, verdict)
            if self._reuse:
                self._reuse.record_rebuilt(mutant, verdicts[mutant.id])

        def record_kill(mutant: Mutant, verdict: Verdict) -> None:
            if verdict.outcome is Outcome.KILLED:
                record(mutant, verdict)

        guarded = (m for m in plan.mutants if m.id in plan.guards.activations)
        missed = [m for m in guarded if plan.tests.left_out and verdicts[m.id].outcome.undetected]
        results = self._judge(mutants, None, plan, isolation, record_rebuilt)
        return results + self._judge(missed, plan.tests.left_out, plan, isolation, record_kill)

    def _judge(
        self,
        mutants: Sequence[Mutant],
        only: Collection[CaseId] | None,
        plan: RunPlan,
        isolation: IsolationPolicy,
        record: RecordVerdict,
    ) -> StageResults:
        """With `only`, no other test judges."""
        if not mutants:
            return StageResults()
        started, judged = time.monotonic(), set()
        tests: Mapping[CaseId, str] = {}
        self._emit(Status("Judging", f"{counted(len(mutants), 'mutant')} as plain edits"))
        try:
            builder, packages = self._builder(), plan.tests.packages
            runner = start_rebuilds(
                builder, self._runners, self._sources, mutants, packages, isolation, only=only
            )
            tests = runner.tests
            for mutant, rebuilt in runner.judge_all(mutants):
                killers = tuple(case for case in rebuilt.verdict.killed_by if case in tests)
                record(mutant, evolve(rebuilt.verdict, killed_by=killers, covered_by=killers))
                judged.add(mutant.id)
                self._emit(Progress("Rebuilding", len(judged), len(mutants)))
        except RebuildUnavailable as error:
            count = counted(len(mutants) - len(judged), "mutant")
            isolation.note(f"{count} could not be judged in the rebuild lane: {error}")
        return StageResults(
            statistics=Statistics({"lane": time.monotonic() - started}), tests=tests
        )


def prepare_edits(
    builder: Builder,
    runners: Runners,
    sources: Mapping[str, bytes],
    mutants: Sequence[Mutant],
    packages: Collection[str],
) -> tuple[PlainEdits, SuiteCollector]:
    """Makes a copy with no guards, in which every build runs protected.

    `sources` replace the checkout's files, which may have changed since they were read.
    """
    builder.emit(Status("Building", "the original code, for the rebuild lane"))
    judging_tests = builder.scope.judging_tests
    scratch, driver = builder.prepare_plain_copy(
        sources, {*packages, *(m.package for m in mutants)}, {m.file for m in mutants}
    )
    tested = judging_tests.packages_for(mutants).intersection(packages)
    folder = builder.cache / "lane" / "suites"
    tools = ProtectedTools(
        runners.local, driver.wrapper, [driver.target_dir, folder], scratch, builder.scope.project
    )
    driver.run = tools.run
    # What a build script or a proc macro writes with no mutant is learnt only if it runs.
    for file in {mutant.file for mutant in mutants}:
        os.utime(scratch.root / file)
    return (
        PlainEdits(scratch, driver, tools, builder.scope.project.run_by_compiler()),
        SuiteCollector(runners.harnesses, judging_tests, tested, scratch, driver, folder),
    )


def start_rebuilds(
    builder: Builder,
    runners: Runners,
    sources: Mapping[str, bytes],
    mutants: Sequence[Mutant],
    packages: Collection[str],
    isolation: IsolationPolicy,
    suites: Collection[tuple[str, str]] | None = None,
    only: Collection[CaseId] | None = None,
) -> RebuildRunner:
    """Builds and tests that copy. `suites` and `only` narrow the tests of `packages`."""
    settings = builder.scope.settings
    budgets = budgets_of(settings.tests, settings.memory)
    while True:
        edits, collector = prepare_edits(builder, runners, sources, mutants, packages)
        collector = evolve(collector, only=only)
        start = partial(RebuildRunner, collector, edits, runners, isolation, budgets, suites)
        with contextlib.suppress(DifferenceRemovedError):
            return _with_passing_tests(start, collector, builder, runners, isolation)


def _with_passing_tests(
    start: Callable[[], RebuildRunner],
    collector: SuiteCollector,
    builder: Builder,
    runners: Runners,
    isolation: IsolationPolicy,
) -> RebuildRunner:
    """While the unedited copy fails, tries one remedy after another."""
    driver, lacks_examples = collector.driver, collector.judging_tests.has_examples
    while True:
        try:
            runner = start()
        except RebuildUnavailable as error:
            failure = error
        else:
            if copy_refused_files(runners.local, collector.scratch):
                continue
            return runner
        if copy_refused_files(runners.local, collector.scratch) or driver.build_skipped_packages():
            continue
        if lacks_examples:
            driver.build_examples()
            lacks_examples = False
            continue
        if not isinstance(failure, UneditedTestsFail) or collector.left_out >= {*failure.cases}:
            raise failure
        if failing_under_cargo(failure.cases, failure.suites, builder, runners):
            raise failure
        builder.retry_without(Difference.NO_DEBUG_INFORMATION)
        builder.retry_without(Difference.TARGET_OUTSIDE_COPY)
        collector.left_out.update(failure.cases)
        names = some_of(sorted(map(str, failure.cases)))
        isolation.note(f"only `cargo test` itself passes {names}, so no mutant meets that test")
