"""Prints what has changed in a live campaign."""

import sys
from collections.abc import Iterator

from gamma_framework.api import (
    Caution,
    Event,
    Finding,
    Idle,
    Listener,
    Progress,
    Report,
    Updated,
    counted,
    percent,
    print_lines,
)

_MOST_FINDINGS, _MOST_ERROR_LINES = 10, 25


class ChangePrinter:
    """It repeats nothing unasked, since its output may go to a file that is watched."""

    def __init__(self, console: Listener) -> None:
        self._console = console
        self._shown: dict[str, tuple[Finding, str]] = {}
        """By id, each finding that is not minor, and its place."""
        self._report: Report | None = None
        self._is_first = True
        self._cautions: set[Event] = set()
        self._last_ending: list[str] = []

    def expect_an_answer(self) -> None:
        self._last_ending = []

    def show(self, event: Event) -> None:
        if isinstance(event, Updated):
            self._report = event.report
            self._print(list(self._changes(event.report)))
        elif isinstance(event, Idle):
            if (lines := list(self._ending(event))) != self._last_ending:
                self._last_ending = lines
                self._print(lines)
            self._console(event)
            self._is_first = False
        elif isinstance(event, Caution):
            if event not in self._cautions:
                self._cautions.add(event)
                self._console(event)
        elif self._is_first or (isinstance(event, Progress) and sys.stderr.isatty()):
            self._console(event)

    def _print(self, lines: list[str]) -> None:
        if lines:
            # This takes the progress bar off the screen.
            self._console(Idle())
            print_lines(lines)
            sys.stdout.flush()

    def _changes(self, report: Report) -> Iterator[str]:
        members, before = report.members(), self._shown
        major = (own for own in report.findings if not own.minor)
        self._shown = {own.id: (own, members[own.id][0].mutant.place) for own in major}
        undetected = {name for own in report.findings for name in own.mutants}
        for name, (finding, place) in before.items():
            if undetected.isdisjoint(finding.mutants):
                yield f"{'Closed':>12} {name} {place}"
        # A finding gets a new id when its cause changes.
        known = {name for finding, _ in before.values() for name in finding.mutants}
        new = [own for name, own in self._shown.items() if name not in before]
        for finding, place in new[:_MOST_FINDINGS]:
            verb = "Opened" if known.isdisjoint(finding.mutants) else "Changed"
            yield f"{verb:>12} {finding.id} {place} {finding.advice}"
        if more := len(new[_MOST_FINDINGS:]):
            yield f"{'And':>12} {more:,} more, which `gamma explain` lists"

    def _ending(self, event: Idle) -> Iterator[str]:
        if event.error:
            first, *rest = event.error.split("\n")
            yield f"{'Stopped':>12} {first}"
            yield from (f"{'|':>12} {line}" for line in rest[:_MOST_ERROR_LINES])
        elif self._report and event.is_current:
            score = percent(self._report.score.least_effective)
            yield f"{'Watching':>12} {score} effective, {counted(len(self._shown), 'finding')}"
