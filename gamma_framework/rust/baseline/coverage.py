"""Runs the tests with no mutant: do they pass, what does each cost, and what does it reach?"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_

from attrs import evolve

from gamma_framework.ground.model.events import Listener, Progress
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.text import some_of
from gamma_framework.ground.model.traces import MOST_STEPS, packed
from gamma_framework.judging.cases import Baseline, Case, RunnableSuite
from gamma_framework.judging.thresholds import COVERAGE_RUNS, LONGEST_TO_SAMPLE
from gamma_framework.rust.baseline.sampling import Sample, Sampler

_LAUNCH_SECONDS = 0.003
_NEGLIGIBLE_SECONDS = 0.05


class CoverageRunner:
    def __init__(self, sampler: Sampler, emit: Listener) -> None:
        self._sampler, self._note, self._emit = sampler, sampler.ledger.note, emit

    def plain_baseline(self, suite_runs: Sequence[Sample]) -> Baseline:
        """For a build with no guards: every suite whole, and then what each test costs."""
        coverage, wholes = _CoverageMap(), [run for run in suite_runs if not run.case.name]
        for whole in wholes:
            coverage.add([whole], None, True, self._needed_before(whole, wholes))
        named = ((run.runnable, name) for run in wholes for name in run.runnable.suite.cases)
        singles = self._sampler.each(named)
        by_suite = {whole.runnable: whole for whole in wholes}
        for sample in (*suite_runs[len(wholes) :], *singles):
            if sample.passed:
                coverage.add([sample], by_suite.get(sample.runnable))
        return Baseline(tuple(coverage.cases), {})

    def baseline(self, suite_runs: Sequence[Sample], whole_suites: bool, mutants: int) -> Baseline:
        """Measures coverage by two simultaneous runs of each test, once every suite has passed."""
        coverage, in_order = _CoverageMap(), [run for run in suite_runs if not run.case.name]
        wholes = {sample.runnable: sample for sample in in_order}
        for whole in (whole for whole in in_order if not _coverage_pays_off(whole, mutants)):
            coverage.add([whole], None, True, self._needed_before(whole, in_order))
            del wholes[whole.runnable]
        wanted = [(sample.runnable, sample.case.name) for sample in suite_runs if sample.case.name]
        for runnable in wholes:
            names = () if whole_suites else runnable.suite.cases
            wanted += [(runnable, name) for name in names or ("",)]
        after = {r: self._needed_before(wholes[r], in_order) for r, name in wanted if not name}
        runs = self._pairs([(r, name) for r, name in wanted if name or not after[r]])
        self._sample_varying(runs)
        dependent: dict[RunnableSuite, CaseId] = {}
        for runnable, name in wanted:
            samples = runs.get(runnable.case(name), [])
            if samples and all(sample.passed for sample in samples):
                suite = wholes.get(runnable)
                coverage.add([*samples, suite] if suite and not name else samples, suite)
            else:
                dependent.setdefault(runnable, runnable.case(name))
        for runnable, whole in wholes.items():
            coverage.doubt_marks(whole)
            # Sites that the suite reaches, and none of its tests alone, are judged by the whole.
            rest = whole.sites - (set() if runnable in dependent else coverage.explained[runnable])
            if not (rest or runnable in dependent):
                continue
            earlier = after.get(runnable) or self._needed_before(whole, in_order)
            coverage.add([evolve(whole, sites=rest)], None, after=earlier)
            if runnable in dependent and not earlier:
                self._note(f"{dependent[runnable]} fails when run alone, so its suite runs whole")
        known = {case.id for case in coverage.cases}
        together = tuple(_case([w], None) for w in wholes.values() if w.case not in known)
        baseline = Baseline(tuple(coverage.cases), coverage.reach, together)
        if sampled := [case.id for case in baseline.unstable if case.sampled]:
            tests, count = some_of([*map(str, sampled)]), COVERAGE_RUNS
            self._note(f"reach varies between runs for {tests}, so it is taken from {count} runs")
        return baseline

    def _needed_before(self, whole: Sample, in_order: Sequence[Sample]) -> tuple[Case, ...]:
        """The suites before it, if it fails without the files that they leave."""
        earlier = in_order[: [run is whole for run in in_order].index(True)]
        has_files = any(r.evidence.left_files or r.evidence.usage.writes.shared for r in earlier)
        if not has_files or self._sampler.passes(whole):
            return ()
        self._note(f"{whole.case} fails without the suites before it, so it runs after them")
        return tuple(_case([suite], None) for suite in earlier)

    def _pairs(self, wanted: Sequence[tuple[RunnableSuite, str]]) -> dict[CaseId, list[Sample]]:
        runs: dict[CaseId, list[Sample]] = {}
        for done, sample in enumerate(self._sampler.in_pairs(wanted), 1):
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
            if first.passed and second.passed and _is_worth_sampling(first, second)
        ]
        for sample in self._sampler.each(varying * (COVERAGE_RUNS - 2)):
            runs[sample.case] += [sample] if sample.passed else []


def _is_worth_sampling(first: Sample, second: Sample) -> bool:
    """If only its values vary, a test can instead meet every mutant that it reaches."""
    is_quick = first.evidence.usage.cpu < LONGEST_TO_SAMPLE
    return first.sites != second.sites or (first.marks != second.marks and is_quick)


def _with_packed_trace(first: Sample, second: Sample) -> list[Sample]:
    """Each run's own trace has a record for every site, which is too much to keep."""
    traces = first.evidence.trace, second.evidence.trace
    is_short = max(first.evidence.steps, second.evidence.steps) < MOST_STEPS
    trace = packed(*traces) if all(traces) and first.sites == second.sites and is_short else None
    return [evolve(s, evidence=evolve(s.evidence, trace=b""), trace=trace) for s in (first, second)]


def _coverage_pays_off(whole: Sample, mutants: int) -> bool:
    """Whether mapping a suite is quick, or quicker than running it whole for every mutant."""
    # The two runs of each test go side by side.
    mapping = len(whole.runnable.suite.cases) * _LAUNCH_SECONDS + whole.evidence.usage.cpu
    # Even then a mutant meets some of the tests, so a map saves only part of each run.
    return mapping < _NEGLIGIBLE_SECONDS + mutants * whole.evidence.wall / 2


class _CoverageMap:
    def __init__(self) -> None:
        self.cases: list[Case] = []
        self.reach: dict[int, list[Case]] = {}
        self.explained = defaultdict[RunnableSuite, set[int]](set)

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
        is_sampled, marks = len(samples) >= COVERAGE_RUNS, defaultdict[int, int](int)
        if is_sampled or all((s.sites, s.marks) == (sites, first.marks) for s in samples):
            for site, bits in (mark for sample in samples for mark in sample.marks.items()):
                marks[site] |= bits
        case = evolve(
            _case(samples, whole),
            unmapped=unmapped,
            after=after,
            sampled=is_sampled,
            stable_coverage=not unmapped and all(sample.sites == sites for sample in samples),
            marks=dict(marks),
        )
        self.cases.append(case)
        self.explained[first.runnable].update(sites)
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
        runs_programs=any(run.ran_in_child for run in runs),
        leaves_files=any(run.left_files for run in runs),
        left_state=tuple(n for n in runs[0].left_state if all(n in run.left_state for run in runs)),
        trace=first.trace,
    )
