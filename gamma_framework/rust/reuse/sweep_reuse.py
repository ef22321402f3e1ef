"""Puts what still holds of the stored verdicts in a ledger, and stores what it then gains."""

from collections.abc import Sequence

from attrs import evolve

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.verdict import Outcome, Verdict
from gamma_framework.judging.effects import joined_effects
from gamma_framework.judging.entry import Entry
from gamma_framework.judging.ledger import Ledger
from gamma_framework.judging.mutant_plan import MutantPlan
from gamma_framework.judging.search import Decision
from gamma_framework.rust.plan.run_plan import RunPlan
from gamma_framework.rust.reuse.recording import SETTLED_BY_TRIALS
from gamma_framework.rust.reuse.stored import PastTrial
from gamma_framework.rust.reuse.verdict_reuse import VerdictReuse


class SweepReuse:
    def __init__(self, reuse: VerdictReuse, plan: RunPlan, ledger: Ledger) -> None:
        self._reuse, self._ledger, self._flaky = reuse, ledger, ledger.tests.flaky
        self._records = reuse.for_build(plan, self._flaky)
        self._kept: dict[str, Sequence[PastTrial]] = {}

    def recall(self, mutant: Mutant, plan: MutantPlan) -> None:
        """Adds its stored verdict if that needs no trial, and otherwise the trials that hold."""
        if (past := self._reuse.past(mutant)) is None:
            return
        needed = (case.id for case in (*plan.tests_to_run()[0], *plan.varying_tests))
        reaching = [case.id for case in plan.cases]
        verdict = self._records.settled(past, reaching, needed if plan.activation else None)
        if verdict and self._flaky.isdisjoint(verdict.killed_by or verdict.covered_by):
            self._ledger.decide(mutant.id, verdict)
            return
        for trial, seen in self._records.repeatable(mutant.id, past):
            if self._flaky.isdisjoint(seen.tests):
                self._kept[mutant.id] = [*self._kept.get(mutant.id, ()), trial]
                self._ledger.recall(seen)

    def record(self, mutant: Mutant, decision: Decision, entries: Sequence[Entry]) -> Verdict:
        """`entries` are this run's. Gives the verdict with what is stored of its effects."""
        verdict, past = decision.verdict, self._reuse.past(mutant)
        kept = self._kept.pop(mutant.id, ())
        records = self._records
        if killing := decision.killing:
            killer = killing.tests[0]
            # A batch or a suite in which it failed has shown that it does not fail only when alone.
            among = (e for e in entries if e.tests != killing.tests and killer in e.failing)
            self._reuse.record(mutant, records, list(records.trials([killing, *among])))
            return verdict
        if decision.is_plain:
            self._reuse.record(mutant, records, [records.of_build(), *records.trials(entries)])
            return verdict
        is_hang = verdict.outcome in SETTLED_BY_TRIALS
        basis = [seen for seen in entries if is_hang or seen.is_full_pass]
        self._reuse.record(mutant, records, [*kept, *records.trials(basis)])
        if not (past and kept):
            return verdict
        effects = past.verdict.effects
        if verdict.outcome is Outcome.SURVIVED and entries:
            return evolve(verdict, effects=joined_effects(effects, verdict.effects))
        if entries or verdict.outcome is not past.verdict.outcome:
            return verdict
        return evolve(verdict, effects=effects, reused_from=past.verdict.reused_from)
