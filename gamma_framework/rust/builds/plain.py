"""Gives a mutant a build of its own, with the edit written into the source."""

import contextlib
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial

from gamma_framework.ground.host.tools import end_running_tools
from gamma_framework.ground.model.events import Status
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.text import some_of
from gamma_framework.ground.model.trial import Limits, Need
from gamma_framework.ground.model.verdict import Verdict
from gamma_framework.ground.model.without_tests import UNGUARDABLE
from gamma_framework.judging.builds import BuildQueue, Offer
from gamma_framework.judging.cases import RunnableSuite
from gamma_framework.judging.conditions import Fidelity
from gamma_framework.judging.process.protection import require_watched
from gamma_framework.judging.requests import EVERY_HARNESS, BuildRequest
from gamma_framework.judging.runners import Runners
from gamma_framework.judging.scheduler import Scheduler
from gamma_framework.judging.suite_state import SuiteState
from gamma_framework.rust.baseline.coverage import CoverageRunner
from gamma_framework.rust.baseline.failures import run_unmutated
from gamma_framework.rust.baseline.sampling import OPTIONAL_NEEDS, Sampler
from gamma_framework.rust.baseline.users_run import failing_under_cargo
from gamma_framework.rust.builds.lane import Lane
from gamma_framework.rust.builds.plain_edits import RebuildUnavailable
from gamma_framework.rust.cargo.protected_tools import copy_refused_files
from gamma_framework.rust.instrument.builder import Builder
from gamma_framework.rust.instrument.differences import Difference, DifferenceRemovedError

_UNMUTATED = Limits(wall=3600)
_MOST_LANES = 8


class UneditedTestsFail(RebuildUnavailable):
    def __init__(self, cases: Sequence[CaseId], suites: Sequence[RunnableSuite]) -> None:
        super().__init__(
            "the tests fail, even with no mutant",
            detail="\n".join(sorted(map(str, cases))),
            help="repeat the options and test arguments that the run had, such as "
            "`-- --skip NAME`, or make `cargo test` pass",
        )
        self.cases, self.suites = cases, suites


class PlainBuilds:
    def __init__(
        self,
        builder: Callable[[], Builder],
        new_lane: Callable[[Builder, int], Lane],
        mutants: Mapping[str, Mutant],
        runners: Runners,
        scheduler: Scheduler,
        may_respell: Collection[str] = (),
    ) -> None:
        """Those in `may_respell` have compiled under a guard, and may need another spelling."""
        self._builder, self._new_lane, self._mutants = builder, new_lane, mutants
        self._runners, self._scheduler, self._may_respell = runners, scheduler, may_respell
        self.places = min(runners.jobs, _MOST_LANES)
        scheduler.builds[Fidelity.PLAIN] = BuildQueue(self)
        self._lanes: dict[int, Lane] = {}
        self._suites: SuiteState | None = None
        self.began = 0.0
        """By `time.monotonic`, or zero if nothing was built."""
        self.failure: RebuildUnavailable | None = None
        self.asked_for: set[str] = set()
        self.tests: dict[CaseId, str] = {}
        self.outputs: dict[str, str] = {}
        """By mutant, what the compiler printed, if that gave the verdict."""

    def build(self, request: BuildRequest, place: int) -> Offer | Verdict | None:
        mutant, self.began = self._mutants.get(request.mutant), self.began or time.monotonic()
        self.asked_for.update(filter(None, [request.mutant]))
        try:
            lane = self._lane(place)
            settled = lane.hold(mutant, request.mutant in self._may_respell)
        except RebuildUnavailable as error:
            if self._lanes and place not in self._lanes:
                return None
            self.failure = error
            return UNGUARDABLE
        is_last = request.harness == EVERY_HARNESS
        harnesses = lane.collector.harnesses if is_last else filter(None, [request.harness])
        settled = settled or lane.collect(harnesses) or (lane.finish() if is_last else None)
        if settled:
            self.outputs[request.mutant] = settled.output
            for test in settled.verdict.killed_by:
                self.tests[test] = lane.suites[test.whole_suite].suite.file
            return settled.verdict
        assert self._suites
        return Offer(self._suites, dict(lane.suites))

    def respelled(self, mutant: str) -> Mapping[str, bytes]:
        found = (lane.edits.respelled.get(mutant) for lane in self._lanes.values())
        return next(filter(None, found), {})

    @contextlib.contextmanager
    def closing(self) -> Iterator[None]:
        """Ends the trials and builds that still run, and takes the edits out again."""
        try:
            yield
        except BaseException:
            self._runners.local.cancel()
            self._scheduler.close(end_running_tools)
            raise
        finally:
            for lane in self._lanes.values():
                lane.clear()

    def _lane(self, place: int) -> Lane:
        if self.failure:
            raise self.failure
        while place not in self._lanes:
            builder = self._builder()
            builder.emit(Status("Building", "the original code, for the rebuild lane"))
            with contextlib.suppress(DifferenceRemovedError):
                lane = self._new_lane(builder, place)
                self._lanes[place] = self._with_passing_tests(lane, builder)
        return self._lanes[place]

    def _with_passing_tests(self, lane: Lane, builder: Builder) -> Lane:
        """While the unedited copy fails, tries one remedy after another."""
        collector, runner, ledger = lane.collector, self._runners.local, self._scheduler.ledger
        driver, lacks_examples = collector.driver, collector.judging_tests.has_examples
        collector.left_out.update(*(own.collector.left_out for own in self._lanes.values()))
        while True:
            try:
                self._measure(lane)
            except RebuildUnavailable as error:
                failure = error
            else:
                if copy_refused_files(runner, collector.scratch):
                    continue
                return lane
            if copy_refused_files(runner, collector.scratch) or driver.build_skipped_packages():
                continue
            if lacks_examples:
                driver.build_examples()
                lacks_examples = False
                continue
            if not isinstance(failure, UneditedTestsFail) or collector.left_out >= {*failure.cases}:
                raise failure
            if failing_under_cargo(failure.cases, failure.suites, builder, self._runners):
                raise failure
            builder.retry_without(Difference.NO_DEBUG_INFORMATION)
            builder.retry_without(Difference.TARGET_OUTSIDE_COPY)
            collector.left_out.update(failure.cases)
            names = some_of(sorted(map(str, failure.cases)))
            ledger.note(f"only `cargo test` itself passes {names}, so no mutant meets that test")

    def _measure(self, lane: Lane) -> None:
        lane.clear()
        lane.hold(None)
        lane.collect(lane.collector.harnesses)
        runnables, rules = list(lane.suites.values()), self._runners.local.rules
        # A further lane only has to show that it is as good as the first.
        sampler = Sampler(self._scheduler, _UNMUTATED, build=Fidelity.PLAIN, counts=not self._lanes)

        grant = partial(sampler.grant_need, offered=OPTIONAL_NEEDS & ~Need.LARGE_STACK)
        while True:
            if not self._lanes:
                sampler.ledger.tests.forget(Fidelity.PLAIN)
            if not (run := run_unmutated(sampler, runnables, ())).failures:
                break
            # A test that met a link to an ignored file needs a copy of it, and no other right.
            if rules.has_refused or not sum(map(grant, run.failed_runs)):
                raise UneditedTestsFail([failure.case for failure in run.failures], runnables)
        require_watched(rules, runnables)
        if not self._lanes:
            baseline = CoverageRunner(sampler, lambda _: None).plain_baseline(run.suites)
            self._suites = SuiteState(baseline, runnables)
            self.tests |= {case.id: case.runnable.suite.file for case in baseline.every_case()}
