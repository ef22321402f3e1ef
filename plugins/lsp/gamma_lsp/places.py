"""Where a report's findings are in a text that may have been edited since."""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from lsprotocol import types

from gamma_framework.api import Finding, Mutant, Report


class PlacedFinding(NamedTuple):
    finding: Finding
    mutant: Mutant
    range: types.Range


def lines_of(text: str) -> list[str]:
    return re.split(r"\r?\n", text.removeprefix("\ufeff"))


def moved_lines(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """For each line that is still there, from its old number to its new one."""
    same = min(len(old), len(new))
    head = next((at for at in range(same) if old[at] != new[at]), same)
    tail = next((at for at in range(same - head) if old[-1 - at] != new[-1 - at]), same - head)
    found = {at: at for at in range(head)}
    found |= {len(old) - at: len(new) - at for at in range(1, tail + 1)}
    matcher = difflib.SequenceMatcher(
        None, old[head : len(old) - tail], new[head : len(new) - tail]
    )
    for before, now, count in matcher.get_matching_blocks():
        found |= {head + before + at: head + now + at for at in range(count)}
    return found


def first_mutants(report: Report) -> dict[str, list[tuple[Finding, Mutant]]]:
    """By file, each finding with the mutant that shows it."""
    members, found = report.members(), dict[str, list[tuple[Finding, Mutant]]]()
    for finding in report.findings:
        mutant = members[finding.id][0].mutant
        found.setdefault(mutant.file, []).append((finding, mutant))
    return found


def placed(
    findings: Sequence[tuple[Finding, Mutant]],
    judged: bytes,
    text: str | None,
    columns: Callable[[str], int],
) -> Iterator[PlacedFinding]:
    """One whose own line has been edited is left out, until that is judged.

    `columns` gives the length of a text in the editor's units.
    """
    old = lines_of(judged.decode(errors="replace"))
    moves = moved_lines(old, old if text is None else lines_of(text))
    for finding, mutant in findings:
        if (line := moves.get(mutant.start.line - 1)) is not None:
            head = judged[judged.rfind(b"\n", 0, mutant.span.start) + 1 : mutant.span.start]
            start = columns(head.decode("utf-8-sig", "replace"))
            end = start + columns(lines_of(mutant.original)[0])
            ends = types.Position(line, start), types.Position(line, end)
            yield PlacedFinding(finding, mutant, types.Range(*ends))


def inserted(texts: Mapping[int, str], saved: bytes, text: str | None) -> Iterator[types.TextEdit]:
    """Each of `texts` follows that line of the saved file. The editor's `text` may have changed."""
    old = lines_of(saved.decode(errors="replace"))
    new = old if text is None else lines_of(text)
    moves = moved_lines(old, new)
    for after, added in texts.items():
        line = next((moves[at] + 1 for at in reversed(range(after)) if at in moves), 0)
        start = types.Position(line, 0)
        # The last line may have no end.
        yield types.TextEdit(types.Range(start, start), added if line < len(new) else f"\n{added}")
