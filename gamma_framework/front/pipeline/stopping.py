"""Lets Ctrl-C or the time budget end the judging, and keeps what is known by then."""

import contextlib
import time
from collections.abc import Callable, Sequence

import psutil
from attrs import evolve, frozen

from gamma_framework.front.pipeline.judging import Stopped
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.report import Estimate
from gamma_framework.ground.model.results import StageResults
from gamma_framework.ground.model.text import seconds_of
from gamma_framework.ground.model.verdict import Verdict
from gamma_framework.ground.model.without_tests import INTERRUPTED, OUT_OF_TIME, before_running
from gamma_framework.ground.settings.options import Control
from gamma_framework.judging.runners import Runners
from gamma_framework.judging.time_budget import TimeBudget
from gamma_framework.rust.plan.run_plan import RunPlan

# The host gives a process's start by another clock, and only roughly.
_LONGEST_START = 2.0


@frozen
class Judgement:
    results: StageResults
    """With a verdict for every mutant, if only `pending`."""
    estimate: Estimate | None = None
    is_interrupted: bool = False

    @property
    def is_stopped(self) -> bool:
        return bool(self.is_interrupted or self.estimate)


def time_budget_of(control: Control) -> TimeBudget | None:
    """It counts from the start of this process."""
    if control.time_budget is None:
        return None
    age = min(max(0.0, time.time() - psutil.Process().create_time()), _LONGEST_START)
    return TimeBudget(seconds_of(control.time_budget), time.monotonic() - age)


def until_stopped(
    judge: Callable[[], StageResults], plan: RunPlan, runners: Runners, budget: TimeBudget | None
) -> Judgement:
    """Ctrl-C goes through if it comes before the first test has met a mutant."""
    try:
        with budget.enforced() if budget else contextlib.nullcontext():
            return Judgement(judge())
    except KeyboardInterrupt as stop:
        runners.local.cancel()
        if not (isinstance(stop, Stopped) or (budget and budget.is_over)):
            raise
        results = stop.results if isinstance(stop, Stopped) else plan.known
    spent = budget if budget and budget.is_over else None
    waiting = OUT_OF_TIME if spent else INTERRUPTED
    results = evolve(results, verdicts={**_all(plan.mutants, waiting), **results.verdicts})
    if spent and waiting in results.verdicts.values():
        return Judgement(
            results, spent.estimate(results.verdicts, not plan.scope.later_package_sets)
        )
    return Judgement(results, is_interrupted=not spent)


def not_begun(mutants: Sequence[Mutant], stopped: Judgement) -> Judgement:
    """For the mutants of a build that was to come after the one that was `stopped`."""
    waiting = INTERRUPTED if stopped.is_interrupted else OUT_OF_TIME
    return evolve(stopped, results=StageResults(_all(mutants, waiting)))


def _all(mutants: Sequence[Mutant], waiting: Verdict) -> dict[str, Verdict]:
    return {m.id: before_running(m.suppression) if m.suppression else waiting for m in mutants}
