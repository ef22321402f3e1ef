"""Where a campaign's time went."""

from collections.abc import Iterator

from gamma_advice.markdown import code, share, word
from gamma_advice.remedies import remedies, trial_seconds
from gamma_framework.api import Report, counted, percent

MOST_TESTS = 10


def page(report: Report) -> Iterator[str]:
    score = report.score
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in score.counts.items() if count)
    yield from ("# Where the time went", "")
    yield f"{counted(len(report.results), 'mutant')}: {counts}".rstrip(": ") + "."
    caveat = f"; {score.caveat}" * bool(score.unjudged)
    yield f"{percent(score.effective)} effective, {percent(score.tested)} tested{caveat}."
    if not report.statistics.phases:
        yield from ("", "This report holds no timings. Those of a single `gamma run` do.")
        return
    yield from ("", "## What to change", "")
    advice = [f"- {remedy}" for remedy in remedies(report)]
    yield from advice or ["Nothing in these figures calls for a change."]
    yield from _phases(report)
    yield from _outcomes(report)
    yield from _tests(report)


def _phases(report: Report) -> Iterator[str]:
    statistics = report.statistics
    total = sum(statistics.phases.values())
    yield from ("", "## Phases", "", "| Phase | Wall seconds | Share |", "|---|--:|--:|")
    for phase, seconds in statistics.phases.items():
        yield f"| {word(phase)} | {seconds:,.2f} | {share(seconds, total)} |"
    yield f"| total | {total:,.2f} | |"
    work = {
        "Builds": statistics.rounds,
        "Launches": statistics.launches,
        "Jobs": statistics.jobs,
        "Mutants that needed no launch, because they never changed a value": statistics.spared,
    }
    if any(work.values()):
        yield from ("", " ".join(f"{what}: {count:,}." for what, count in work.items() if count))


def _outcomes(report: Report) -> Iterator[str]:
    spent = report.statistics.spent
    if not (total := sum(spent.values())):
        return
    yield from ("", "## Trial time by outcome", "", "Seconds are summed over the jobs.", "")
    yield from ("| Outcome | Mutants | Seconds | Share |", "|---|--:|--:|--:|")
    for outcome, count in report.score.counts.items():
        if seconds := spent.get(outcome, 0):
            yield f"| {outcome} | {count:,} | {seconds:,.2f} | {share(seconds, total)} |"


def _tests(report: Report) -> Iterator[str]:
    costs = report.costs
    if not costs:
        return
    total = trial_seconds(report)
    slowest = sorted(costs, key=lambda case: (-costs[case].sweep, -costs[case].baseline, case))
    yield from ("", "## Slowest tests", "", "A hanging mutant's time counts against no test.", "")
    for rank, case in enumerate(slowest[:MOST_TESTS], 1):
        cost = costs[case]
        yield (
            f"{rank}. {code(str(case))}: {cost.sweep:,.2f} s ({share(cost.sweep, total)}) in "
            f"{counted(cost.trials, 'trial')}; {cost.baseline:,.3f} s in the baseline"
        )
    if rest := slowest[MOST_TESTS:]:
        seconds = sum(costs[case].sweep for case in rest)
        yield from ("", f"Not shown: {counted(len(rest), 'more test')}, with {seconds:,.2f} s.")
