"""What a finished campaign prints."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from gamma_console.diff import small_diff
from gamma_console.terminal import Line, Terminal
from gamma_framework.api import Lines, Outcome, Presentation, Report, Result, counted, percent

STYLES = {
    Outcome.KILLED: "good",
    Outcome.SURVIVED: "bad",
    Outcome.TIMEOUT: "warn",
    Outcome.OUTOFMEM: "warn",
    Outcome.UNCOVERED: "warn",
    Outcome.FLAKY: "warn",
    Outcome.PENDING: "warn",
    Outcome.UNVIABLE: "faint",
}
_MOST_SKIPPED = 20
_MEMORY = {"kernel": "held by the kernel", "sampled": "held by sampling", "off": "not limited"}


def findings(report: Report, presentation: Presentation, out: Terminal) -> Iterator[Line]:
    """No line starts with the user's text, which a CI runner might take for a command."""
    asked = {Outcome.KILLED: presentation.show_killed, Outcome.UNVIABLE: presentation.show_unviable}
    shown = {o for o in STYLES if asked.get(o, o is not Outcome.UNCOVERED)}
    functions: dict[tuple[str, str], list[Result]] = {}
    for result in report.results:
        functions.setdefault((result.mutant.file, result.mutant.item_path), []).append(result)
    lines = {file: Lines(source) for file, source in report.sources.items()}
    width = out.width if out.interactive else None
    for (file, item), results in functions.items():
        if listed := [result for result in results if result.verdict.outcome in shown]:
            yield []
            yield from _function(item, results, out)
        for result in listed:
            mutant, outcome = result.mutant, result.verdict.outcome
            head: Line = ["  ", (outcome.upper(), STYLES[outcome]), (f" {mutant.place} ", "strong")]
            tag = f"[{mutant.mutator}] {mutant.id}"
            if width and len(f"  {outcome} {mutant.place} {tag}") > width:
                yield head
                yield [(f"{'':8} {tag}", "faint")]
            else:
                yield [*head, (tag, "faint")]
            yield from small_diff(mutant, report.sources[file], lines[file], width)
            if reason := _reason(result):
                yield from out.wrapped([(f"{'':6} = ", "faint")], reason)
    yield from _uncovered(functions, out)


def _function(item: str, results: Sequence[Result], out: Terminal) -> Iterator[Line]:
    counts = Counter(result.verdict.outcome for result in results)
    tally = ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in Outcome if counts[outcome])
    if out.interactive and len(f"fn {item}: {tally}") > out.width:
        yield from out.wrapped([("fn ", "busy")], item, "busy")
        yield from out.wrapped(["   "], tally, "faint")
    else:
        yield [(f"fn {item}", "busy"), (f": {tally}", "faint")]


def _reason(result: Result) -> str:
    killers = result.verdict.killed_by
    return (
        f"killed by `{killers[0].name or killers[0].suite}`" if killers else result.verdict.reason
    )


def _uncovered(functions: dict[tuple[str, str], list[Result]], out: Terminal) -> Iterator[Line]:
    """One line for each function, since uncovered code needs a new test and not an assertion."""
    gap: list[Line] = [[]]
    for (_, item), results in functions.items():
        if mutants := [r.mutant for r in results if r.verdict.outcome is Outcome.UNCOVERED]:
            what = (
                f"{mutants[0].place} in {item}: no test reaches {counted(len(mutants), 'mutant')}"
            )
            yield from (*gap, *out.wrapped([("UNCOVERED", "warn"), " "], what))
            gap = []


def footer(report: Report, written: Sequence[Path], out: Terminal) -> Iterator[Line]:
    yield []
    for label, text in _rows(report):
        style = "strong" if label == "Score" else ""
        yield from out.wrapped([(f"{label}:".ljust(9), "good")], text, style)
    if written:
        # Never wrapped, so that a terminal can follow the path.
        yield [("Wrote:".ljust(9), "good"), _files(written)]


def _files(written: Sequence[Path]) -> str:
    page, here = next((p for p in written if p.suffix == ".html"), written[0]), Path.cwd()
    others = f" and {counted(len(written) - 1, 'file')} beside it" if written[1:] else ""
    return f"{page.relative_to(here) if page.is_relative_to(here) else page}{others}"


def _rows(report: Report) -> Iterator[tuple[str, str]]:
    score, statistics = report.score, report.statistics
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in score.counts.items() if count)
    yield "Summary", f"{counted(len(report.results), 'mutant')}: {counts}".rstrip(": ")
    effective = f"{percent(score.effective)} effective ({score.killed:,} of {score.judged:,})"
    tested = f"{percent(score.tested)} tested ({score.killed:,} of {score.reached:,})"
    withheld = (
        f"withheld, because {counted(score.counts[Outcome.PENDING], 'mutant')} got no verdict"
    )
    scores = f"{effective}, {tested}" + f"; {score.caveat}" * bool(score.unjudged)
    yield "Score", withheld if score.counts[Outcome.PENDING] else scores
    if statistics.phases:
        phases = ", ".join(f"{name} {seconds:.1f}" for name, seconds in statistics.phases.items())
        seconds = sum(statistics.phases.values())
        yield "Stats", f"{seconds:.1f} s ({phases}), {statistics.launches:,} launches"
    if statistics.containment:
        how = "sealed" if statistics.sealed else "best effort"
        memory = _MEMORY.get(statistics.memory, statistics.memory)
        if statistics.memory == "measured":
            memory += f", baseline peak {statistics.peak_memory >> 20} MiB"
        files = f"; files outside the scratch space {statistics.files}" * bool(statistics.files)
        yield "Limits", f"{statistics.containment} ({how}); memory {memory}{files}"
    if ignored := statistics.ignored_tests:
        yield "Tests", f"{counted(ignored, 'ignored test')} did not judge"
    for code in report.skipped[:_MOST_SKIPPED]:
        yield "Skipped", f"changed code at {code.place} was not judged: {code.reason}"
    if more := report.skipped[_MOST_SKIPPED:]:
        yield "Skipped", f"and {len(more):,} more, which gamma-report.json lists"
    if score.cfg_false and not report.skipped:
        where = "in code whose `cfg` is false in this build"
        yield "Note", f"no score counts the {counted(score.cfg_false, 'notbuilt mutant')} {where}"
    yield from (("Note", note) for note in report.notes)
    for result in report.results:
        if result.verdict.outcome is Outcome.SURVIVED:
            yield "Next", f"`gamma explain {result.mutant.id}` says more about a mutant"
            break
    if runaways := score.counts[Outcome.TIMEOUT] + score.counts[Outcome.OUTOFMEM]:
        what = f"{counted(runaways, 'mutant')} that ran out of time or memory"
        yield "Next", f"`gamma suppress` previews skips for the {what}"
