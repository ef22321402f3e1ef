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
from gamma_framework.schedule.census import Census
from gamma_framework.schedule.confirmation import without_flakiness
from gamma_framework.schedule.dispatch import Dispatcher
from gamma_framework.schedule.neighbours import Neighbours
from gamma_framework.schedule.oracle import Group, Inquiry, Request
from gamma_framework.workspace import files
from gamma_framework.workspace.watch import Watch

T = TypeVar("T")

_UNMUTATED = Limits(wall=3600)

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
        while sum(census.grant_need(s, ~Need.LARGE_STACK) for s in samples if not s.passed):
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
        return []

    def cases(self, group: Group, names: Iterable[str]) -> list[Case]:
        """Those that passed with no mutant, as they are in the build that `group` is of."""
        known = (self.costs.get(group.case(name)) for name in names)
        return [evolve(case, group=group) for case in known if case]

    def run(
        self, group: Group, dispatcher: Dispatcher, likely: Collection[CaseId]
    ) -> Iterator[Tried]:
        """As Cargo does. But a test that runs away can keep a failing one from ever ending."""
        suite, budgets = group.suite, self._budgets
        for case in self.cases(group, suite.cases if suite.separate else ("",)):
            whole = self._try(case, budgets.final(case), True, dispatcher)
            seen = whole[2]
            if seen.kills and not case.id.name:
                # One test is cheaper to repeat than its suite, and says more.
                trusted = (test for test in seen.failing if test not in self._neighbours.flaky)
                for part in self.cases(group, (test.name for test in trusted))[:1]:
                    dispatcher.tree.restore()
                    if (alone := self._try(part, budgets.final(part), True, dispatcher))[2].kills:
                        yield alone
            yield whole
            if seen.evidence.stop is None or case.id.name:
                continue
            parts = self.cases(group, (n for n in suite.cases if n not in seen.facts.passed))
            for part in sorted(parts, key=lambda part: part.id not in likely):
                limits = budgets.final(part) if part.id in seen.failing else budgets.quick([part])
                if part.id in likely:
                    limits = budgets.shrinking(part) if group.shrinks else budgets.final(part)
                yield self._try(part, evolve(limits, steps=None), False, dispatcher)

    def _try(self, case: Case, limits: Limits, final: bool, dispatcher: Dispatcher) -> Tried:
        request = Request(case.group, case.names, limits, final, purpose=Purpose.MUTANT)
        seen = dispatcher.run_plainly(request)
        if seen.kills:
            seen = run_on_clean_tree(without_flakiness(self._neighbours, request, seen), dispatcher)
        return case, request, seen


def run_on_clean_tree(inquiry: Inquiry[T], dispatcher: Dispatcher) -> T:
    dispatcher.tree.restore()
    (result,) = dispatcher.run([inquiry])
    return result
