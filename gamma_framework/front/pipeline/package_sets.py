"""A run by diff, id or name builds other packages' tests only if some mutants remain."""

from collections.abc import Callable, Sequence

from attrs import evolve

from gamma_framework.front.pipeline.judging import JudgingTools, Stopped, judge_plan
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.events import Caution, Judged, Status
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.results import StageResults
from gamma_framework.ground.model.text import brief
from gamma_framework.ground.model.verdict import Result
from gamma_framework.judging.verdicts import may_yet_be_killed
from gamma_framework.rust.instrument.builder import is_disk_full
from gamma_framework.rust.plan.checkpoint import Checkpoint, new_ledger
from gamma_framework.rust.plan.run_plan import RunPlan, between_package_sets

BuildAndMeasure = Callable[[RunPlan, Sequence[Mutant], Sequence[str]], Checkpoint]
"""Builds these mutants, and measures the tests of these packages."""


def judge_package_sets(
    checkpoint: Checkpoint,
    build_and_measure: BuildAndMeasure,
    tools: JudgingTools,
) -> StageResults:
    plan, results, emit = checkpoint.plan, judge_plan(checkpoint, tools), tools.emit
    package_sets = list(plan.scope.later_package_sets)
    while package_sets:
        remaining = [m for m in plan.mutants if may_yet_be_killed(results.verdicts[m.id])]
        if not remaining:
            break
        # The next build replaces the executables, so a resume must no longer depend on them.
        between = between_package_sets(plan, results, package_sets)
        Checkpoint.begin(between, checkpoint.cache, new_ledger(emit)).file.close()
        packages = package_sets.pop(0)
        emit(Status("Adding", f"the tests of {', '.join(packages)}"))
        try:
            between = between_package_sets(plan, results, package_sets)
            checkpoint = build_and_measure(between, remaining, packages)
        except KeyboardInterrupt:
            raise Stopped(results, has_more_tests=True) from None
        except CampaignError as error:
            asked_for = plan.settings.tests.test_workspace or plan.settings.tests.test_packages
            if asked_for or is_disk_full(error, checkpoint.cache):
                raise
            if len(packages) > 1:
                package_sets[:0] = [(name,) for name in packages]
                continue
            results = evolve(results, notes=(*results.notes, _failure(packages[0], error)))
            emit(Caution(results.notes[-1]))
            for mutant in () if package_sets else remaining:
                emit(Judged(Result(mutant, results.verdicts[mutant.id])))
        else:
            plan, results = checkpoint.plan, judge_plan(checkpoint, tools)
    return results


def _failure(package: str, error: CampaignError) -> str:
    first = brief(error.detail.strip().partition("\n")[0], 160)
    why = error.message.partition("; see ")[0] + f" ({first})" * bool(first)
    return f"the tests of {package} did not judge, and might have killed some survivors: {why}"
