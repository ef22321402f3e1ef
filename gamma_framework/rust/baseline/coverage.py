"""Runs the tests with no mutant: do they pass, what does each cost, and what does it reach?"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial, reduce
from itertools import takewhile
from operator import is_not, or_

from attrs import evolve, frozen

from gamma_framework.api import RetryingHarness
from gamma_framework.decide.from_tests import Observation
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.events import Listener, Progress
from gamma_framework.ground.model.infection import Mark
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.text import counted
from gamma_framework.ground.model.traces import MOST_STEPS, packed
from gamma_framework.ground.model.trial import Evidence, Limits, Need, Stop
from gamma_framework.trials.cases import Baseline, Case
from gamma_framework.trials.dispatch import Dispatcher
from gamma_framework.trials.requests import Concurrency, Request, RunnableSuite, TrialSequence

_MARK = re.compile(b"[^\0]")
_LAUNCH_SECONDS = 0.003
_NEGLIGIBLE_SECONDS = 0.05
_TRIES_AFTER_FAILURE = 2
# A slow test whose reach varies is measured this often, if there are many mutants for it to meet.
_SAMPLES, _SAMPLED_FROM_SECONDS, _SAMPLED_FROM_MUTANTS = 16, 0.03, 256

OPTIONAL_NEEDS = Need.LARGE_STACK | Need.SHRINKING | Need.USER_ENVIRONMENT | Need.ALL_FILES
"""A test gets these only if it fails without them."""


@frozen
class Sample:
    """One run with no mutant."""

    runnable: RunnableSuite
    case: CaseId
    passed: bool
    sites: frozenset[int]
    marks: dict[int, int]
    """For the sites whose probe saw something."""
    evidence: Evidence
    failed: tuple[str, ...]
    """The tests that it reported as failed."""
    trace: bytes | None = None
    """As `Case.trace`."""


class CoverageRunner:
    def __init__(
        self,
        dispatcher: Dispatcher,
        site_count: int,
        limits: Limits,
        emit: Listener,
        traces: bool = False,
    ) -> None:
        self._traced = range(site_count if traces else 0)
        self._dispatcher = dispatcher
        self._isolation = dispatcher.isolation
        self._site_count = site_count
        self._limits = limits
        self._emit = emit

    def run_suites(self, runnables: Sequence[RunnableSuite]) -> list[Sample]:
        """Runs the tests as Cargo does: each suite whole, and one after another."""
        wholes = [
            self._request(runnable, "") for runnable in runnables if not runnable.suite.separate
        ]
        wholes[1:] = [evolve(request, carries_on=True) for request in wholes[1:]]
        first = list(map(self._dispatcher.run_plainly, wholes))
        self._restore()
        samples = [self._again(*tried) for tried in zip(wholes, first, strict=True)]
        separate = [(g, name) for g in runnables if g.suite.separate for name in g.suite.cases]
        return samples + self.each(separate)

    def _again(self, request: Request, first: Observation) -> Sample:
        """Retries a failed suite. If it then passes, it has a flaky test, and the run goes on."""
        for _ in range(_TRIES_AFTER_FAILURE if first.failed else 0):
            seen = self._dispatcher.run_plainly(evolve(request, carries_on=False))
            self._restore()
            if seen.passed:
                self._isolation.record_unrelated_failure(request.runnable, first)
                return _sample(request, seen)
        if _may_need_retries(request, first):
            seen = self._dispatcher.run_plainly(evolve(request, carries_on=False, retries=True))
            self._restore()
            if seen.passed:
                for case in first.failing:
                    self._isolation.mark_flaky(case)
                return _sample(request, seen)
        return _sample(request, first)

    def _restore(self) -> None:
        if not self._dispatcher.tree.is_clean():
            self._dispatcher.tree.restore()

    def grant_need(self, red: Sample, offered: Need = OPTIONAL_NEEDS) -> bool:
        """Finds which of `offered` makes a failing test pass, and grants it. Says if one does."""
        request, needs = self._request(red.runnable, red.case.name), self._isolation.needs

        def passes(need: Need) -> bool:
            seen = self._dispatcher.run_plainly(evolve(request, needs=need))
            self._restore()
            return seen.passed

        if red.evidence.stop or not passes(offered):
            return False
        for need in (*offered, offered):
            if need not in self._isolation.needs_of(request) and passes(need):
                if passes(Need.NOTHING):
                    return False
                needs[red.case] = needs.get(red.case, Need.NOTHING) | need
                if Need.ALL_FILES in need:
                    self._isolation.note(
                        f"{red.case} fails when its writes are watched, so it meets mutants "
                        "only with `--allow-unprotected`, and they may then change any file"
                    )
                return True
        return False

    def each(self, cases: Iterable[tuple[RunnableSuite, str]]) -> list[Sample]:
        return list(self._dispatcher.run(self._settled(self._request(*case)) for case in cases))

    def baseline(self, suite_runs: Sequence[Sample], whole_suites: bool, mutants: int) -> Baseline:
        """Measures coverage by two simultaneous runs of each test, once every suite has passed."""
        coverage = _CoverageMap()
        wholes = {sample.runnable: sample for sample in suite_runs if not sample.case.name}
        for runnable in [g for g in wholes if not _coverage_pays_off(wholes[g], mutants)]:
            coverage.add([wholes.pop(runnable)], None, unmapped=True)
        wanted = [(sample.runnable, sample.case.name) for sample in suite_runs if sample.case.name]
        for runnable in wholes:
            wanted += [
                (runnable, n) for n in (() if whole_suites else runnable.suite.cases) or ("",)
            ]
        runs = self._pairs(wanted)
        if mutants >= _SAMPLED_FROM_MUTANTS:
            self._sample_varying(runs)
        dependent: dict[RunnableSuite, CaseId] = {}
        for runnable, name in wanted:
            samples = runs[runnable.case(name)]
            if all(sample.passed for sample in samples):
                whole = wholes.get(runnable)
                coverage.add(samples + [whole] * (not name) if whole else samples, whole)
            else:
                dependent.setdefault(runnable, samples[0].case)
        for whole in wholes.values():
            coverage.doubt_marks(whole)
        # Sites that the suite reaches, and none of its tests alone, are judged by the whole suite.
        rest = {
            runnable: whole.sites
            - (set() if runnable in dependent else coverage.explained(runnable))
            for runnable, whole in wholes.items()
        }
        for sample in self.each(
            (runnable, "") for runnable in rest if rest[runnable] or runnable in dependent
        ):
            runnable = sample.runnable
            if not sample.passed:
                earlier = takewhile(partial(is_not, wholes[runnable]), suite_runs)
                after = tuple(_case([suite], None) for suite in earlier)
                coverage.add([wholes[runnable]], None, after=after)
                self._isolation.note(
                    f"{sample.case} fails without the suites before it, so it runs after them"
                )
                continue
            coverage.add([evolve(sample, sites=rest[runnable])], wholes[runnable])
            if runnable in dependent:
                self._isolation.note(
                    f"{dependent[runnable]} fails when run alone, so its suite runs whole"
                )
        known = {case.id for case in coverage.cases}
        mapped = (whole for whole in wholes.values() if whole.case not in known)
        together = tuple(evolve(_case([whole], None), passed_alone=False) for whole in mapped)
        baseline = Baseline(tuple(coverage.cases), coverage.reach, together)
        unstable = [case for case in baseline.unstable if not case.unmapped]
        if unsampled := [case.id for case in unstable if not case.sampled]:
            self._isolation.note(
                f"reach varies between runs for {_some(unsampled)}, so every undetected mutant "
                f"meets {'them' if unsampled[1:] else 'it'}"
            )
        if sampled := [case.id for case in unstable if case.sampled]:
            self._isolation.note(
                f"reach varies between runs for {_some(sampled)}, "
                f"so it is taken from {_SAMPLES} runs"
            )
        return baseline

    def _pairs(self, wanted: Sequence[tuple[RunnableSuite, str]]) -> dict[CaseId, list[Sample]]:
        sequences = (
            self._settled(evolve(self._request(*case), paired=first, traced=self._traced))
            for case in wanted
            for first in (True, False)
        )
        runs: dict[CaseId, list[Sample]] = {}
        for done, sample in enumerate(self._dispatcher.run(sequences), 1):
            pair = runs.setdefault(sample.case, [])
            pair.append(sample)
            if len(pair) == 2:
                pair[:] = _with_packed_trace(*pair)
            self._emit(Progress("Mapping", done // 2, len(wanted)))
        return runs

    def _sample_varying(self, runs: Mapping[CaseId, list[Sample]]) -> None:
        """A run that does not reach a mutant is the same under any, so one serves them all."""
        varying = [
            (first.runnable, first.case.name)
            for first, second in runs.values()
            if first.passed and second.passed and first.sites != second.sites
            if min(first.evidence.wall, second.evidence.wall) >= _SAMPLED_FROM_SECONDS
        ]
        for sample in self.each(varying * (_SAMPLES - 2)):
            runs[sample.case] += [sample] if sample.passed else []

    def _request(self, runnable: RunnableSuite, name: str) -> Request:
        names = (name,) if name else None
        return Request(runnable, names, self._limits, final=True, coverage_sites=self._site_count)

    def _settled(self, request: Request) -> TrialSequence[Sample]:
        """Runs a test. If it fails, it is tried again with nothing beside it."""
        seen = yield request
        for _ in range(_TRIES_AFTER_FAILURE):
            if seen.passed or seen.evidence.stop is Stop.FAULT:
                break
            failure, seen = seen, (yield evolve(request, concurrency=Concurrency.NONE))
            if seen.passed:
                self._isolation.record_unrelated_failure(request.runnable, failure)
            elif seen.evidence.stop:
                break
        if _may_need_retries(request, seen):
            retried = yield evolve(request, concurrency=Concurrency.NONE, retries=True)
            if retried.passed:
                for case in seen.failing or seen.cases:
                    self._isolation.mark_flaky(case)
                seen = retried
        return _sample(request, seen)


def _some(tests: Sequence[CaseId]) -> str:
    return f"{tests[0]} and {counted(len(tests) - 1, 'other test')}" if tests[1:] else str(tests[0])


def _with_packed_trace(first: Sample, second: Sample) -> list[Sample]:
    """Each run's own trace has a record for every site, which is too much to keep."""
    traces = first.evidence.trace, second.evidence.trace
    is_short = max(first.evidence.steps, second.evidence.steps) < MOST_STEPS
    trace = packed(*traces) if all(traces) and first.sites == second.sites and is_short else None
    return [evolve(s, evidence=evolve(s.evidence, trace=b""), trace=trace) for s in (first, second)]


