"""Builds the slow suites again with optimisation, once a sweep shows that this will pay."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import define, field

from gamma_framework.execute.optimised_trials import SLOW_SECONDS, OptimisedTrials
from gamma_framework.execute.time_budget import TimeBudget
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.events import Status
from gamma_framework.ground.model.text import counted
from gamma_framework.judging.runners import Runners
from gamma_framework.rust.instrument.builder import Builder
from gamma_framework.rust.plan.run_plan import RunPlan
from gamma_framework.trials.requests import RunnableSuite

# The build is expected to take this many times as long as its targets took with no optimisation.
_BUILD_FACTOR, _SET_UP_SECONDS = 2.5, 1.0
# Of the time of slow trials.
_SHARE_SAVED = 0.6
# The first mutants may not be typical, so slow trials must first take this share of its cost.
_SHARE_SPENT_FIRST = 0.4


@define
class OptimisedBuild:
    _builder: Builder
    _plan: RunPlan
    _trials: OptimisedTrials
    _runners: Runners
    _time_budget: TimeBudget | None
    seconds: float = 0.0
    """How long the build took, or zero if there was none."""
    _test_seconds: Mapping[str, float] = field(init=False)
    _other_seconds: float = field(init=False)
    _with_slow_tests: set[RunnableSuite] = field(init=False)

    def __attrs_post_init__(self) -> None:
        self._test_seconds, self._other_seconds = self._builder.compile_seconds()
        cases = self._plan.tests.baseline.cases
        self._with_slow_tests = {case.runnable for case in cases if case.cpu >= SLOW_SECONDS}

    def build_if_it_pays(self, tried: int, left: int) -> None:
        """Takes the numbers of mutants that have been tried, and that have not."""
        if self.seconds:
            return
        slow = self._trials.slow_seconds
        spent = (
            sum(slow[runnable] for runnable in slow if self._can_optimise(runnable))
            / self._runners.jobs
        )
        ahead = spent * left / tried
        if self._time_budget:
            ahead = min(ahead, self._time_budget.seconds_left)
        if spent < _SHARE_SPENT_FIRST * _SET_UP_SECONDS:
            return
        suites = self._slow_suites()
        compiling = sum(self._test_seconds[Path(g.executable).stem] for g in suites)
        cost = _SET_UP_SECONDS + _BUILD_FACTOR * (compiling + self._other_seconds)
        if suites and spent >= _SHARE_SPENT_FIRST * cost and _SHARE_SAVED * ahead >= cost:
            started = time.monotonic()
            self._build(suites, ahead)
            self.seconds = time.monotonic() - started

    def _can_optimise(self, runnable: RunnableSuite) -> bool:
        is_launched_directly = runnable.executable in runnable.suite.launch.argv
        return is_launched_directly and Path(runnable.executable).stem in self._test_seconds

    def _slow_suites(self) -> list[RunnableSuite]:
        slow = self._trials.slow_seconds.keys() | self._with_slow_tests
        return [g for g in self._plan.tests.runnables if g in slow and self._can_optimise(g)]

    def _build(self, runnables: Sequence[RunnableSuite], seconds: float) -> None:
        """If it fails or takes more than `seconds`, the sweep goes on without it."""
        self._builder.emit(Status("Optimising", counted(len(runnables), "slow suite")))
        packages = {*self._plan.tests.packages, *(m.package for m in self._plan.mutants)}
        try:
            driver = self._builder.prepare_optimised_build(packages)
            build = driver.build_suites({g.suite.name for g in runnables}, seconds)
        except (CampaignError, OSError):
            return
        self._runners.local.rules.protect_builds([driver.target_dir])
        # Cargo does not know of the optimisation, so it gives each executable the same name.
        built = {
            Path(path).name: path
            for artifact in build.artifacts
            if (path := artifact.test_executable)
        }
        for runnable in runnables:
            if path := built.get(Path(runnable.executable).name):
                self._trials.executables[runnable] = path
