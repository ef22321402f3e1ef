"""The job summary, in GitHub's Markdown."""

import re
from collections.abc import Iterator, Sequence

from gamma_framework.api import Outcome, Report, Result, counted, percent, printable

MOST_MUTANTS = 100
_MOST_NOTES = 20
_MOST_CHARACTERS = 300
_ORDER = (Outcome.SURVIVED, Outcome.TIMEOUT, Outcome.OUTOFMEM, Outcome.UNCOVERED)


def summary(report: Report, room: int) -> bytes | None:
    """At most `room` bytes, or `None` if not even the scores fit."""
    undetected = [result for result in report.results if result.verdict.outcome.undetected]
    undetected.sort(key=lambda result: _ORDER.index(result.verdict.outcome))
    head, most = list(_scores(report)), MOST_MUTANTS
    while True:
        notes = [_code(note) for note in report.notes[: min(most, _MOST_NOTES)]]
        mutants = [_mutant(result, report.prefix) for result in undetected[:most]]
        skipped = [
            f"{_code(report.prefix + code.place)}: {_code(code.reason)}"
            for code in report.skipped[:most]
        ]
        lines = [
            *head,
            *_section("Changed code that was not judged", skipped, len(report.skipped)),
            *_section("Undetected mutants", mutants, len(undetected)),
            *_section("Notes", notes, len(report.notes)),
        ]
        content = "\n".join([*lines, ""]).encode()
        if len(content) <= room:
            return content
        if not most:
            return None
        most //= 2


def _scores(report: Report) -> Iterator[str]:
    score = report.score
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in score.counts.items() if count)
    shard = f", shard {report.shard[0]} of {report.shard[1]} (from 0)" if report.shard else ""
    # The blank line ends whatever block the step wrote before.
    yield from ("", f"## Mutation testing{shard}", "")
    yield (
        f"**{percent(score.effective)} effective** ({score.killed:,} of {score.judged:,}), "
        f"{percent(score.tested)} tested ({score.killed:,} of {score.reached:,})"
        + f"; **{score.caveat}**"
        * bool(score.unjudged)
    )
    yield from ("", f"{counted(len(report.results), 'mutant')}: {counts}".rstrip(": "))
    if pending := score.counts[Outcome.PENDING]:
        yield from (
            "",
            f"**Incomplete:** the scores leave out {counted(pending, 'pending mutant')}.",
        )


def _section(title: str, items: Sequence[str], total: int) -> Iterator[str]:
    if total:
        yield from ("", f"### {title}", "")
        yield from (f"- {item}" for item in items)
    if more := total - len(items):
        yield f"- {more:,} more not shown: see `gamma-report.json`"


def _mutant(result: Result, prefix: str) -> str:
    mutant, verdict = result.mutant, result.verdict
    return (
        f"**{verdict.outcome}** {_code(prefix + mutant.place)} in {_code(mutant.item_path)} "
        f"({_code(mutant.id)})<br>{_code(mutant.change)}"
        + (f"<br>{_code(verdict.reason)}" if verdict.reason else "")
    )


def _code(text: str) -> str:
    """A code span, since escapes do not stop GitHub from linking addresses and mentions."""
    text = printable(text[:_MOST_CHARACTERS]) + "..." * (len(text) > _MOST_CHARACTERS)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"
