"""Builds the slow suites again with optimisation, once a sweep shows that this will pay."""

import time
from collections import defaultdict
from pathlib import Path

from attrs import evolve

from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.events import Status
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.text import counted
from gamma_framework.judging.builds import Offer
from gamma_framework.judging.cases import RunnableSuite
from gamma_framework.judging.entry import BUSY, Entry
from gamma_framework.judging.requests import BuildRequest
from gamma_framework.judging.runners import Runners
from gamma_framework.judging.thresholds import FINAL_CPU
from gamma_framework.judging.trial_source import SLOW_SECONDS
from gamma_framework.rust.builds.guarded import GuardedSuites
from gamma_framework.rust.cargo.statics import statics_of
from gamma_framework.rust.instrument.builder import Builder
from gamma_framework.rust.plan.run_plan import RunPlan

# The build is expected to take this many times as long as its targets took with no optimisation.
_BUILD_FACTOR, _SET_UP_SECONDS = 2.5, 1.0
# The share of slow trials' time that an optimised build is expected to save.
_SHARE_SAVED = 0.6
# The first mutants may not be typical, so slow trials must first take this share of its cost.
_SHARE_SPENT_FIRST = 0.15
# With fewer, a trial's time goes to launches and dependencies, which are not optimised.
_LEAST_STEPS_A_SECOND = 1_000_000


class OptimisedBuild:
    places = 1

    def __init__(
        self, builder: Builder, plan: RunPlan, guarded: GuardedSuites, runners: Runners
    ) -> None:
        self._builder, self._plan, self._guarded, self._runners = builder, plan, guarded, runners
        self._test_seconds, self._other_seconds = builder.compile_seconds()
        self._suites = {own.id: own for own in plan.tests.runnables if self._can_optimise(own)}
        cases = plan.tests.baseline.cases
        self._slow = {case.runnable.id for case in cases if case.cpu >= SLOW_SECONDS}
        self._slow_seconds: defaultdict[CaseId, float] = defaultdict(float)
        self._hung: dict[str, CaseId] = {}
        """By mutant, the suite of a likely hang, which is confirmed last."""
        self._failed: set[tuple[str, tuple[CaseId, ...]]] = set()
        self._most_seconds = 0.0
        self.seconds = 0.0
        """How long the build took, or zero if there was none."""

    def watch(self, seen: Entry) -> None:
        """Adds up the CPU time of the trials that the build could have shortened."""
        cpu = seen.evidence.usage.cpu
        is_own_code = seen.evidence.steps >= _LEAST_STEPS_A_SECOND * cpu
        is_busy, runnable = seen.evidence.stop in BUSY, self._suites.get(seen.suite)
        if seen.failed:
            self._hung.pop(seen.mutant, None)
        # A first failure has to be seen with no optimisation. Its repeats need not be.
        if seen.failed and (seen.mutant, seen.tests) not in self._failed:
            self._failed.add((seen.mutant, seen.tests))
        # A property test that goes on for long has most often failed, and is shrinking its input.
        elif is_busy and runnable and runnable.shrinks and not seen.is_final:
            return
        elif seen.mutant and is_own_code and not seen.is_plain and runnable:
            if cpu >= SLOW_SECONDS:
                self._slow_seconds[seen.suite] += cpu
            if is_busy and len(seen.tests) == 1:
                self._hung[seen.mutant] = seen.suite

    def begins_to_pay(self, done: int, left: int, seconds_left: float) -> bool:
        """Takes the numbers of mutants that have been tried, and that have not."""
        hangs = len(self._hung) * FINAL_CPU / self._runners.jobs
        spent = sum(self._slow_seconds.values()) / self._runners.jobs + hangs
        if self._most_seconds or spent < _SHARE_SPENT_FIRST * _SET_UP_SECONDS:
            return False
        ahead, cost = min(hangs + spent * left / done, seconds_left), self.cost()
        pays = spent >= _SHARE_SPENT_FIRST * cost and _SHARE_SAVED * ahead >= cost
        if pays and self._slow_suites():
            self._most_seconds = max(ahead, _SET_UP_SECONDS)
        return bool(self._most_seconds)

    @property
    def suite_ids(self) -> list[CaseId]:
        return [own.id for own in self._slow_suites()]

    def cost(self) -> float:
        stems = (Path(own.executable).stem for own in self._slow_suites())
        compiling = sum(self._test_seconds[stem] for stem in stems)
        return _SET_UP_SECONDS + _BUILD_FACTOR * (compiling + self._other_seconds)

    def build(self, request: BuildRequest, place: int) -> Offer:
        """If it fails or takes too long, the offer is empty and the sweep goes on without it."""
        started, tree = time.monotonic(), self._guarded.tree
        suites, restores = self._slow_suites(), tree.restores
        self._builder.emit(Status("Optimising", counted(len(suites), "slow suite")))
        try:
            built = self._executables(suites)
        except (CampaignError, OSError):
            built = {}
        # A test may have changed a file while the compiler read it.
        is_sound = tree.is_clean() and tree.restores == restores
        self.seconds = time.monotonic() - started
        # Cargo does not know of the optimisation, so it gives each executable the same name.
        paths = [(own, built.get(Path(own.executable).name)) for own in suites if is_sound]
        offered = {r.id: evolve(r, optimised=at, statics=statics_of(at)) for r, at in paths if at}
        return Offer(self._guarded.suites, offered)

    def _can_optimise(self, runnable: RunnableSuite) -> bool:
        is_launched_directly = runnable.executable in runnable.suite.launch.argv
        is_timed = Path(runnable.executable).stem in self._test_seconds
        return is_launched_directly and is_timed and bool(runnable.suite.cases)

    def _slow_suites(self) -> list[RunnableSuite]:
        slow = {*self._slow, *self._slow_seconds, *self._hung.values()}
        return [own for own in self._suites.values() if own.id in slow]

    def _executables(self, suites: list[RunnableSuite]) -> dict[str, str]:
        packages = {*self._plan.tests.packages, *(m.package for m in self._plan.mutants)}
        driver = self._builder.prepare_optimised_build(packages)
        build = driver.build_suites({own.suite.name for own in suites}, self._most_seconds)
        self._runners.local.rules.protect_builds([driver.target_dir])
        paths = (artifact.test_executable for artifact in build.artifacts)
        return {Path(path).name: path for path in paths if path}
