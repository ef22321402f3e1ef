"""The job summary and the comment on a pull request, in GitHub's Markdown."""

import re
from collections.abc import Iterator, Sequence

from gamma_ci.annotations import nearest_test
from gamma_framework.api import (
    Finding,
    Outcome,
    Report,
    Result,
    UndoneChange,
    counted,
    percent,
    printable,
)

MOST_FINDINGS = 100
_MOST_NOTES = 20
_MOST_RUNS = 10
_MOST_CHARACTERS = 300
_MOST_ADVICE = 1_000
# A full stop or a colon inside a word could make it an address or an emoji.
_WORDS = re.compile(r"""(?:[A-Za-z0-9 ,;'"()?%-]|[.:](?![^ ]))*""")


def summary(report: Report, room: int) -> bytes | None:
    """At most `room` bytes, or `None` if not even the scores fit."""
    members, untested = report.members(), report.untested_changes
    major = [f for f in report.findings if not (f.minor or f.inherited)]
    minor = [f for f in report.findings if f.minor and not f.inherited]
    old = [finding for finding in report.findings if finding.inherited]
    head, most = list(_scores(report)), MOST_FINDINGS
    while True:
        notes = [_code(note) for note in report.notes[: min(most, _MOST_NOTES)]]
        shown = [_finding(f, members[f.id], report) for f in major[:most]]
        folded = [_finding(f, members[f.id], report) for f in minor[: most - len(shown)]]
        inherited = [
            _finding(f, members[f.id], report) for f in old[: most - len(shown) - len(folded)]
        ]
        changes = [_untested(change, report) for change in untested[:most]]
        skipped = [
            f"{_code(report.prefix + code.place)}: {_code(code.reason)}"
            for code in report.skipped[:most]
        ]
        lines = [
            *head,
            *_section("Findings", shown, len(major)),
            *_section("Untested changes", changes, len(untested)),
            *_section("Changed code that was not judged", skipped, len(report.skipped)),
            *_folded("minor finding", folded, len(minor)),
            *_folded("inherited finding", inherited, len(old)),
            *(_trend(report) if most else ()),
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
    if report.diffed and report.gaps_of_change:
        yield from ("", f"In this change: **{report.gaps_of_change}**.")
    if report.uncompiled:
        yield from ("", f"Left out of the build: {report.uncompiled_code}.")
    if report.interval:
        low, high = map(percent, report.interval)
        yield from ("", f"**Out of time:** the whole effective score is between {low} and {high}.")
    elif pending := score.counts[Outcome.PENDING]:
        yield from (
            "",
            f"**Incomplete:** the scores leave out {counted(pending, 'pending mutant')}.",
        )


def _trend(report: Report) -> Iterator[str]:
    if len(report.trend) < 2:
        return
    yield from ("", "### Trend of the whole project", "")
    yield from ("| Run (UTC) | Score | Findings | Opened | Closed |", "|---|--:|--:|--:|--:|")
    for point in reversed(report.trend[-_MOST_RUNS:]):
        counts = f"{point.findings:,} | {point.opened:,} | {point.closed:,}"
        yield f"| {point.when} | {point.percent} | {counts} |"


def _section(title: str, items: Sequence[str], total: int) -> Iterator[str]:
    if total:
        yield from ("", f"### {title}", "")
        yield from _list(items, total)


def _folded(noun: str, items: Sequence[str], total: int) -> Iterator[str]:
    if total:
        yield from ("", f"<details><summary>{counted(total, noun)}</summary>", "")
        yield from (*_list(items, total), "", "</details>")


def _list(items: Sequence[str], total: int) -> Iterator[str]:
    yield from (f"- {item}" for item in items)
    if more := total - len(items):
        yield f"- {more:,} more not shown: see `gamma-report.json`"


def _finding(finding: Finding, results: Sequence[Result], report: Report) -> str:
    mutant, test = results[0].mutant, nearest_test(finding, report)
    return (
        f"{_code(report.prefix + mutant.place)} in {_code(mutant.item_path)}: "
        f"{_code(finding.cause)}, **{counted(len(results), 'mutant')}** ({_code(finding.id)})"
        f"<br>{_prose(finding.advice)}<br>Undetected: {_code(mutant.change)}"
        + f"<br>Nearest test: {_code(test)}"
        * bool(test)
    )


def _untested(change: UndoneChange, report: Report) -> str:
    sides = (("Before", change.old), ("Now", change.new))
    code = (f"<br>{when}: {_code(' '.join(text.split()))}" for when, text in sides if text.strip())
    return f"{_code(report.prefix + change.place)} {_prose(change.finding)}{''.join(code)}"


def _prose(advice: str) -> str:
    """Plain words stay words. Code, and whatever could be markup or a link, is a code span."""
    parts = advice[:_MOST_ADVICE].split("`")
    if len(parts) % 2 == 0 or not all(map(_WORDS.fullmatch, parts[::2])) or not all(parts[1:-1]):
        return _code(advice, _MOST_ADVICE)
    text = "".join(_code(part) if number % 2 else part for number, part in enumerate(parts))
    return text + "..." * (len(advice) > _MOST_ADVICE)


def _code(text: str, most: int = _MOST_CHARACTERS) -> str:
    """A code span, since escapes do not stop GitHub from linking addresses and mentions."""
    text = printable(text[:most]) + "..." * (len(text) > most)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"
