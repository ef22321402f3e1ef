"""Chooses the test that is easiest to extend for a group of mutants."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from gamma_findings.code import Item, Placed
from gamma_findings.groups import PRIVATE_RESULT, Group
from gamma_framework.api import CaseId, Report

_PARTS = re.compile(r"[A-Z]?[a-z]{2,}")


def nearest_test(group: Group, neighbours: Iterable[Item], report: Report) -> CaseId | None:
    """One that reaches the group, or else the code before it, or else one of its `neighbours`."""
    item, shown = group.item, group.mutants[0]
    candidates = set(shown.verdict.covered_by) or _reaching(group.near[-1:])
    is_reached = bool(candidates)
    if not candidates:
        item = next((other for other in neighbours if _reaching(other.mutants[:5])), item)
        candidates = _reaching(item.mutants[:5])
    # A whole suite is nothing that a reader can extend.
    candidates = {case for case in candidates if case.name}
    if not is_reached:
        # One that only runs a neighbour has to be about this code, or be written beside it.
        words, places = _parts(group.item.path), report.test_places
        candidates = {
            case
            for case in candidates
            if words & _parts(case.name.rpartition("tests::")[2])
            or (case in places and places[case].file == group.item.file)
        }
    if shown.verdict.infected or not (shown.survived or shown.is_uncovered):
        # The reason names the test that hung, or some of those in which its value differed.
        candidates = {c for c in candidates if f"`{c.name}`" in shown.verdict.reason} or candidates
    if group.cause is PRIVATE_RESULT:
        candidates = {case for case in candidates if case.suite.startswith(("lib", "bin/"))}
    kills = Counter(case for each in item.mutants for case in each.verdict.killed_by)
    topic, most_kills = _parts(f"{group.item.path} {group.anchor}"), max(kills.values(), default=1)

    def rank(case: CaseId) -> tuple[bool, bool, float, int, CaseId]:
        place = report.test_places.get(case)
        is_beside = place is not None and place.file == group.item.file
        own_name = _parts(case.name.rpartition("tests::")[2])
        nearness = len(topic & own_name) + is_beside + 2 * kills[case] / most_kills
        return place is None, " - " in case.name, -nearness, len(case.name), case

    return min(candidates, key=rank, default=None)


def _reaching(mutants: Sequence[Placed]) -> set[CaseId]:
    return {case for each in mutants for case in each.verdict.covered_by}


def _parts(text: str) -> set[str]:
    return {part.lower() for part in _PARTS.findall(text)}
