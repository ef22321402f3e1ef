"""A progress bar or a dashboard on a terminal, and an occasional line in a log."""

import time
from collections import Counter, deque
from collections.abc import Iterator

from gamma_console.mutants import STYLES
from gamma_console.terminal import Line, Terminal
from gamma_framework.api import Outcome, Presentation, Progress, Result, Score, percent

_REDRAW_SECONDS = 0.1
_LOG_SECONDS = 30.0
_RECENT = 5
_ALWAYS = (Outcome.KILLED, Outcome.SURVIVED, Outcome.UNCOVERED)


class ProgressView:
    def __init__(self, terminal: Terminal, presentation: Presentation) -> None:
        self._terminal = terminal
        self._silent = presentation.progress == "never"
        self._dashboard = presentation.dashboard
        in_log = 1 if presentation.progress == "always" else _LOG_SECONDS
        self._interval = _REDRAW_SECONDS if terminal.interactive else in_log
        self._shown = self._started = time.monotonic()
        self._drawn = False
        self._counts: Counter[Outcome] = Counter()
        self._outcomes: dict[str, Outcome] = {}
        self._recent: deque[Result] = deque(maxlen=_RECENT)

    def count(self, result: Result) -> None:
        outcome = result.verdict.outcome
        if not self._outcomes:
            self._started = time.monotonic()
        if earlier := self._outcomes.get(result.mutant.id):
            self._counts[earlier] -= 1
        self._outcomes[result.mutant.id] = outcome
        self._counts[outcome] += 1
        if outcome.undetected and outcome is not Outcome.UNCOVERED:
            self._recent.append(result)

    def update(self, progress: Progress) -> None:
        now = time.monotonic()
        if self._silent or now - self._shown < self._interval:
            return
        self._shown = now
        verb, count = (progress.verb.rjust(12), "busy"), f"{progress.done:,}/{progress.total:,}"
        missed = sum(n for outcome, n in self._counts.items() if outcome.undetected)
        count += f", {missed:,} undetected" * bool(missed and not self._dashboard)
        if not self._terminal.interactive:
            self._terminal.write([[verb, f" {count}"]])
            return
        room = max(0, min(30, self._terminal.width - len(count) - 17))
        bar = ("=" * (room * progress.done // progress.total) + ">")[:room].ljust(room)
        panel = self._panel(progress.total, now) if self._dashboard and self._outcomes else ()
        self._terminal.redraw([[verb, f" [{bar}] {count}"], *panel])
        self._drawn = True

    def clear(self) -> None:
        if self._drawn:
            self._terminal.redraw([])
            self._drawn = False

    def _panel(self, total: int, now: float) -> Iterator[Line]:
        room = max(0, min(60, self._terminal.width - 24))
        yield []
        for outcome in Outcome:
            if (count := self._counts[outcome]) or outcome in _ALWAYS:
                bar = "#" * -(-room * count // total)
                yield [f"{outcome:>12} {count:7,} ", (bar, STYLES.get(outcome, "faint"))]
        score = Score({outcome: self._counts[outcome] for outcome in Outcome})
        rate = len(self._outcomes) / max(now - self._started, _REDRAW_SECONDS)
        so_far = f"{percent(score.effective):>7}"
        yield [f"{'so far':>12} ", (so_far, "strong"), f" effective, {rate:,.0f} mutants a second"]
        yield []
        for result in self._recent:
            outcome, mutant = result.verdict.outcome, result.mutant
            yield [
                (f"{outcome:>12}", STYLES[outcome]),
                f" {mutant.place} ",
                (mutant.change, "faint"),
            ]
