"""Gives every mutant of a plan its verdict, and journals each one as it comes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from attrs import evolve

from gamma_framework.decide.from_tests import combine, may_yet_be_killed, needs_rebuild
from gamma_framework.ground.model.events import Judged, Listener
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.report import Statistics
from gamma_framework.ground.model.results import StageResults
from gamma_framework.ground.model.trial import Need
from gamma_framework.ground.model.verdict import Result, Verdict
from gamma_framework.judging.process.protection import require_watched
from gamma_framework.judging.runners import Runners
from gamma_framework.rust.plan.checkpoint import Checkpoint
from gamma_framework.rust.plan.run_plan import RunPlan
from gamma_framework.trials.isolation import IsolationPolicy

RecordVerdict = Callable[[Mutant, Verdict], None]


class Stopped(KeyboardInterrupt):
    """Ctrl-C or the time budget has ended the work. `results` has only the final verdicts."""

    def __init__(self, results: StageResults) -> None:
        self.results = results


class Strategy(Protocol):
    """A way to run mutants: by their guards, or by a rebuild for each."""

    def run(
        self,
        plan: RunPlan,
        verdicts: Mapping[str, Verdict],
        isolation: IsolationPolicy,
        record: RecordVerdict,
    ) -> StageResults:
        """Calls `record` for each mutant that it judges, and returns its costs and its tests.

        `verdicts` are those known so far. A later verdict for a mutant replaces an earlier one.
        """


def execute(
    checkpoint: Checkpoint, strategies: Sequence[Strategy], runners: Runners, emit: Listener
) -> StageResults:
    plan, isolation = checkpoint.plan, checkpoint.isolation(emit)
    verdicts = {**plan.known.verdicts, **checkpoint.verdicts()}

    def overall(name: str) -> Verdict:
        earlier = plan.earlier_verdicts.get(name)
        return combine(earlier, verdicts[name]) if earlier else verdicts[name]

    def record(mutant: Mutant, verdict: Verdict) -> None:
        verdicts[mutant.id] = verdict
        checkpoint.record(mutant.id, verdict)
        tried_again = plan.scope.later_package_sets and may_yet_be_killed(verdict)
        if not (tried_again or needs_rebuild(verdict)):
            emit(Judged(Result(mutant, overall(mutant.id))))

    runners.local.rules.learn(plan.tests.writes)
    runners.local.rules.set_builds(plan.tests.builds)
    runners.local.rules.add_read_only(plan.tests.read_only)
    require_watched(runners.local.rules, plan.tests.runnables)
    results, is_stopped = plan.known, False
    with checkpoint:
        try:
            # A test can prove flaky under one method after it has killed under another. The second
            # pass judges only those mutants again.
            for _ in range(2):
                for strategy in strategies:
                    results += strategy.run(plan, verdicts, isolation, record)
                if all(isolation.flaky.isdisjoint(v.killed_by) for v in verdicts.values()):
                    break
        except KeyboardInterrupt as stop:
            results += stop.results if isinstance(stop, Stopped) else StageResults()
            is_stopped = True
    final = {name: overall(name) for name in verdicts}
    files = {(g.suite.package, g.suite.name): g.suite.file for g in plan.tests.runnables}
    unlisted = {case for v in final.values() for case in v.covered_by} - results.tests.keys()
    tests = {case: files.get((case.package, case.suite), "") for case in unlisted}
    results += StageResults(
        final, _containment_statistics(runners, isolation), tuple(isolation.notes), tests
    )
    if is_stopped:
        kept = {
            name: verdict
            for name, verdict in final.items()
            if not needs_rebuild(verdicts[name]) and isolation.flaky.isdisjoint(verdict.killed_by)
        }
        raise stopped(evolve(results, verdicts=kept), bool(plan.scope.later_package_sets))
    return results


def stopped(results: StageResults, has_more_tests: bool) -> Stopped:
    kept = {
        n: v for n, v in results.verdicts.items() if not (has_more_tests and may_yet_be_killed(v))
    }
    return Stopped(evolve(results, verdicts=kept))


def _containment_statistics(runners: Runners, isolation: IsolationPolicy) -> Statistics:
    files = "unprotected"
    if runners.protects_files:
        rules = runners.local.rules
        exempt = rules.known.unwatched or any(Need.ALL_FILES in n for n in isolation.needs.values())
        files = "partly protected" if exempt and rules.allows_unprotected else "protected"
    return Statistics(
        containment=runners.containment, sealed=runners.sealed, memory=runners.memory, files=files
    )
