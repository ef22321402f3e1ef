"""Runs the mutants that are in the instrumented build, by switching on one guard at a time."""

import functools
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import evolve, frozen

from gamma_framework.api import RemoteExecutor
from gamma_framework.decide.from_tests import for_proc_macro
from gamma_framework.execute.effects import Tracing
from gamma_framework.execute.execution import RecordVerdict, Stopped
from gamma_framework.execute.killer_hints import KillerHints
from gamma_framework.execute.optimised_build import OptimisedBuild
from gamma_framework.execute.positive_control import check_positive_control
from gamma_framework.execute.reusing import SweepReuse
from gamma_framework.execute.sweep import GuardedMutant, Sweep
from gamma_framework.execute.time_budget import TimeBudget
from gamma_framework.execute.time_spent import TimeSpent
from gamma_framework.ground.model.events import Listener, Progress, Status
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.report import Statistics
from gamma_framework.ground.model.results import StageResults
from gamma_framework.ground.model.trial import Activation
from gamma_framework.ground.model.verdict import Verdict
from gamma_framework.ground.model.without_tests import UNGUARDABLE
from gamma_framework.judging.runners import Runners, budgets_of
from gamma_framework.rust.baseline import expansions
from gamma_framework.rust.baseline.measure import restored_tree
from gamma_framework.rust.builds.packed_build import PackedBuild
from gamma_framework.rust.instrument.builder import Builder
from gamma_framework.rust.plan.run_plan import RunPlan
from gamma_framework.rust.reuse.verdict_reuse import VerdictReuse
from gamma_framework.trials.cases import Case
from gamma_framework.trials.dispatch import Dispatcher
from gamma_framework.trials.isolation import IsolationPolicy


@frozen
class ByGuard:
    _runners: Runners
    _killer_hints: KillerHints
    _cache: Path
    _emit: Listener
    _reuse: VerdictReuse | None = None
    _time_budget: TimeBudget | None = None
    _builder: Builder | None = None
    """If the scratch copy still holds the plan's guards, so that it can be built again."""

    def run(
        self,
        plan: RunPlan,
        verdicts: Mapping[str, Verdict],
        isolation: IsolationPolicy,
        record: RecordVerdict,
    ) -> StageResults:
        started, runners, baseline = time.monotonic(), self._runners, plan.tests.baseline
        tree = restored_tree(plan.tests, self._cache)
        dispatcher = Dispatcher(runners.executor, runners.jobs, isolation, tree)
        budgets = budgets_of(plan.settings.tests, plan.settings.memory)
        tests = {case.id: case.runnable.suite.file for case in baseline.every_case()}
        self._killer_hints.add_tests(tests)
        guarded = _guarded_mutants(plan, self._killer_hints)
        waiting = [each for each in guarded if each.key.id not in verdicts]
        resumed = [(each, verdicts[each.key.id]) for each in guarded if each.key.id in verdicts]
        reuse = SweepReuse(self._reuse, plan, isolation.flaky) if self._reuse else None
        if reuse:
            stored = [(each, reuse.settled(each)) for each in waiting]
            waiting = [reuse.with_trials(each) for each, verdict in stored if not verdict]
            for each, verdict in ((each, verdict) for each, verdict in stored if verdict):
                resumed.append((each, verdict))
                record(each.key, _final(verdict, each.key, plan))
        remote = runners.executor if isinstance(runners.executor, RemoteExecutor) else None
        if remote and guarded:
            self._emit(Status("Shipping", "the build to the workers"))
            packed = PackedBuild.of(self._cache, tree, plan.tests.executables, budgets)
            remote.ship(evolve(packed, allows_unprotected=runners.local.rules.allows_unprotected))
        if waiting:
            check_positive_control(waiting, plan.tests.runnables, dispatcher)
        by_id = {case.id: case for case in (*baseline.cases, *baseline.whole_suites)}
        whole_suites = filter(
            None,
            (
                by_id.get(runnable.case(""))
                for runnable in plan.tests.runnables
                if runnable.harness_name != expansions.HARNESS
            ),
        )
        spent = TimeSpent([*baseline.every_case(), *baseline.whole_suites])
        recording = (reuse.function_count, reuse.record) if reuse else ()
        sweep, is_interrupted = Sweep[Mutant](dispatcher, budgets, whole_suites, *recording), False
        tried, budget = {each.key.id for each, _ in resumed}, self._time_budget
        optimised = None
        if self._builder and not remote:
            optimised = OptimisedBuild(self._builder, plan, sweep.optimised, runners, budget)

        def count(mutant: Mutant) -> None:
            tried.add(mutant.id)
            left = budget.seconds_left if budget else None
            self._emit(Progress("Judging", len(tried), len(guarded), left))
            if optimised and len(tried) > len(resumed):
                optimised.build_if_it_pays(len(tried) - len(resumed), len(guarded) - len(tried))

        try:
            for result in sweep.run(waiting, resumed, count, budget.in_time if budget else None):
                verdict = reuse.verdict_of(result) if reuse else result.verdict
                if not verdict.reused_from:
                    spent.add(verdict.outcome, result.observations)
                record(result.key, _final(verdict, result.key, plan))
        except KeyboardInterrupt:
            is_interrupted = True
        for note in remote.notes if remote else ():
            isolation.note(note)
        building = {"optimising": optimised.seconds} if optimised and optimised.seconds else {}
        statistics = Statistics(
            {**building, "sweep": time.monotonic() - started - sum(building.values())},
            launches=dispatcher.launches,
            jobs=(remote or runners).jobs,
            spent=spent.by_outcome,
            spared=spent.spared,
        )
        results = StageResults(statistics=statistics, tests=tests, costs=spent.costs)
        if is_interrupted or (budget and budget.is_over):
            raise Stopped(results)
        return results


