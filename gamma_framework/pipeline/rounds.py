"""A run of a few mutants builds and runs other packages' tests only if some mutants remain."""

from collections.abc import Callable, Sequence

from attrs import evolve

from gamma_framework.decide.from_tests import may_yet_be_killed
from gamma_framework.model.errors import CampaignError
from gamma_framework.model.events import Caution, Judged, Listener
from gamma_framework.model.mutant import Mutant
from gamma_framework.model.report import Report, summed
from gamma_framework.model.text import brief
from gamma_framework.plan.run_plan import RunPlan
from gamma_framework.trials.cases import Baseline

Prepare = Callable[[Sequence[Mutant], Sequence[str]], RunPlan]
"""Builds these mutants, and measures the tests of these packages."""


def judge_in_rounds(
    plan: RunPlan,
    report: Report,
    prepare: Prepare,
    judge: Callable[[RunPlan], Report],
    emit: Listener,
) -> Report:
    """`report` is what `docket` gave. `judge` stores a docket and judges it."""
    while plan.later_rounds:
        remaining = [result for result in report.results if may_yet_be_killed(result.verdict)]
        if not remaining:
            break
        # The next build changes the executables, so a resume must no longer depend on them.
        judge(plan := _finished(plan, report))
        packages, *rest = plan.later_rounds
        try:
            new = prepare([result.mutant for result in remaining], packages)
        except CampaignError as error:
            tests = plan.terms.tests
            if tests.test_workspace or tests.test_packages:
                raise
            if len(packages) > 1:
                rest[:0] = [(name,) for name in packages]
            else:
                report = evolve(report, notes=(*report.notes, _failure(packages[0], error)))
                emit(Caution(report.notes[-1]))
            plan = evolve(plan, later_rounds=tuple(rest))
            for result in () if rest else remaining:
                emit(Judged(result))
            continue
        plan = evolve(_continued(plan, new), later_rounds=tuple(rest))
        report = judge(plan)
    return report


def _failure(package: str, error: CampaignError) -> str:
    first = brief(error.detail.strip().partition("\n")[0], 160)
    why = error.message.partition("; see ")[0] + f" ({first})" * bool(first)
    return f"the tests of {package} did not judge, so more mutants may be undetected: {why}"


def _finished(plan: RunPlan, report: Report) -> RunPlan:
    """One in which every mutant is settled, and nothing is left to run."""
    return evolve(
        plan,
        draft=evolve(report, results=()),
        settled={result.mutant.id: result.verdict for result in report.results},
        earlier={},
        activations={},
        groups=(),
        baseline=Baseline((), {}),
        executables={},
        watched=(),
        entries={},
    )


def _continued(finished: RunPlan, new: RunPlan) -> RunPlan:
    """`new` has only the remaining mutants. This gives it all that is known so far."""
    earlier = {mutant.id: finished.settled[mutant.id] for mutant in new.mutants}
    done = {name: verdict for name, verdict in finished.settled.items() if name not in earlier}
    before, now = finished.draft.statistics, new.draft.statistics
    statistics = evolve(
        before,
        phases=summed(before.phases, now.phases),
        rounds=before.rounds + now.rounds,
        launches=before.launches + now.launches,
        peak_memory=max(before.peak_memory, now.peak_memory),
        ignored_tests=before.ignored_tests + now.ignored_tests,
    )
    notes = (*finished.draft.notes, *new.draft.notes)
    return evolve(
        new,
        draft=evolve(finished.draft, statistics=statistics, notes=notes),
        mutants=finished.mutants,
        settled={**done, **new.settled},
        earlier=earlier,
    )
