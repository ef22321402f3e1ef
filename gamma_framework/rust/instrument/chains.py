"""Keeps the guards of a long chain, such as `a + b + ...` or `a.f().g()...`, from repeating it.

A link's expression holds all the links before it, so an arm for each would grow with the square of
the chain. The chain is therefore cut into segments, each with a guard at its end. All that precedes
a segment is its stem, which is evaluated once and handed to the arms as a value.
"""

import re
from bisect import bisect_left

from attrs import frozen

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.syntax.precedence import BINARY, COMPARE, POSTFIX, level
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.instrument.hosts import can_host, host_of
from gamma_framework.rust.instrument.iterators import changes_an_iterators_type
from gamma_framework.rust.instrument.positions import POSITION_MACRO, edited

_LONG_CHAIN = 24
_SHORTEST_SEGMENT = 8
# A segment may nest two macros, and rustc allows 128 levels.
_MOST_SEGMENTS = 32
_VALUES = ("binary_expression", "call_expression")
_LINKS = frozenset(
    {"call_expression", "field_expression", "index_expression", "generic_function"}
    | {"try_expression", "await_expression", "parenthesized_expression"}
)
_NEXT_OPERATOR = re.compile(r"\s*(\)|$|&&|\|\||<<|>>|[-+*/%&|^])")


@frozen
class _Chain:
    top: Node
    ends: list[Node]
    """The last link of each segment, shortest first."""
    stems: list[Node | None]


class Chains:
    """The chains of one file."""

    def __init__(self) -> None:
        self._by_link: dict[Node, _Chain | None] = {}

    def place(self, mutant: Mutant, node: Node, body: Node) -> tuple[Node, Node | None]:
        """The mutant's host, and the stem that its arm can share."""
        host = host_of(node, body)
        chain = self._chain_of(host)
        if chain is None or node is chain.top:
            return host, None
        index = bisect_left(chain.ends, node.end, key=lambda end: end.end)
        if index == len(chain.ends):
            return host, None
        end, stem = chain.ends[index], chain.stems[index]
        if not end.span.covers(node.span) or changes_an_iterators_type(mutant, node, end):
            return host_of(chain.top, body), None
        shares = stem is not None and _starts_with(edited(mutant, end.span, end.source), stem)
        return end, stem if shares else None

    def _chain_of(self, link: Node) -> _Chain | None:
        if link not in self._by_link:
            top = link
            while top.parent is not None and _first_operand(top.parent) is top:
                top = top.parent
            links = [top]
            while (first := _first_operand(links[-1])) is not None:
                links.append(first)
            # The first operand of all is no link, and has a guard of its own.
            self._by_link |= dict.fromkeys(links[:-1], _cut(links[-2::-1]))
        return self._by_link.get(link)


def _first_operand(node: Node) -> Node | None:
    if node.type == "binary_expression":
        return None if level(node) == COMPARE else node["left"]
    return node.named[0] if node.type in _LINKS and node.named else None


def _cut(links: list[Node]) -> _Chain | None:
    values = [link for link in links if link.type in _VALUES]
    if len(values) < _LONG_CHAIN or POSITION_MACRO.search(links[-1].text):
        return None
    hosts = list(filter(can_host, values))
    length = max(_SHORTEST_SEGMENT, -(-len(hosts) // _MOST_SEGMENTS))
    ends = hosts[::-length][::-1]
    stems = [
        ends[index - 1] if index and _can_share(ends[index - 1], end) else None
        for index, end in enumerate(ends)
    ]
    return _Chain(links[-1], ends, stems)


def _can_share(stem: Node, end: Node) -> bool:
    return not end.source[end.start : stem.start].strip(b"( ")


def _starts_with(code: str, stem: Node) -> bool:
    """Whether `code` has the stem as one operand, and evaluates it before all else."""
    before, found, after = code.partition(stem.text)
    if not found or before.strip("(!- "):
        return False
    if level(stem) == POSTFIX:
        return True
    if before.rstrip().endswith(("!", "-")) or not (following := _NEXT_OPERATOR.match(after)):
        return False
    return BINARY.get(following[1], 0) <= level(stem)