def _may_need_retries(request: Request, seen: Observation) -> bool:
    red = seen.failed or seen.facts.timed_out
    return red and isinstance(request.runnable.harness, RetryingHarness)


def _coverage_pays_off(whole: Sample, mutants: int) -> bool:
    """Whether mapping a suite is quick, or quicker than running it whole for every mutant."""
    # The two runs of each test go side by side.
    mapping = len(whole.runnable.suite.cases) * _LAUNCH_SECONDS + whole.evidence.usage.cpu
    # Even then a mutant meets some of the tests, so a map saves only part of each run.
    return mapping < _NEGLIGIBLE_SECONDS + mutants * whole.evidence.wall / 2


def _sample(request: Request, seen: Observation) -> Sample:
    evidence = seen.evidence
    if evidence.stop is Stop.FAULT:
        raise CampaignError(
            f"cannot run the tests of {seen.cases[0]}: {evidence.fault}",
            detail=evidence.output.decode(errors="replace").strip()[-4000:],
        )
    sites = frozenset(mark.start() for mark in _MARK.finditer(evidence.reach))
    marks = {site: bits for site in sites if (bits := evidence.reach[site]) != Mark.REACHED}
    evidence = evolve(evidence, reach=b"", output=b"" if seen.passed else evidence.output)
    return Sample(
        request.runnable, seen.cases[0], seen.passed, sites, marks, evidence, seen.facts.failed
    )


