"""Advice on what to change. Each piece appears only when a figure calls for it, and quotes it."""

from collections import Counter
from collections.abc import Iterator, Mapping

from gamma_advice.markdown import code, share
from gamma_framework.api import Outcome, Report, counted

# Nothing that takes less wall time than this is worth a change.
WORTHWHILE_SECONDS = 10.0
_LONG_SWEEP_SECONDS = 600.0


def remedies(report: Report) -> list[str]:
    """The advice for the longest phase comes first."""
    phases = report.statistics.phases
    rules = {"build": _build, "baseline": _baseline, "sweep": _sweep, "lane": _lane}
    return [
        remedy
        for phase in sorted(rules, key=lambda phase: -phases.get(phase, 0))
        if phases.get(phase, 0) >= max(WORTHWHILE_SECONDS, sum(phases.values()) / 4)
        for remedy in rules[phase](report, phases[phase])
    ]


def trial_seconds(report: Report) -> float:
    """The total time of all trials. It includes runaway mutants, which no test's cost does."""
    charged = sum(cost.sweep for cost in report.costs.values())
    return max(charged, sum(report.statistics.spent.values()))


def _build(report: Report, seconds: float) -> Iterator[str]:
    yield (
        f"**The build took {seconds:,.1f} s.** If it began with an empty cache, as in CI, keep the "
        "folder that `--cache-dir` names between runs, so that dependencies are built once."
    )
    files = Counter(
        r.mutant.file for r in report.results if r.verdict.outcome is not Outcome.IGNORED
    )
    if len(files) > 1 and (most := files.most_common(1)[0])[1] > files.total() / 2:
        yield (
            f"**{code(most[0])} holds {share(most[1], files.total())} of the mutants to compile.** "
            "`--exclude-file` leaves it out."
        )
    rounds = report.statistics.rounds
    unviable = Counter(
        result.mutant.mutator
        for result in report.results
        if result.verdict.outcome is Outcome.UNVIABLE
    )
    if rounds > 2 and unviable:
        mutator, count = unviable.most_common(1)[0]
        yield (
            f"**The mutants took {rounds} builds to compile.** {code(mutator)} made {count:,} of "
            f"the {unviable.total():,} that are unviable. `--show-unviable` lists them. A `!` in "
            "`--mutators` drops a mutator, and its viable mutants with it."
        )


def _baseline(report: Report, seconds: float) -> Iterator[str]:
    slowest = _slowest_suite(report.statistics.baseline_suites)
    yield (
        f"**The tests took {seconds:,.1f} s before any mutant ran.** {slowest}`--exclude-test` "
        "leaves out a slow test target. Mutants that only it kills then count as undetected."
    )


def _lane(report: Report, seconds: float) -> Iterator[str]:
    files, suites = Counter(report.statistics.lane_files), report.statistics.lane_suites
    advice = f"**Mutants that need a build of their own took {seconds:,.1f} s.** "
    for file, count in files.most_common(1):
        advice += f"{code(file)} has {count:,} of the {files.total():,}. "
    yield f"{advice}`--exclude-file` leaves out a file, and `// gamma::skip` an item."
    if max(suites.values(), default=0) > seconds / 4:
        yield (
            f"**Tests took much of the time of those mutants.** {_slowest_suite(suites)}Make it "
            "faster, or leave it out with `--exclude-test`."
        )


def _slowest_suite(suites: Mapping[str, float]) -> str:
    if not suites:
        return ""
    name = max(suites, key=suites.__getitem__)
    return f"The slowest suite, {code(name)}, ran for {suites[name]:,.1f} s. "


def _sweep(report: Report, seconds: float) -> Iterator[str]:
    yield from _outcomes(report)
    yield from _tests(report)
    if report.statistics.jobs == 1:
        yield (
            f"**One job ran the whole sweep of {seconds:,.1f} s.** If there are cores and memory "
            "to spare, raise `--jobs`."
        )
    if seconds >= _LONG_SWEEP_SECONDS:
        narrow = "" if report.filtered else " For a branch, `--since` takes only the changed lines."
        yield (
            f"**The sweep took {seconds / 60:,.0f} minutes.** Spread it over more machines with "
            f"`--shard-count` and `--shard-index`; each repeats the build and the baseline.{narrow}"
        )


def _outcomes(report: Report) -> Iterator[str]:
    spent, counts = report.statistics.spent, report.score.counts
    total = sum(spent.values())

    def cost(outcome: Outcome) -> str:
        mutants = counted(counts[outcome], f"{outcome} mutant")
        return f"**{mutants} took {share(spent[outcome], total)} of the trial time.**"

    if spent.get(Outcome.TIMEOUT, 0) > total / 4:
        yield (
            f"{cost(Outcome.TIMEOUT)} Each runs until its limit. Suppress those that can only hang "
            "with `// gamma::skip`, or lower `--test-timeout-multiplier` (for busy tests) or "
            "`--minimum-test-timeout` (for waiting ones), at the risk of false timeouts."
        )
    if spent.get(Outcome.OUTOFMEM, 0) > total / 4:
        yield (
            f"{cost(Outcome.OUTOFMEM)} Each runs until its ceiling. Suppress those that can only "
            "grow with `// gamma::skip`, or lower `--memory-headroom` or `--memory-multiplier`."
        )
    if spent.get(Outcome.SURVIVED, 0) > total / 2:
        yield (
            f"{cost(Outcome.SURVIVED)} A survivor meets every test that reaches it, while a kill "
            "ends the search. As you add tests, `--only-survivors` judges just these again."
        )


def _tests(report: Report) -> Iterator[str]:
    costs = {case: cost.sweep for case, cost in sorted(report.costs.items()) if cost.sweep}
    if not costs:
        return
    total, even = trial_seconds(report), sum(costs.values()) / len(costs)
    slowest = max(costs, key=costs.__getitem__)
    # With few tests, each takes over a quarter of the time, so also compare with the average.
    if costs[slowest] > max(total / 4, 1.5 * even):
        yield (
            f"**{code(str(slowest))} took {share(costs[slowest], total)} of the trial time.** Make "
            "it faster, or leave its whole target out with `--exclude-test`. Mutants that only "
            "that target kills then count as undetected."
        )
