"""Runs the tests of a build that has no guards, as Cargo would."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TypeVar

from attrs import evolve

from gamma_framework.campaign.equipment.laboratory import Laboratory
from gamma_framework.campaign.equipment.suites import Roll
from gamma_framework.cargo.messages import BuildOutput
from gamma_framework.judge.verdict import Observation
from gamma_framework.model.suite import CaseId
from gamma_framework.model.trial import Limits, Need, Purpose
from gamma_framework.schedule.baseline import Case
from gamma_framework.schedule.budgets import Budgets
from gamma_framework.schedule.census import WITHHELD, Census
from gamma_framework.schedule.confirmation import without_flakiness
from gamma_framework.schedule.dispatch import Dispatcher
from gamma_framework.schedule.neighbours import Neighbours
from gamma_framework.schedule.oracle import Group, Inquiry, Request
from gamma_framework.workspace import files
from gamma_framework.workspace.watch import Watch

T = TypeVar("T")

_UNMUTATED = Limits(wall=3600)
_RUNS_OF_A_REPORTED_KILLER = 10

Tried = tuple[Case, Request, Observation]


class PlainTests:
    def __init__(
        self,
        roll: Roll,
        laboratory: Laboratory,
        neighbours: Neighbours,
        budgets: Budgets,
        suites: Collection[tuple[str, str]] | None,
    ) -> None:
        """Only `suites` judge, by package and name."""
        self._roll = roll
        self._laboratory = laboratory
        self._neighbours = neighbours
        self._budgets = budgets
        self._suites = suites
        self._target_tmp = roll.driver.target_dir / "tmp"
        self.costs: dict[CaseId, Case] = {}

    def stages(
        self, build: BuildOutput, harnesses: Iterable[str]
    ) -> Iterator[tuple[list[Group], Dispatcher]]:
        """One harness at a time, so that doctests are compiled only if all else passes."""
        roll, laboratory = self._roll, self._laboratory
        for name in harnesses:
            groups = evolve(roll, harnesses={name: roll.harnesses[name]}).call(build)
            groups = [
                g
                for g in groups
                if self._suites is None or (g.suite.package, g.suite.name) in self._suites
            ]
            files.remove(self._target_tmp)
            self._target_tmp.mkdir()
            watched = [roll.scratch.root, self._target_tmp]
            tree = Watch.start(watched, roll.folder.with_name("backup"))
            dispatcher = Dispatcher(laboratory.executor, laboratory.jobs, self._neighbours, tree)
            try:
                yield groups, dispatcher
            finally:
                tree.restore()

    def measure(self, groups: Sequence[Group], dispatcher: Dispatcher) -> list[CaseId]:
        """Learns what each test costs with no mutant. Gives those that fail."""
        census = Census(dispatcher, 0, _UNMUTATED, lambda _: None)
        samples = census.plain(groups)
        while sum(
            census.grant_need(s, WITHHELD & ~Need.LARGE_STACK) for s in samples if not s.passed
        ):
            samples = census.plain(groups)
        red = [group.case(name) for group in groups for name in group.suite.broken]
        for one in (sample for sample in samples if not sample.passed):
            red += [one.case] if one.case.name else map(one.group.case, one.failed or ("",))
        if red:
            return red
        samples += census.each(
            (g, n) for g in groups if not g.suite.separate for n in g.suite.cases
        )
        peak = max((sample.evidence.usage.memory for sample in samples), default=0)
        for one in (sample for sample in samples if sample.passed):
            cost = one.evidence
            self.costs[one.case] = Case(one.case, one.group, 0, cost.usage.cpu, cost.wall, peak)
        wholes = [case for group in groups for case in self.cases(group, [""])]
        for number, whole in enumerate(wholes):
            all_pass_alone = all(whole.group.case(n) in self.costs for n in whole.group.suite.cases)
            if not (all_pass_alone or census.each([(whole.group, "")])[0].passed):
                self.costs[whole.id] = evolve(whole, after=tuple(wholes[:number]))
        return []

    def cases(self, group: Group, names: Iterable[str]) -> list[Case]:
        """Those that passed with no mutant, as they are in the build that `group` is of."""
        known = (self.costs.get(group.case(name)) for name in names)
        return [evolve(case, group=group) for case in known if case]

    def run(
        self, groups: Sequence[Group], dispatcher: Dispatcher, likely: Collection[CaseId]
    ) -> Iterator[Tried]:
        """As Cargo does. But a test that runs away can keep a failing one from ever ending."""
        budgets = self._budgets
        cases = [
            c for g in groups for c in self.cases(g, g.suite.cases if g.suite.separate else [""])
        ]
        for number, case in enumerate(cases):
            group, suite = case.group, case.group.suite
            request = budgets.request(case, Purpose.MUTANT)
            seen = dispatcher.run_plainly(evolve(request, carries_on=number > 0))
            if seen.kills:
                yield from self._narrowed(case, seen, cases[:number], dispatcher)
            else:
                yield case, request, seen
            if seen.evidence.stop is None or case.id.name:
                continue
            parts = self.cases(group, (n for n in suite.cases if n not in seen.facts.passed))
            for part in sorted(parts, key=lambda part: part.id not in likely):
                limits = budgets.final(part) if part.id in seen.failing else budgets.quick([part])
                if part.id in likely:
                    limits = budgets.shrinking(part) if group.shrinks else budgets.final(part)
                request = evolve(budgets.request(part, Purpose.MUTANT), final=False)
                yield self._try(
                    part, evolve(request, limits=evolve(limits, steps=None)), dispatcher
                )

    def first_failure(
        self, groups: Sequence[Group], dispatcher: Dispatcher, tests: Collection[CaseId]
    ) -> Tried | None:
        """Runs `tests` several times each. One with random input may miss a bug in one run."""
        for group in groups:
            names = [test.name for test in tests if test == group.case(test.name)]
            for case in self.cases(group, names) * _RUNS_OF_A_REPORTED_KILLER:
                tried = self._try(case, self._budgets.request(case, Purpose.MUTANT), dispatcher)
                if tried[2].kills:
                    return tried
        return None

    def _narrowed(
        self, case: Case, seen: Observation, earlier: Sequence[Case], dispatcher: Dispatcher
    ) -> Iterator[Tried]:
        """Looks for the least that fails on a clean tree, which is the cheapest to repeat."""
        trusted = [test.name for test in seen.failing if test not in self._neighbours.flaky]
        candidates = [*self.cases(case.group, trusted)[:1], case]
        if earlier and not case.id.name:
            candidates.append(evolve(case, after=tuple(earlier)))
        for each in candidates:
            tried = self._try(each, self._budgets.request(each, Purpose.MUTANT), dispatcher)
            if tried[2].kills:
                break
        yield tried

    def _try(self, case: Case, request: Request, dispatcher: Dispatcher) -> Tried:
        def inquiry() -> Inquiry[Observation]:
            return (yield from without_flakiness(self._neighbours, request, (yield request)))

        return case, request, run_on_clean_tree(inquiry(), dispatcher)


def run_on_clean_tree(inquiry: Inquiry[T], dispatcher: Dispatcher) -> T:
    dispatcher.tree.restore()
    (result,) = dispatcher.run([inquiry])
    return result
