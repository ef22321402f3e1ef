"""Takes what still holds of the stored verdicts for one sweep, and records the rest."""

from collections.abc import Sequence, Set

from attrs import evolve

from gamma_framework.decide.from_tests import Observation, joined_effects
from gamma_framework.execute.sweep import GuardedMutant, MutantResult, tests_to_run
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.verdict import Outcome, Verdict
from gamma_framework.rust.plan.run_plan import RunPlan
from gamma_framework.rust.reuse.stored import PastTrial
from gamma_framework.rust.reuse.verdict_reuse import VerdictReuse


class SweepReuse:
    def __init__(self, reuse: VerdictReuse, plan: RunPlan, flaky: Set[CaseId]) -> None:
        self._reuse, self._flaky = reuse, flaky
        self._records = reuse.for_build(plan, flaky)
        self._kept: dict[str, Sequence[PastTrial]] = {}

    @property
    def function_count(self) -> int:
        return self._records.function_count

    def settled(self, mutant: GuardedMutant[Mutant]) -> Verdict | None:
        """The stored kill or hang, if it needs no trial."""
        if (past := self._reuse.past(mutant.key)) is None:
            return None
        needed = (case.id for case in (*tests_to_run(mutant)[0], *mutant.varying_tests))
        verdict = self._records.settled(past, [case.id for case in mutant.cases], needed)
        if verdict is None or not self._flaky.isdisjoint(verdict.killed_by or verdict.covered_by):
            return None
        return verdict

    def with_trials(self, mutant: GuardedMutant[Mutant]) -> GuardedMutant[Mutant]:
        """With the stored trials that still hold, so that they need not run again."""
        past = self._reuse.past(mutant.key)
        kept = self._records.repeatable(past) if past else []
        kept = [(trial, seen) for trial, seen in kept if self._flaky.isdisjoint(seen.cases)]
        self._kept[mutant.key.id] = [trial for trial, _ in kept]
        passed = [seen for _, seen in kept if seen.passed]
        hung = [seen for _, seen in kept if not seen.passed]
        return evolve(mutant, passed=passed, hung=hung) if kept else mutant

    def record(self, mutant: Mutant, observations: Sequence[Observation]) -> None:
        is_kill = any(seen.kills for seen in observations[:1])
        reused = () if is_kill else self._kept.get(mutant.id, ())
        self._reuse.record(mutant, self._records, reused, observations)

    def verdict_of(self, result: MutantResult[Mutant]) -> Verdict:
        """With the stored effects, and marked as reused if the mutant met no test."""
        verdict, past = result.verdict, self._reuse.past(result.key)
        if not (past and self._kept.get(result.key.id)):
            return verdict
        effects = past.verdict.effects
        if verdict.outcome is Outcome.SURVIVED and result.observations:
            return evolve(verdict, effects=joined_effects(effects, verdict.effects))
        if result.observations or verdict.outcome is not past.verdict.outcome:
            return verdict
        return evolve(verdict, effects=effects, reused_from=past.verdict.reused_from)
