"""Turns the tests and conditions that the judge has chosen into requests. It does no I/O."""

from collections.abc import Sequence

from attrs import Factory, evolve, frozen

from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.trial import Activation, Expected, Need, Purpose, Stop
from gamma_framework.ground.model.verdict import Verdict
from gamma_framework.judging.budgets import Budgets
from gamma_framework.judging.builds import Offer
from gamma_framework.judging.cases import Case, RunnableSuite
from gamma_framework.judging.conditions import Company, Conditions, Fidelity, Patience
from gamma_framework.judging.entry import Entry
from gamma_framework.judging.ledger import Ledger
from gamma_framework.judging.requests import BuildRequest, Request, Task
from gamma_framework.judging.thresholds import MOST_SPEEDUP, TRIES

SLOW_SECONDS = 0.015
"""Of CPU. Below this, most of a trial is its launch."""
MANY_STEPS = 500_000
SAMPLE_SECONDS = 0.05


@frozen
class TrialSetting:
    """What the trials of all mutants have in common."""

    ledger: Ledger
    budgets: Budgets
    function_count: int = 0
    """As `Trial.function_count`."""
    postpones_hangs: bool = True
    """Not under a time budget, in which a mutant that is begun has to be finished."""
    optimised: dict[CaseId, RunnableSuite | None] = Factory(dict)
    """By suite, if there comes to be an optimised build. `None` is one that is being built."""


class BuildVerdictError(Exception):
    """A build has settled the mutant, so no trial can run."""

    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict


