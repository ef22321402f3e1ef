"""Makes the `Ledger` of a single campaign's report, and joins several into one."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from gamma_framework.api import Ledger, Outcome, Report, Run, Slice, Stamp, Statistics


def ledger_of(report: Report) -> Ledger:
    if report.ledger:
        return report.ledger
    when = report.created
    stamps = {
        r.mutant.id: Stamp(
            when, None if r.verdict.outcome is Outcome.PENDING else when, report.features
        )
        for r in report.results
    }
    read = dict.fromkeys(report.sources, when)
    runs = (Run(when, report.statistics, report.notes),)
    if report.shard:
        return Ledger(stamps, read, {}, shards=(Slice(*report.shard, report.filtered),), runs=runs)
    if report.filtered:
        return Ledger(stamps, read, {}, runs=runs)
    listed = dict.fromkeys(report.unselected or (), 0) | read
    return Ledger(stamps, read, listed, 0 if report.unselected is None else when, runs=runs)


def last_listed(ledger: Ledger, file: str) -> int:
    return ledger.listed.get(file, ledger.swept)


def joined(
    ledgers: Sequence[Ledger],
    stamps: Mapping[str, Stamp],
    read: Mapping[str, int],
    excluded: Iterable[str],
) -> Ledger:
    swept = max(ledger.swept for ledger in ledgers)
    files = sorted({file for ledger in ledgers for file in ledger.listed})
    listed = {file: max(last_listed(ledger, file) for ledger in ledgers) for file in files}
    # A campaign whose verdicts were all replaced is forgotten, so the ledger stays bounded.
    times = {stamp.judged for stamp in stamps.values()}
    runs = {repr(run): run for ledger in ledgers for run in ledger.runs if run.created in times}
    return Ledger(
        stamps,
        read,
        {file: when for file, when in listed.items() if when != swept},
        swept,
        tuple(sorted({shard for ledger in ledgers for shard in ledger.shards})),
        tuple(sorted(set(excluded))),
        tuple(runs[key] for key in sorted(runs)),
    )


def total(runs: Sequence[Run]) -> Statistics:
    """Sums times and counts. A guarantee such as `sealed` holds only if every run had it."""
    each = [run.statistics for run in runs]
    limited = [one for one in each if one.containment]
    protection = {one.files for one in limited}
    return Statistics(
        phases=_summed([one.phases for one in each]),
        rounds=sum(one.rounds for one in each),
        launches=sum(one.launches for one in each),
        containment=", ".join(sorted({one.containment for one in limited})),
        sealed=bool(limited) and all(one.sealed for one in limited),
        memory=", ".join(sorted({one.memory for one in limited})) or "off",
        peak_memory=max((one.peak_memory for one in each), default=0),
        jobs=max((one.jobs for one in each), default=0),
        spent=_summed([one.spent for one in each]),
        spared=sum(one.spared for one in each),
        files=max(protection) if len(protection) == 1 else "partly protected" * any(protection),
        ignored_tests=max((one.ignored_tests for one in each), default=0),
        baseline_suites=_summed([one.baseline_suites for one in each]),
        lane_suites=_summed([one.lane_suites for one in each]),
        lane_files=dict(sum((Counter(one.lane_files) for one in each), Counter[str]())),
    )


def _summed(tables: Sequence[Mapping[str, float]]) -> dict[str, float]:
    names = dict.fromkeys(name for table in tables for name in table)
    return {name: round(sum(table.get(name, 0) for table in tables), 3) for name in names}
