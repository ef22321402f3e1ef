"""The labelled rows that end a campaign."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from gamma_console.changes import changes
from gamma_console.findings import in_shown_order
from gamma_console.terminal import Line, Terminal
from gamma_framework.api import Finished, Outcome, Report, counted, percent

_MOST_SKIPPED, _MOST_UNTESTED = 20, 5
_ROWS_EACH = 5
_MEMORY = {"kernel": "held by the kernel", "sampled": "held by sampling", "off": "not limited"}


def unjudged(report: Report, out: Terminal) -> Iterator[Line]:
    """These mutants are in no finding."""
    gap: list[Line] = [[]]
    for outcome in (Outcome.FLAKY, Outcome.PENDING):
        if own := [result for result in report.results if result.verdict.outcome is outcome]:
            mutant, reason = own[0].mutant, own[0].verdict.reason
            more = f" and {len(own) - 1:,} more (see `--show-mutants`)" * (len(own) > 1)
            text = f"{mutant.place} {mutant.id}{more}" + f": {reason}" * bool(reason)
            yield from (*gap, *out.wrapped([(outcome.upper(), "warn"), " "], text, most=2))
            gap = []


def untested_changes(report: Report, out: Terminal) -> Iterator[Line]:
    """No line starts with the user's text, which a CI runner might take for a command."""
    changes = report.untested_changes
    for change in changes[:_MOST_UNTESTED]:
        yield []
        yield from out.wrapped(
            [("UNTESTED", "warn"), " "], f"{change.place} {change.finding}", most=2
        )
        for sign, style, text in (("-", "old", change.old), ("+", "new", change.new)):
            rows = [row for row in map(str.strip, text.split("\n")) if row[:2] not in ("", "//")]
            more = f" ... {counted(len(rows) - 1, 'more line')}" if rows[1:] else ""
            if rows:
                yield from out.wrapped([(f"{sign:>8} ", style)], rows[0] + more, style, most=1)
    if more_changes := len(changes[_MOST_UNTESTED:]):
        yield [f"{'':8} and {more_changes:,} more in gamma-report.json"]


def scores(end: Finished, out: Terminal) -> Iterator[Line]:
    yield []
    yield from _labelled(_score_rows(end), out, _ROWS_EACH)


def details(report: Report, out: Terminal, room: int | None) -> list[Line]:
    """Skipped code and notes, in at most `room` rows. The two kinds take turns to get them."""
    most = None if room is None else _ROWS_EACH
    skipped = [
        list(_labelled([("Skipped", text)], out, most))
        for code in report.skipped[:_MOST_SKIPPED]
        for text in [f"changed code at {code.place} was not judged: {code.reason}"]
    ]
    notes = [list(_labelled([("Note", note)], out, most)) for note in _notes(report)]
    total = len(notes)
    if room is not None:
        del notes[room:]
    while True:
        cut = ((len(report.skipped) - len(skipped), "more skip"), (total - len(notes), "more note"))
        said = " and ".join(counted(count, noun) for count, noun in cut if count)
        rest = [("Note", f"gamma-report.json has {said}")] * bool(said)
        lines = [*(line for own in (*skipped, *notes) for line in own), *_labelled(rest, out, 1)]
        if room is None or out.height(lines) <= room or not (skipped or notes):
            return lines
        max(notes, skipped, key=len).pop()


def closing(end: Finished, out: Terminal) -> Iterator[Line]:
    yield from _labelled(_next_steps(end), out, _ROWS_EACH)
    if end.written:
        # Never wrapped, so that a terminal can follow the path.
        yield [("Wrote:".ljust(9), "good"), _files(end.written)]


def _labelled(rows: Iterable[tuple[str, str]], out: Terminal, most: int | None) -> Iterator[Line]:
    for label, text in rows:
        style = "strong" if label in ("Score", "Change") else ""
        yield from out.wrapped([(f"{label}:".ljust(9), "good")], text, style, most)


def _files(written: Sequence[Path]) -> str:
    page, here = next((p for p in written if p.suffix == ".html"), written[0]), Path.cwd()
    others = f" and {counted(len(written) - 1, 'file')} beside it" if written[1:] else ""
    return f"{page.relative_to(here) if page.is_relative_to(here) else page}{others}"


def _score_rows(end: Finished) -> Iterator[tuple[str, str]]:
    report = end.report
    score, statistics = report.score, report.statistics
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in score.counts.items() if count)
    yield "Summary", f"{counted(len(report.results), 'mutant')}: {counts}".rstrip(": ")
    effective = f"{percent(score.effective)} effective ({score.killed:,} of {score.judged:,})"
    tested = f"{percent(score.tested)} tested ({score.killed:,} of {score.reached:,})"
    pending = score.counts[Outcome.PENDING]
    withheld = f"withheld, because {counted(pending, 'mutant')} got no verdict"
    both = f"{effective}, {tested}" + f"; {score.caveat}" * bool(score.unjudged)
    if report.interval:
        low, high = report.interval
        withheld = (
            f"{percent(low)} to {math.ceil(high * 10) / 10:.1f}% effective, from the "
            f"{score.judged:,} of {score.judged + score.unjudged:,} mutants judged in time"
        )
    yield "Score", withheld if pending else both
    if report.diffed and (gaps := report.gaps_of_change):
        yield "Gaps", gaps
    if report.uncompiled:
        yield "Unbuilt", report.uncompiled_code
    if end.whole and end.before:
        yield "Change", changes(end.before, end.whole, with_scores=not pending)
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


def _notes(report: Report) -> Iterator[str]:
    if (count := report.score.cfg_false) and not report.skipped:
        where = "in code whose `cfg` is false in this build"
        yield f"no score counts the {counted(count, 'notbuilt mutant')} {where}"
    yield from report.notes


def _next_steps(end: Finished) -> Iterator[tuple[str, str]]:
    own, others = in_shown_order(end)
    for finding in [*own, *others][:1]:
        yield (
            "Next",
            f"`gamma explain {finding.id}` shows all of a finding; `gamma suggest` writes tests",
        )
    counts = end.report.score.counts
    if runaways := counts[Outcome.TIMEOUT] + counts[Outcome.OUTOFMEM]:
        what = f"{counted(runaways, 'mutant')} that ran out of time or memory"
        yield "Next", f"`gamma suppress` previews skips for the {what}"