@frozen
class TrialSource:
    """For one mutant, or for none."""

    _setting: TrialSetting
    build: Fidelity
    _mutant: str = ""
    _activation: Activation | None = None
    _time_factor: float = 1.0
    _traced: range = range(0)
    _rates: list[float] = Factory(list)
    """The steps a second of its tests that ran long, with no optimisation."""

    def offer(self, harness: str = "") -> Task[Offer]:
        built: Offer | Verdict = yield BuildRequest(self.build, self._mutant, harness)
        if isinstance(built, Verdict):
            raise BuildVerdictError(built)
        return built

    def control(self, cases: Sequence[Case], may_optimise: bool = False) -> Task[Entry]:
        """Runs tests with no mutant. One that fails beside others runs again alone."""
        unmutated, tests = TrialSource(self._setting, self.build), self._setting.ledger.tests
        is_slow = len(cases) == 1 and cases[0].cpu >= SLOW_SECONDS
        if may_optimise and is_slow and (yield from self.may_optimise(cases)):
            seen = yield from unmutated.run(cases, Conditions(Fidelity.OPTIMISED))
            if seen.passed:
                return seen
        how = Conditions(self.build, resets_files=tests.of(cases[0].id, self.build).writes_outside)
        for _ in range(TRIES):
            seen = yield from unmutated.run(cases, how)
            is_doubted = len(cases) == 1 and seen.in_parallel and tests.blamed(seen)
            if seen.passed or not (seen.no_result or is_doubted):
                break
            how = how._replace(company=Company.ALONE)
        return seen

    def may_optimise(self, cases: Sequence[Case]) -> Task[bool]:
        """Whether each test passes in the optimised build with no mutant, and reads no clock."""
        first, tests = cases[0], self._setting.ledger.tests
        if self.build is Fidelity.PLAIN or first.runnable.id not in self._setting.optimised:
            return False
        if (optimised := self._setting.optimised)[first.runnable.id] is None:
            built = (yield BuildRequest(Fidelity.OPTIMISED)).suites
            optimised.clear()
            optimised |= built
            return (yield from self.may_optimise(cases))
        needs = tests.needs(self.build).of(first.runnable, [case.id for case in cases])
        if first.after or needs or not (first.measured and first.runnable.suite.cases):
            return False
        for case in cases:
            if (past := tests.of(case.id, self.build)).optimised is None:
                unmutated = TrialSource(self._setting, self.build)
                yield from unmutated.run([case], Conditions(Fidelity.OPTIMISED))
            if not (past.optimised and past.optimised.is_full_pass):
                return False
        return True

    def run(self, cases: Sequence[Case], conditions: Conditions, share: float = 1.0) -> Task[Entry]:
        """`share` is for `Patience.SHARE`. Of suites in Cargo's order, the first bad end counts."""
        first = cases[0]
        is_long = self._mutant and conditions.patience >= Patience.SHARE
        if is_long and conditions.build is Fidelity.OPTIMISED:
            return (yield from self._run_long_optimised(first, conditions, share))
        runnables = []
        for case in (*first.after, first):
            runnables += [(yield from self._built(case.runnable, conditions.build))]
        # A plain edit's build has no way to run without its mutant.
        is_edited = self._mutant and not self._activation
        if conditions.resets_files and not (first.after or is_edited):
            mending = Conditions(conditions.build, is_reset=True, counts=False)
            unmutated = TrialSource(self._setting, self.build)
            yield evolve(unmutated._request(cases, runnables[-1], mending, 1), leads=True)
        earlier: list[Entry] = []
        for case, runnable in zip(first.after, runnables, strict=False):
            request = self._request([case], runnable, conditions, share)
            earlier.append((yield evolve(request, leads=True)))
        seen: Entry = yield self._request(cases, runnables[-1], conditions, share)
        if not earlier:
            return seen
        tests = self._setting.ledger.tests
        bad = (e for e in earlier if e.was_refused or (not e.passed and tests.blamed(e)))
        activated = any(each.evidence.activated for each in (*earlier, seen))
        seen = next(bad, seen)
        seen.evidence = evolve(seen.evidence, activated=activated)
        # What the suites before it ran and read is not known.
        seen.drop_reads()
        return seen

    def _built(self, runnable: RunnableSuite, build: Fidelity) -> Task[RunnableSuite]:
        if build is Fidelity.PLAIN:
            return (yield from self.offer(runnable.harness_name)).suites.get(runnable.id, runnable)
        return (
            runnable
            if build is Fidelity.GUARDED
            else self._setting.optimised[runnable.id] or runnable
        )

    def _run_long_optimised(self, case: Case, conditions: Conditions, share: float) -> Task[Entry]:
        """Measures how fast the unoptimised code takes steps, so that the CPU limit can follow."""
        guarded = conditions._replace(build=Fidelity.GUARDED)
        request = self._request([case], case.runnable, guarded, share)
        limits, control = request.limits, self._setting.ledger.tests.of(case.id, self.build)
        rate, speedup = case.steps / max(case.cpu, SLOW_SECONDS), 1.0
        if control.optimised:
            speedup = case.cpu / max(control.optimised.evidence.usage.cpu, SLOW_SECONDS)
        has_rate = self._rates and conditions.patience is Patience.SHARE
        if case.cpu < SAMPLE_SECONDS and not has_rate:
            brief = evolve(limits, cpu=min(SAMPLE_SECONDS, limits.cpu or 0), foresight=0)
            sampling = guarded._replace(patience=Patience.SHARE)
            sample: Entry = yield evolve(request, limits=brief, conditions=sampling)
            if sample.evidence.stop is not Stop.CPU:
                sample.conditions = guarded
                return sample
            self._rates.append(sample.evidence.steps / sample.evidence.usage.cpu)
        if case.cpu < SAMPLE_SECONDS:
            rate, speedup = max(rate, self._rates[-1]), MOST_SPEEDUP
        speedup = max(1.0, min(speedup, MOST_SPEEDUP))
        scaled = evolve(limits, steps_per_second=rate, most_speedup=speedup)
        runnable = yield from self._built(case.runnable, conditions.build)
        seen: Entry = yield evolve(request, runnable=runnable, limits=scaled, conditions=conditions)
        # A late pass runs again, since the unoptimised code may not end in time.
        if seen.passed and seen.evidence.steps >= rate * (limits.cpu or 0) / 2:
            seen = yield request
        return seen

    def _request(
        self, cases: Sequence[Case], runnable: RunnableSuite, conditions: Conditions, share: float
    ) -> Request:
        limits = self._setting.budgets.limits(cases, conditions.patience, share * self._time_factor)
        if self.build is Fidelity.PLAIN:
            limits = evolve(limits, steps=None)
        if runnable.shrinks and self._mutant and conditions.patience >= Patience.FINAL:
            conditions = conditions._replace(needs=conditions.needs | Need.OUTPUT)
        expected = Expected(
            cases[0].exit_code if len(cases) == 1 else None,
            sum(case.cpu for case in cases),
            sum(case.wall for case in cases),
            max(case.memory for case in cases),
        )
        return Request(
            runnable,
            tuple(case.id for case in cases),
            limits,
            conditions,
            Purpose.MUTANT if self._mutant else Purpose.CONTROL,
            self._mutant,
            self._activation,
            expected,
            traced=self._traced if conditions.is_traced else range(0),
            function_count=self._setting.function_count if self._activation else 0,
        )
