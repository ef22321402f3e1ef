"""Tells a live campaign of each save, and prints what it then finds."""

import sys
from collections.abc import Iterator
from pathlib import Path

import watchfiles

from gamma_framework.api import (
    Caution,
    CommandContext,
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
# An editor may save in several steps.
_QUIET_MILLISECONDS = 25


def watch_project(context: CommandContext) -> None:
    project, usual = context.project(), watchfiles.DefaultFilter()

    def may_matter(change: watchfiles.Change, name: str) -> bool:
        # The usual filter goes by the names of folders, and those above the project do not count.
        inside = name.removeprefix(str(project.root))
        return not Path(name).is_relative_to(project.target_dir) and usual(change, inside)

    saves = watchfiles.watch(
        project.root,
        watch_filter=may_matter,
        step=_QUIET_MILLISECONDS,
        ignore_permission_denied=True,
    )
    with context.console() as console, context.live_campaign(_Printer(console).show) as campaign:
        campaign.judge()
        for _ in saves:
            campaign.judge_if_edited()


class _Printer:
    def __init__(self, console: Listener) -> None:
        self._console = console
        self._shown: dict[str, str] = {}
        """The place of each open finding, by its id."""
        self._report: Report | None = None
        self._is_first = True
        self._always_shown = (Caution, Progress) if sys.stderr.isatty() else (Caution,)

    def show(self, event: Event) -> None:
        if isinstance(event, Updated):
            self._report = event.report
            self._print(list(self._changes(event.report)))
        elif isinstance(event, Idle):
            self._print(list(self._ending(event)))
            self._is_first &= not event.is_current
        elif self._is_first or isinstance(event, self._always_shown):
            self._console(event)

    def _print(self, lines: list[str]) -> None:
        if lines:
            # This takes the progress bar off the screen.
            self._console(Idle())
            print_lines(lines)
            sys.stdout.flush()

    def _changes(self, report: Report) -> Iterator[str]:
        members = report.members()
        now = {own.id: own for own in report.findings if not own.minor}
        closed = [name for name in self._shown if name not in members]
        opened: list[Finding] = [own for name, own in now.items() if name not in self._shown]
        yield from (f"{'Closed':>12} {name} {self._shown[name]}" for name in closed)
        self._shown = {name: members[name][0].mutant.place for name in now}
        for finding in opened[:_MOST_FINDINGS]:
            yield f"{'Opened':>12} {finding.id} {self._shown[finding.id]} {finding.advice}"
        if more := len(opened[_MOST_FINDINGS:]):
            yield f"{'Opened':>12} {more:,} more, which `gamma explain` lists"

    def _ending(self, event: Idle) -> Iterator[str]:
        if event.error:
            first, *rest = event.error.split("\n")
            yield f"{'Stopped':>12} {first}"
            yield from (f"{'|':>12} {line}" for line in rest[:_MOST_ERROR_LINES])
        elif self._report and event.is_current:
            score = percent(self._report.score.least_effective)
            yield f"{'Watching':>12} {score} effective, {counted(len(self._shown), 'finding')}"
