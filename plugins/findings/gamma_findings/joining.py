"""Joins the pieces of unreached code that one test would run."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from gamma_findings.groups import NEVER_CALLED, Group
from gamma_findings.unreached import Unreached, variant_into
from gamma_framework.api import counted

_CALL = re.compile(rb"(\bfn\s+)?\b(\w+)\s*(?:::<[^()]{0,200}>)?\(")
_SMALL_FUNCTION = 3
"""In mutants. A test for such a function is a line or two."""
_MOST_NAMED = 5
_COMMENT = re.compile(rb"//[^\n]*")


def join_callees(unreached: Sequence[Unreached], sources: Mapping[str, bytes]) -> list[Group]:
    """A private function joins the one group that has all of its calls."""
    uncalled = [
        each
        for each in unreached
        if each.group.cause is NEVER_CALLED and each.group.item.is_private
    ]
    if not uncalled:
        return [each.group for each in unreached]
    everywhere = Counter(call for source in sources.values() for call in _calls(source))
    callers: defaultdict[str, list[Group]] = defaultdict(list)
    for each in unreached:
        for name, defines in _calls(each.region.source[each.span.start : each.span.end]):
            callers[name] += [] if defines else [each.group]
    joined: dict[Group, Group] = {}

    def head(group: Group) -> Group:
        while group in joined:
            group = joined[group]
        return group

    waiting, progress = [each.group for each in uncalled], True
    while progress:
        for group in waiting:
            name = group.item.name
            heads = set(map(head, callers[name])) - {group}
            is_clear = everywhere[name, True] == 1 and everywhere[name, False] == len(callers[name])
            if is_clear and len(heads) == 1:
                joined[group] = heads.pop()
        progress = any(group in joined for group in waiting)
        waiting = [group for group in waiting if group not in joined]
    callees: defaultdict[Group, list[Group]] = defaultdict(list)
    for group in joined:
        callees[head(group)].append(group)
    for caller, own in callees.items():
        caller.mutants += [each for group in own for each in group.mutants]
        more = f" and {counted(len(own) - 1, 'other function')}" * (len(own) > 1)
        caller.advice += f" Only this code calls {own[0].item.shown}{more}."
    for group in waiting:
        if everywhere[group.item.name, True] == 1 and everywhere[group.item.name, False]:
            group.advice += f" It is private, and is called at {_first_call(group, sources)}."
    return [each.group for each in unreached if each.group not in joined]


def join_variants(groups: Sequence[Group], unreached: Sequence[Unreached]) -> list[Group]:
    """One value of an enum leads to its arm in each of a type's methods."""
    alike: defaultdict[tuple[str, str, str], list[Group]] = defaultdict(list)
    for each in unreached:
        if (variant := variant_into(each)) and (item := each.group.item).owner:
            alike[item.file, item.owner, variant].append(each.group)
    joined: set[Group] = set()
    for first, *others in alike.values():
        first.mutants += [each for group in others for each in group.mutants]
        names = ", ".join(dict.fromkeys(group.item.shown for group in others[:_MOST_NAMED]))
        first.advice += f" The same holds in {names}." * bool(others)
        joined.update(others)
    return [group for group in groups if group not in joined]


def join_small_functions(groups: Sequence[Group]) -> list[Group]:
    """One test serves a type's small methods, or the small `impl`s of one trait in a file."""
    kept: list[Group] = []
    alike: defaultdict[tuple[str, str], list[Group]] = defaultdict(list)
    for group in groups:
        item, is_small = group.item, len(group.mutants) <= _SMALL_FUNCTION
        joins = group.cause is NEVER_CALLED and is_small and item.owner and not item.is_value
        (alike[item.file, item.trait or item.owner] if joins else kept).append(group)
    for first, *others in alike.values():
        if others:
            names = ", ".join(group.item.shown for group in (first, *others)[:_MOST_NAMED])
            more = len(others) + 1 - _MOST_NAMED
            names += f" and {more:,} more like them" * (more > 0)
            first.advice = f"no test calls {names}. Call each, and check what it gives."
            first.mutants += [each for group in others for each in group.mutants]
        kept.append(first)
    return kept


def _first_call(group: Group, sources: Mapping[str, bytes]) -> str:
    name = group.item.name.encode()
    for file in dict.fromkeys((group.item.file, *sources)):
        lines = sources[file].split(b"\n") if name in sources[file] else []
        for number, line in enumerate(lines, 1):
            if name in line and (group.item.name, False) in _calls(line):
                return f"{file}:{number}"
    return "another place"


def _calls(code: bytes) -> list[tuple[str, bool]]:
    """Each name before a `(`, and whether that is its definition."""
    found = _CALL.findall(_COMMENT.sub(b"", code))
    return [(name.decode(), bool(keyword)) for keyword, name in found]
