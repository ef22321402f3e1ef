"""Joins the mutants that shape a constant to the unreached code that alone reads it."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence

from gamma_findings.code import Item, holder_of
from gamma_findings.groups import NEVER_CALLED, Group
from gamma_findings.unreached import Unreached
from gamma_framework.api import Node, Span, counted, parse_source

_MOST_NAMES = 50
_MOST_APART = 3
_WORD = re.compile(rb"[A-Za-z_]\w*")


def join_constants(
    unreached: Mapping[Item, Sequence[Unreached]], sources: Mapping[str, bytes]
) -> set[Item]:
    """Gives the items whose undetected mutants have joined another's group."""
    parsed = functools.cache(lambda file: parse_source(sources[file]))
    unused = [
        item
        for item in unreached
        if _is_constant(item.node) and not any(each.verdict.covered_by for each in item.mutants)
    ]
    places: dict[bytes, list[tuple[str, int]]] = {}
    for file, source in sources.items() if unused else ():
        for word in _WORD.finditer(source):
            places.setdefault(word[0], []).append((file, word.start()))
    code: dict[str, list[Unreached]] = {}
    for item, own in unreached.items():
        code.setdefault(item.file, []).extend(() if _is_constant(item.node) else own)

    @functools.cache
    def uses(name: str) -> list[tuple[str, Node]]:
        starts = places.get(name.encode(), ())
        found = ((file, parsed(file).innermost(Span(at, at + len(name)))) for file, at in starts)
        return [(file, node) for file, node in found if _is_use(node, name)]

    def readers(item: Item) -> Iterator[Group | None]:
        """`None` for a use that may run, or that calls a function and reads no constant."""
        names = {item.name: item.is_value}
        for name in (waiting := [item.name]):
            for file, node in uses(name):
                holder, around = holder_of(node), code.get(file, ())
                if group := next((u.group for u in around if u.span.covers(node.span)), None):
                    yield group if names[name] else None
                elif not _is_constant(holder) or len(names) > _MOST_NAMES:
                    yield None
                elif holder["name"].text not in names:
                    names[holder["name"].text] = holder.type != "function_item"
                    waiting.append(holder["name"].text)

    joined: dict[Group, list[Item]] = {}
    for item in unused:
        groups = list(readers(item))
        if groups and all(groups) and (first := groups[0]):
            first.mutants += item.undetected
            joined.setdefault(first, []).append(item)
    for group, items in joined.items():
        group.advice += f" Only unreached code reads the constants from {_some(items)}."
    return {item for items in joined.values() for item in items}


def join_values(groups: Sequence[Group]) -> list[Group]:
    """A file of tables would otherwise have a finding for each."""
    alike: dict[tuple[str, object], list[Group]] = {}
    for group in groups:
        is_plain = group.item.is_value and not group.anchor
        alike.setdefault((group.item.file, group.cause if is_plain else group), []).append(group)
    kept: list[Group] = []
    for first, *others in alike.values():
        if len(others) < _MOST_APART:
            kept += [first, *others]
            continue
        first.mutants += [each for group in others for each in group.mutants]
        verb = "uses" if first.cause is NEVER_CALLED else "checks"
        first.advice += (
            f" Nor is there one that {verb} {counted(len(others), 'other constant')} here."
        )
        kept.append(first)
    return kept


def _some(items: Sequence[Item]) -> str:
    return ", ".join(item.shown for item in items[:3]) + ", ..." * (len(items) > 3)


def _is_use(node: Node, name: str) -> bool:
    if node.type not in ("identifier", "field_identifier") or node.text != name:
        return False
    is_declared = node.role == "name" and node.parent and node.parent.type.endswith("_item")
    return not (is_declared or any(up.type == "use_declaration" for up in node.ancestors()))


def _is_constant(holder: Node) -> bool:
    is_const_fn = any(p.type == "function_modifiers" and "const" in p.text for p in holder.named)
    return is_const_fn or holder.type in ("const_item", "static_item")
