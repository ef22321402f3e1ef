"""The first findings, made shorter until they fit."""

from collections.abc import Iterator, Sequence

from attrs import evolve, frozen

from gamma_console.diff import MOST_LINES, small_diff
from gamma_console.terminal import Line, Terminal
from gamma_framework.api import Finding, Finished, Lines, Mutant, Report, Settled, counted

MOST_FINDINGS = 10


@frozen
class _Layout:
    diff_lines: int = MOST_LINES
    gap: bool = True
    advice_rows: int = 6


# Each step is applied from the last finding up, until they fit. The advice is cut last.
_STEPS = (
    _Layout(diff_lines=1),
    _Layout(diff_lines=1, gap=False),
    *(_Layout(diff_lines=1, gap=False, advice_rows=rows) for rows in (4, 3, 2, 1)),
)


def names_mutants(report: Report) -> bool:
    """Such a run speaks only of them."""
    return "--mutant" in report.selection.split()


def in_shown_order(end: Finished) -> tuple[list[Finding], list[Finding]]:
    """The findings that are not minor: those with a mutant of this run, and the others."""
    own = {result.mutant.id for result in end.report.results}
    major = [finding for finding in (end.whole or end.report).findings if not finding.minor]
    if names_mutants(end.report):
        return [f for f in (end.whole or end.report).findings if not own.isdisjoint(f.mutants)], []
    return (
        [finding for finding in major if not own.isdisjoint(finding.mutants)],
        [finding for finding in major if own.isdisjoint(finding.mutants)],
    )


def top_findings(end: Finished, out: Terminal, room: int) -> list[Line]:
    """At most `room` rows, if that is enough to count what is left out."""
    report, (own, others) = end.whole or end.report, in_shown_order(end)
    major, members = [*own, *others], report.members()
    minor = [f for f in report.findings if f.minor and not names_mutants(end.report)]

    def entry(number: int, layout: _Layout) -> list[Line]:
        finding, lines = major[number], list[Line]([[]] if layout.gap or not number else [])
        if number == len(own):
            lines.append([("From earlier runs:", "good")])
        return [*lines, *_finding(finding, members[finding.id][0].mutant, report, layout, out)]

    def joined() -> list[Line]:
        rest = _rest(major[len(entries) :], minor, out)
        return [*(line for lines in entries for line in lines), *rest]

    entries = [entry(number, _Layout()) for number in range(min(MOST_FINDINGS, len(major)))]
    for layout in _STEPS:
        for number in reversed(range(len(entries))):
            if out.height(joined()) <= room:
                return joined()
            # Gaps go all at once, so that the list looks even.
            if not layout.gap and entries[-1][0] == []:
                entries = [entry(n, evolve(layout, advice_rows=6)) for n in range(len(entries))]
            entries[number] = entry(number, layout)
    while entries and out.height(joined()) > room:
        entries.pop()
    return joined()


def settled_findings(event: Settled, out: Terminal) -> Iterator[Line]:
    """In brief, since a run may have hundreds."""
    members = event.report.members()
    for finding in (finding for finding in event.findings if not finding.minor):
        place = members[finding.id][0].mutant.place
        yield from out.wrapped([(f"{finding.id:>12} ", "bad")], f"{place} {finding.advice}", most=2)


def _finding(
    finding: Finding, first: Mutant, report: Report, layout: _Layout, out: Terminal
) -> Iterator[Line]:
    """No line starts with the user's text, which a CI runner might take for a command."""
    width = out.width if out.interactive else None
    head: Line = [(finding.id, "bad"), (f" {first.place}", "strong")]
    kind = f"{finding.cause}, {counted(len(finding.mutants), 'mutant')}"
    kind += ", inherited" if finding.inherited else ""
    if out.height([[*head, f" {kind}"]]) > out.height([head]):
        yield head
        yield from out.wrapped([" " * 11], kind, most=1)
    else:
        yield [*head, f" {kind}"]
    source = report.sources[first.file]
    yield from small_diff(first, source, Lines(source), width, layout.diff_lines)
    yield from out.wrapped([("  = ", "faint")], finding.advice, most=layout.advice_rows)
    if test := finding.test:
        place = report.test_places.get(test)
        where = f"{place.file}:{place.line} " if place else ""
        text = f"{where}`{test.name or test.suite}`"
        yield from out.wrapped([("  = nearest test: ", "faint")], text, most=1)


def _rest(major: Sequence[Finding], minor: Sequence[Finding], out: Terminal) -> Iterator[Line]:
    parts = [
        f"{counted(len(group), noun)} ({counted(sum(len(f.mutants) for f in group), 'mutant')})"
        for group, noun in ((major, "more finding"), (minor, "minor finding"))
        if group
    ]
    if parts:
        yield []
        text = f"{', '.join(parts)}; `gamma explain` lists all"
        yield from out.wrapped([("Hidden:".ljust(9), "good")], text)
