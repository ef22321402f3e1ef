"""Joins the survivors that shape a constant to the unreached code that alone reads it.

The compiler evaluates such code, so it has no coverage of its own.
"""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from gamma_findings.code import Item, holder_of
from gamma_findings.groups import Group
from gamma_findings.unreached import Unreached
from gamma_framework.api import Node, Span, parse_source

_MOST_NAMES = 50


def join_constants(
    items: Iterable[Item], unreached: Sequence[Unreached], sources: Mapping[str, bytes]
) -> set[Item]:
    """Gives the items whose survivors have joined a group."""
    parsed = functools.cache(lambda file: parse_source(sources[file]))

    @functools.cache
    def uses(name: str) -> list[tuple[str, Node]]:
        pattern = re.compile(rb"\b%s\b" % re.escape(name.encode()))
        found = (
            (file, parsed(file).innermost(Span(*match.span())))
            for file, source in sources.items()
            for match in pattern.finditer(source)
        )
        return [(file, node) for file, node in found if _is_use(node, name)]

    def readers(item: Item) -> Iterator[Group | None]:
        """`None` for a use that may run."""
        names = [item.name]
        for name in names:
            for file, node in uses(name):
                holder = holder_of(node)
                around = (u for u in unreached if u.group.item.file == file)
                if group := next((u.group for u in around if u.span.covers(node.span)), None):
                    yield group
                elif not _is_constant(holder) or len(names) > _MOST_NAMES:
                    yield None
                elif holder["name"].text not in names:
                    names.append(holder["name"].text)

    joined: dict[Group, list[Item]] = {}
    for item in items:
        survivors = [each for each in item.undetected if each.survived]
        is_rebuilt = survivors and not any(each.verdict.covered_by for each in survivors)
        if not (is_rebuilt and _is_constant(item.node)):
            continue
        groups = list(readers(item))
        if groups and all(groups) and (first := groups[0]):
            first.mutants += survivors
            joined.setdefault(first, []).append(item)
    for group, own in joined.items():
        names = ", ".join(item.shown for item in own[:3]) + ", ..." * (len(own) > 3)
        group.advice += f" Only unreached code reads the constants from {names}."
    return {item for own in joined.values() for item in own}


def _is_use(node: Node, name: str) -> bool:
    if node.type not in ("identifier", "field_identifier") or node.text != name:
        return False
    is_declared = node.role == "name" and node.parent and node.parent.type.endswith("_item")
    return not (is_declared or any(up.type == "use_declaration" for up in node.ancestors()))


def _is_constant(holder: Node) -> bool:
    is_const_fn = any(p.type == "function_modifiers" and "const" in p.text for p in holder.named)
    return is_const_fn or holder.type in ("const_item", "static_item")