def _final(verdict: Verdict, mutant: Mutant, plan: RunPlan) -> Verdict:
    if verdict.outcome.undetected and mutant.id in plan.guards.rebuilt_if_undetected:
        return UNGUARDABLE
    is_unseen = mutant.in_proc_macro and not plan.tests.covers_expansions
    return for_proc_macro(verdict) if is_unseen else verdict


def _guarded_mutants(plan: RunPlan, killer_hints: KillerHints) -> list[GuardedMutant[Mutant]]:
    baseline, guards, scope = plan.tests.baseline, plan.guards, plan.scope

    def allowed(cases: Sequence[Case], package: str) -> list[Case]:
        return [case for case in cases if scope.shared or case.id.package == package]

    @functools.cache
    def reaching(site: int, package: str) -> list[Case]:
        return allowed(baseline.reach.get(site, ()), package)

    @functools.cache
    def varying_tests(package: str) -> list[Case]:
        cases = allowed([case for case in baseline.unstable if not case.sampled], package)
        if not scope.shared or package not in scope.users:
            return cases
        # A test that does not link the package can reach it only through another program.
        return [c for c in cases if c.id.package in scope.users[package] or c.runnable.uses_io]

    def tracing(mutant: Mutant, at: Activation) -> Tracing | None:
        if (function := guards.traced_functions.get(at.function)) is None:
            return None
        return Tracing(
            at.function, function, guards.watches[at.site], "return" in mutant.replacement
        )

    def guarded(mutant: Mutant) -> GuardedMutant[Mutant]:
        activation = guards.activations[mutant.id]
        cases = reaching(guards.site_of(mutant.id), mutant.package)
        varying = varying_tests(mutant.package)
        if mutant.id in guards.rebuilt_if_undetected:
            # A doctest would meet the original beside the mutant, so its failure proves nothing.
            cases, varying = ([c for c in own if c.runnable.executable] for own in (cases, varying))
        return GuardedMutant(
            mutant,
            activation,
            cases,
            varying,
            mutant.timeout_multiplier,
            guards.probe_rules.get(mutant.id),
            killer_hints.of(mutant),
            guards.unedited_copies.get(mutant.id),
            mutant.package,
            tracing(mutant, activation),
        )

    return [guarded(mutant) for mutant in plan.mutants if mutant.id not in plan.known.verdicts]
