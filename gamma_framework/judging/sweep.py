"""Judges many mutants under one scheduler, and writes each verdict in the ledger as it comes."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from attrs import evolve

from gamma_framework.ground.model.verdict import Outcome, Verdict
from gamma_framework.judging.conditions import Fidelity
from gamma_framework.judging.controls import ControlPool
from gamma_framework.judging.effects import effects_of
from gamma_framework.judging.entry import Entry
from gamma_framework.judging.mutant_plan import MutantPlan
from gamma_framework.judging.order import Ranking
from gamma_framework.judging.requests import Task
from gamma_framework.judging.scheduler import Scheduler
from gamma_framework.judging.search import Decision, judge_mutant
from gamma_framework.judging.suite_state import SuiteState
from gamma_framework.judging.trial_source import TrialSetting

Review = Callable[[MutantPlan, Decision, Sequence[Entry]], Verdict]
"""Sees each decision with its trials, and gives the verdict with anything that it adds."""


class Sweep:
    def __init__(
        self,
        scheduler: Scheduler,
        setting: TrialSetting,
        suites: SuiteState,
        plan_of: Callable[[str], MutantPlan],
        review: Review = lambda _, decision, __: decision.verdict,
    ) -> None:
        self._scheduler, self._setting, self._ledger = scheduler, setting, setting.ledger
        self._suites, self._plan_of, self._review = suites, plan_of, review
        tests = self._ledger.tests
        self._ranking = Ranking(
            suites.cases.values(), tests.needs(Fidelity.GUARDED).by_test, tests.companies
        )
        self._unranked: dict[str, MutantPlan] = {}
        scheduler.controls = ControlPool(setting, suites.cases.values())
        self._ledger.on_entry.append(self._rank)
        self._ledger.on_verdict.append(self._judge_again)

    def run(self, mutants: Iterable[str]) -> Iterator[None]:
        """Yields each time that one of them has its verdict."""
        return self._scheduler.run(map(self._task, mutants))

    def _task(self, name: str) -> Task[None]:
        self._unranked[name] = mutant = self._plan_of(name)
        decision = yield from judge_mutant(mutant, self._setting, self._suites, self._ranking)
        self._unranked.pop(name, None)
        entries, verdict = self._ledger.entries(name), decision.verdict
        if mutant.activation and verdict.outcome is Outcome.SURVIVED:
            self._ranking.learn_survivor(mutant.activation)
        if mutant.tracing and verdict.outcome is Outcome.SURVIVED and not decision.is_plain:
            effects = effects_of(mutant.tracing, mutant.cases, mutant.tests_to_run()[0], entries)
            decision = evolve(decision, verdict=evolve(verdict, effects=effects))
        self._ledger.decide(name, self._review(mutant, decision, entries), decision.killing)

    def _rank(self, seen: Entry) -> None:
        """Other mutants need not wait until the failure is confirmed."""
        is_likely_kill = seen.failed and len(seen.tests) == 1 and seen.evidence.activated
        mutant = self._unranked.pop(seen.mutant, None) if is_likely_kill else None
        if mutant and mutant.activation:
            self._ranking.learn(mutant.activation, seen.tests[0])

    def _judge_again(self, name: str, verdict: Verdict | None) -> None:
        if verdict is None:
            self._scheduler.add(self._task(name))
