"""What a finished campaign prints."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from gamma_console.diff import small_diff
from gamma_console.terminal import Line
from gamma_framework.api import Lines, Outcome, Presentation, Report, Result, counted, percent

_MEMORY = {"kernel": "held by the kernel", "sampled": "held by sampling", "off": "not limited"}
_STYLES = {
    Outcome.SURVIVED: "bad",
    Outcome.TIMEOUT: "warn",
    Outcome.OUTOFMEM: "warn",
    Outcome.FLAKY: "warn",
    Outcome.PENDING: "warn",
}


def findings(report: Report, presentation: Presentation) -> Iterator[Line]:
    styles = dict(_STYLES)
    if presentation.show_killed:
        styles[Outcome.KILLED] = "good"
    if presentation.show_unviable:
        styles[Outcome.UNVIABLE] = "faint"
    for file, results in groupby(report.results, lambda result: result.mutant.file):
        source = report.sources[file]
        lines = Lines(source)
        for result in results:
            if style := styles.get(result.verdict.outcome):
                yield []
                yield _heading(result, style)
                yield from small_diff(result.mutant, source, lines)
                if reason := _reason(result):
                    yield [(f"{'':6} = {reason}", "faint")]
    yield from _uncovered(report.results)


def _heading(result: Result, style: str) -> Line:
    mutant = result.mutant
    return [
        (result.verdict.outcome.upper(), style),
        (f" {mutant.place}", "strong"),
        f" in {mutant.item_path} ",
        (f"[{mutant.mutator}] {mutant.id}", "faint"),
    ]


def _reason(result: Result) -> str:
    killers = result.verdict.killed_by
    return (
        f"killed by `{killers[0].name or killers[0].suite}`" if killers else result.verdict.reason
    )


def _uncovered(results: Sequence[Result]) -> Iterator[Line]:
    """One line for each function: what is missing there is a test, not an assertion."""
    mutants = [result.mutant for result in results if result.verdict.outcome is Outcome.UNCOVERED]
    counts = Counter((mutant.file, mutant.item_path) for mutant in mutants)
    if mutants:
        yield []
    for mutant in mutants:
        if count := counts.pop((mutant.file, mutant.item_path), 0):
            what = f" in {mutant.item_path}: no test reaches {counted(count, 'mutant')}"
            yield [("UNCOVERED", "warn"), (f" {mutant.place}", "strong"), what]


def footer(report: Report, written: Sequence[Path]) -> Iterator[Line]:
    score, statistics = report.score, report.statistics
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in score.counts.items() if count)
    phases = ", ".join(f"{phase} {seconds:.1f}" for phase, seconds in statistics.phases.items())
    yield []
    yield _row("Summary", f"{counted(len(report.results), 'mutant')}: {counts}".rstrip(": "))
    yield [
        *_row("Score", ""),
        (f"{percent(score.effective)} effective", "strong"),
        f" ({score.killed:,} of {score.judged:,}), ",
        f"{percent(score.tested)} tested ({score.killed:,} of {score.reached:,})",
    ]
    seconds = sum(statistics.phases.values())
    yield _row("Stats", f"{seconds:.1f} s ({phases}), {statistics.launches:,} launches")
    if statistics.containment:
        how = "sealed" if statistics.sealed else "best effort"
        memory = _MEMORY.get(statistics.memory, statistics.memory)
        peak = f", baseline peak {statistics.peak_memory >> 20} MiB" * (
            statistics.memory == "measured"
        )
        yield _row("Limits", f"{statistics.containment} ({how}); memory {memory}{peak}")
    for note in report.notes:
        yield _row("Note", note)
    here = Path.cwd()
    for path in written:
        yield _row("Wrote", str(path.relative_to(here) if path.is_relative_to(here) else path))


def _row(label: str, text: str) -> Line:
    return [(f"{label}:".ljust(9), "good"), text]
