"""Groups a report's undetected mutants by cause."""

import re
from collections.abc import Iterable, Iterator, Sequence

from gamma_findings.code import Item, Placed, items_of
from gamma_findings.constants import join_constants, join_values
from gamma_findings.groups import NEVER_CALLED, RUNAWAY, Cause, Group
from gamma_findings.joining import join_callees, join_small_functions, join_variants
from gamma_findings.minor import take_minor
from gamma_findings.nearest import nearest_test
from gamma_findings.ranking import after_search, with_uncalled_spread
from gamma_findings.survivors import cause_of
from gamma_findings.unreached import Unreached, conditions_into, unreached_in
from gamma_framework.api import Finding, Report


def by_cause(report: Report) -> Iterator[Finding]:
    items = items_of(report)
    minor = take_minor(items, report.sources.values())
    has_all_mutants = not (report.filtered or report.shard)
    unreached = {item: unreached_in(item, has_all_mutants) for item in items if item.undetected}
    joined = join_constants(unreached, report.sources)
    everywhere = [each for item, own in unreached.items() if item not in joined for each in own]
    reached = (_reached_groups(item, own) for item, own in unreached.items() if item not in joined)
    groups = [group for own in reached for group in own]
    groups += join_small_functions(
        join_variants(join_callees(everywhere, report.sources), everywhere)
    )
    groups = join_values(groups) + list(_runaways(items))
    by_file: dict[str, list[Item]] = {}
    for item in items:
        by_file.setdefault(item.file, []).append(item)
    found = []
    has_doctests = any(case.suite.startswith("doc") for case in report.tests)
    for group in groups:
        if group.cause is NEVER_CALLED and not has_doctests and _is_in_doctest(group.item):
            group.advice += " Its documentation has an example, but no doctest was run."
        neighbours = _by_distance(by_file[group.item.file], group.item)
        found.append(group.finding(nearest_test(group, neighbours, report)))
    return after_search([*minor, *with_uncalled_spread(found)], report)


def _is_in_doctest(item: Item) -> bool:
    call = (
        rf"(?m)^\s*//[/!] *```.*\n(?:\s*//[/!](?! *```).*\n)*?\s*//[/!].*\b{re.escape(item.name)}\("
    )
    return bool(re.search(call.encode(), item.node.source))


def _strength(survivor: Placed) -> list[bool]:
    """The further its change got, the less likely it is to be equivalent."""
    effects = survivor.verdict.effects
    return [not own for own in (effects.result, effects.path, effects.condition, effects.value)]


def _by_distance(items: Sequence[Item], item: Item) -> Iterator[Item]:
    """Those of its own type come first."""
    at = item.mutants[0].mutant.span.start
    yield from sorted(
        items,
        key=lambda other: (
            other.owner != item.owner,
            abs(other.mutants[0].mutant.span.start - at),
        ),
    )


def _reached_groups(item: Item, unreached: Sequence[Unreached]) -> Iterable[Group]:
    """Also adds to `unreached` the survivors that a test would detect by going there."""
    taken = {each for own in unreached for each in own.group.mutants}
    entries = {
        (condition.span, always): own.group
        for own in unreached
        for condition, always in conditions_into(own)
    }
    groups: dict[tuple[Cause, str], Group] = {}
    survivors = (each for each in item.undetected if each.survived and each not in taken)
    for each in sorted(survivors, key=_strength):
        if group := entries.get((each.mutant.span, each.mutant.replacement)):
            group.mutants.insert(0, each)
            continue
        found = cause_of(item, each)
        groups.setdefault((found.cause, found.anchor), found).mutants.append(each)
    return groups.values()


def _runaways(items: Iterable[Item]) -> Iterable[Group]:
    """One for each file, since they ask for no new test."""
    groups: dict[str, Group] = {}
    for item in items:
        for each in (m for m in item.undetected if not (m.survived or m.is_uncovered)):
            advice = (
                f"With this change to {item.shown}, {each.verdict.reason or 'a test does not end'}"
                ", which is no failure. Bound the work that the test waits for, or accept the "
                "finding."
            )
            groups.setdefault(item.file, Group(item, RUNAWAY, "", advice)).mutants.append(each)
    return groups.values()