class _CoverageMap:
    def __init__(self) -> None:
        self.cases: list[Case] = []
        self.reach: dict[int, list[Case]] = {}
        self._explained: dict[RunnableSuite, set[int]] = {}

    def explained(self, runnable: RunnableSuite) -> set[int]:
        return self._explained.setdefault(runnable, set())

    def doubt_marks(self, whole: Sample) -> None:
        """Forgets the values at each site where the suite as a whole saw one that no case did."""
        for site, bits in whole.marks.items():
            cases = [case for case in self.reach.get(site, ()) if case.runnable is whole.runnable]
            if bits & ~reduce(or_, (case.marks.get(site, 0) for case in cases), 0):
                for case in cases:
                    case.marks.pop(site, None)

    def add(
        self,
        samples: Sequence[Sample],
        whole: Sample | None,
        unmapped: bool = False,
        after: tuple[Case, ...] = (),
    ) -> None:
        first = samples[0]
        sites = first.sites.union(*(sample.sites for sample in samples))
        case = evolve(
            _case(samples, whole),
            passed_alone=not unmapped,
            unmapped=unmapped,
            after=after,
            sampled=len(samples) >= _SAMPLES,
            stable_coverage=not unmapped and all(sample.sites == sites for sample in samples),
            marks=dict(first.marks) if all(s.marks == first.marks for s in samples) else {},
        )
        self.cases.append(case)
        self.explained(first.runnable).update(sites)
        for site in sites:
            self.reach.setdefault(site, []).append(case)


def _case(samples: Sequence[Sample], whole: Sample | None) -> Case:
    first, runs = samples[0], [sample.evidence for sample in samples]
    cpu = max(run.usage.cpu for run in runs)
    if whole:
        # A trace slows a test down, which must not lengthen its limits. The suite had none.
        cpu = min(cpu, whole.evidence.usage.cpu)
    return Case(
        first.case,
        first.runnable,
        steps=max(run.steps for run in runs),
        cpu=cpu,
        wall=max(run.wall for run in runs),
        memory=max(s.evidence.usage.memory for s in (*samples, whole or first)),
        exit_code=first.evidence.exit_code or 0,
        leaves_files=any(run.left_files for run in runs),
        trace=first.trace,
    )
