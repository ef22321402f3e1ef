"""Runs the tests of a build that has no guards, as Cargo would."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TypeVar

from attrs import evolve

from gamma_framework.decide.from_tests import Observation
from gamma_framework.execute.kills import without_flakiness
from gamma_framework.ground.host import files
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.trial import Limits, Need, Purpose
from gamma_framework.judging.process.protection import require_watched
from gamma_framework.judging.runners import Runners
from gamma_framework.rust.baseline.coverage import OPTIONAL_NEEDS, CoverageRunner
from gamma_framework.rust.baseline.suites import SuiteCollector
from gamma_framework.rust.cargo.messages import BuildOutput
from gamma_framework.rust.workspace.snapshot import TreeSnapshot
from gamma_framework.trials.budgets import Budgets
from gamma_framework.trials.cases import Case
from gamma_framework.trials.dispatch import Dispatcher
from gamma_framework.trials.isolation import IsolationPolicy
from gamma_framework.trials.requests import Request, RunnableSuite, TrialSequence

T = TypeVar("T")

_UNMUTATED = Limits(wall=3600)
_RUNS_OF_A_REPORTED_KILLER = 10

Tried = tuple[Case, Request, Observation]


class PlainTests:
    def __init__(
        self,
        collector: SuiteCollector,
        runners: Runners,
        isolation: IsolationPolicy,
        budgets: Budgets,
        suites: Collection[tuple[str, str]] | None,
    ) -> None:
        """Only `suites` judge, by package and name."""
        self._collector = collector
        self._runners = runners
        self._isolation = isolation
        self._budgets = budgets
        self._suites = suites
        self._target_tmp = collector.driver.target_dir / "tmp"
        self.costs: dict[CaseId, Case] = {}

    def stages(
        self, build: BuildOutput, harnesses: Iterable[str]
    ) -> Iterator[tuple[list[RunnableSuite], Dispatcher]]:
        """One harness at a time, so that doctests are compiled only if all else passes."""
        collector, runners = self._collector, self._runners
        for name in harnesses:
            runnables = evolve(collector, harnesses={name: collector.harnesses[name]}).collect(
                build
            )
            runnables = [
                g
                for g in runnables
                if self._suites is None or (g.suite.package, g.suite.name) in self._suites
            ]
            files.remove(self._target_tmp)
            self._target_tmp.mkdir()
            runners.local.rules.protect_builds([collector.driver.target_dir, collector.folder])
            watched = [collector.scratch.root, self._target_tmp]
            tree = TreeSnapshot.start(watched, collector.folder.with_name("backup"))
            dispatcher = Dispatcher(runners.executor, runners.jobs, self._isolation, tree)
            try:
                yield runnables, dispatcher
            finally:
                tree.restore()

    def measure(self, runnables: Sequence[RunnableSuite], dispatcher: Dispatcher) -> list[CaseId]:
        """Learns what each test costs with no mutant. Gives those that fail."""
        coverage = CoverageRunner(dispatcher, 0, _UNMUTATED, lambda _: None)
        samples = coverage.run_suites(runnables)
        # A test that met a link to an ignored file needs a copy of it, and no other right.
        while not self._runners.local.rules.has_refused and sum(
            coverage.grant_need(s, OPTIONAL_NEEDS & ~Need.LARGE_STACK)
            for s in samples
            if not s.passed
        ):
            samples = coverage.run_suites(runnables)
        red = [runnable.case(name) for runnable in runnables for name in runnable.suite.broken]
        for one in (sample for sample in samples if not sample.passed):
            red += [one.case] if one.case.name else map(one.runnable.case, one.failed or ("",))
        if red:
            return red
        require_watched(self._runners.local.rules, runnables)
        samples += coverage.each(
            (g, n) for g in runnables if not g.suite.separate for n in g.suite.cases
        )
        peak = max((sample.evidence.usage.memory for sample in samples), default=0)
        for one in (sample for sample in samples if sample.passed):
            cost = one.evidence
            self.costs[one.case] = Case(one.case, one.runnable, 0, cost.usage.cpu, cost.wall, peak)
        whole_suites = [case for runnable in runnables for case in self.cases(runnable, [""])]
        for number, whole in enumerate(whole_suites):
            all_pass_alone = all(
                whole.runnable.case(n) in self.costs for n in whole.runnable.suite.cases
            )
            if not (all_pass_alone or coverage.each([(whole.runnable, "")])[0].passed):
                self.costs[whole.id] = evolve(whole, after=tuple(whole_suites[:number]))
        return []

    def cases(self, runnable: RunnableSuite, names: Iterable[str]) -> list[Case]:
        """Those that passed with no mutant, as they are in the build that `runnable` is of."""
        known = (self.costs.get(runnable.case(name)) for name in names)
        return [evolve(case, runnable=runnable) for case in known if case]

    def run(
        self, runnables: Sequence[RunnableSuite], dispatcher: Dispatcher, likely: Collection[CaseId]
    ) -> Iterator[Tried]:
        """Runs each suite whole. If one hangs, its tests run singly, as one of them may fail."""
        budgets = self._budgets
        cases = [
            c for g in runnables for c in self.cases(g, g.suite.cases if g.suite.separate else [""])
        ]
        singly = []
        unequal = (g for g in runnables if self._isolation.has_unequal_rights(g))
        for part in (
            c for g in unequal if not g.suite.separate for c in self.cases(g, g.suite.cases)
        ):
            singly.append(self._try(part, budgets.request(part, Purpose.MUTANT), dispatcher))
            yield singly[-1]
            dispatcher.tree.restore()
        for number, case in enumerate(cases):
            runnable, suite = case.runnable, case.runnable.suite
            request = budgets.request(case, Purpose.MUTANT)
            request = self._isolation.after_its_tests(request, (seen for *_, seen in singly))
            seen = dispatcher.run_plainly(evolve(request, carries_on=number > 0))
            if seen.kills:
                yield from self._narrowed((case, request, seen), cases[:number], dispatcher)
            else:
                yield case, request, seen
            if seen.evidence.stop is None or case.id.name:
                continue
            parts = self.cases(runnable, (n for n in suite.cases if n not in seen.facts.passed))
            for part in sorted(parts, key=lambda part: part.id not in likely):
                limits = budgets.final(part) if part.id in seen.failing else budgets.quick([part])
                if part.id in likely:
                    limits = budgets.shrinking(part) if runnable.shrinks else budgets.final(part)
                request = evolve(budgets.request(part, Purpose.MUTANT), final=False)
                yield self._try(
                    part, evolve(request, limits=evolve(limits, steps=None)), dispatcher
                )

    def first_failure(
        self, runnables: Sequence[RunnableSuite], dispatcher: Dispatcher, tests: Collection[CaseId]
    ) -> Tried | None:
        """Runs `tests` several times each. One with random input may miss a bug in one run."""
        for runnable in runnables:
            names = [test.name for test in tests if test == runnable.case(test.name)]
            for case in self.cases(runnable, names) * _RUNS_OF_A_REPORTED_KILLER:
                tried = self._try(case, self._budgets.request(case, Purpose.MUTANT), dispatcher)
                if tried[2].kills:
                    return tried
        return None

    def _narrowed(
        self, failure: Tried, earlier: Sequence[Case], dispatcher: Dispatcher
    ) -> Iterator[Tried]:
        """Finds the smallest run that fails on a clean tree, which is the cheapest to repeat."""
        case, first, seen = failure
        trusted = [test.name for test in seen.failing if test not in self._isolation.flaky]
        candidates = [*self.cases(case.runnable, trusted)[:1], case]
        if earlier and not case.id.name:
            candidates.append(evolve(case, after=tuple(earlier)))
        for each in candidates:
            request = self._budgets.request(each, Purpose.MUTANT)
            needs = Need.NOTHING if each.id.name else first.needs
            tried = self._try(each, evolve(request, needs=needs), dispatcher)
            if tried[2].kills:
                break
        yield tried

    def _try(self, case: Case, request: Request, dispatcher: Dispatcher) -> Tried:
        def sequence() -> TrialSequence[Observation]:
            return (yield from without_flakiness(self._isolation, request, (yield request)))

        return case, request, run_on_clean_tree(sequence(), dispatcher)


def run_on_clean_tree(sequence: TrialSequence[T], dispatcher: Dispatcher) -> T:
    dispatcher.tree.restore()
    (result,) = dispatcher.run([sequence])
    return result
