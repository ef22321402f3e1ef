"""Groups the mutants that no test reaches by the largest piece of code that never runs."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache

from attrs import frozen

from gamma_findings.code import Item, Placed, callee, quoted, up_to_item
from gamma_findings.groups import NEVER_CALLED, NEVER_TAKEN, NO_ERROR, Group
from gamma_framework.api import Node, Span

_FAILS = re.compile(r"\W*(return\s+)?(Err\s*\(|bail!|None\b)|.*\breturn\s+Err\s*\(", re.DOTALL)
_ON_FAILURE = frozenset(
    {"map_err", "ok_or_else", "unwrap_or_else", "or_else", "with_context", "inspect_err"}
)
_NO_VALUE = re.compile(r"Result<\(\)|fmt::Result$")
_MAY_LEAVE = re.compile(
    rb"[\w)\]]\?|\b(return|break|continue)\b[^;]*[;,}]|\b(bail|ensure|try|ready)!"
)
_VARIANT = re.compile(r"[A-Z]\w*::[A-Z]\w*")
_LOOPS = ("for_expression", "while_expression", "loop_expression")


@frozen
class Unreached:
    group: Group
    span: Span
    region: Node


def unreached_in(item: Item, has_all_mutants: bool) -> list[Unreached]:
    """Each takes the undetected mutants inside it, since some share the reach of code around."""
    starts = [each.mutant.span.start for each in item.mutants]

    def inside(span: Span) -> list[Placed]:
        own = item.mutants[bisect_left(starts, span.start) : bisect_left(starts, span.end)]
        return [each for each in own if each.mutant.span.end <= span.end]

    @cache
    def never_runs(region: Node) -> bool:
        """It has several branches and none is reached, or a mutant at its start is not."""
        if any(map(region.span.covers, item.unjudged)):
            return False
        own = inside(region.span)
        if (
            has_all_mutants
            and all(each.is_uncovered for each in own)
            and len({_regions(each.node)[0] for each in own}) > 1
        ):
            return True
        first = next((m for m in own if m.is_uncovered and _regions(m.node)[0] is region), None)
        if first is None or not all(each.is_uncovered or each.survived for each in own):
            return False
        before = region.source[region.start : first.mutant.span.start]
        return own[0].is_uncovered and not _MAY_LEAVE.search(before.partition(b"{")[2])

    found: list[Unreached] = []
    for each in (each for each in item.mutants if each.is_uncovered and not each.is_minor):
        if found and found[-1].span.covers(each.mutant.span):
            continue
        regions = _regions(each.node)
        if region := next(filter(never_runs, reversed(regions)), None):
            span, group = region.span, _group_of(item, region)
        else:
            region, span, group = regions[0], *_rest_of(item, regions[0], each)
        group.mutants = [
            m for m in inside(span) if (m.is_uncovered or m.survived) and not m.is_minor
        ]
        before = item.mutants[: bisect_left(starts, span.start)] or item.mutants
        group.near = [m for m in before if m.verdict.covered_by][-5:]
        found.append(Unreached(group, span, region))
    return found


def _regions(node: Node) -> list[Node]:
    """The pieces of code around it that run as a whole or not at all, innermost first."""
    *inner, item = up_to_item(node)
    return [*filter(_is_region, inner), item]


def _is_region(node: Node) -> bool:
    if (parent := node.parent) is None:
        return False
    if node.type == "token_tree":
        return node.source[node.start] == ord("{") and parent.type == "token_tree"
    if parent.type == "binary_expression":
        return node.role == "right" and parent["operator"].type in ("&&", "||")
    is_body = node.role == "body" and parent.type in (*_LOOPS, "closure_expression")
    return is_body or node.type == "match_arm" or node.role in ("consequence", "alternative")


def _group_of(item: Item, region: Node) -> Group:
    name, parent = item.shown, region.parent
    if item.is_value and region is item.node:
        advice = f"no test uses {name}. Run the code that does, and check the outcome."
        return Group(item, NEVER_CALLED, "", advice)
    if parent is None or not _is_region(region):
        verb = "calls" if region.type == "function_item" else "runs this code of"
        returned = region.get("return_type")
        check = (
            "what it returns"
            if returned and not _NO_VALUE.search(returned.text)
            else "what it does"
        )
        advice = f"no test {verb} {name}. Run it, and check {check}."
        return Group(item, NEVER_CALLED, "", advice)
    lines = item.lines_of(region.start, region.end)
    anchor, lacking, is_error = _way_in(region, parent)
    if is_error or _FAILS.match((region.get("value") or region).text.removeprefix("else")[:300]):
        return Group(
            item,
            NO_ERROR,
            anchor,
            f"{lacking} in {name}. Provoke that, and check the outcome of {lines}.",
        )
    return Group(
        item, NEVER_TAKEN, anchor, f"{lacking} in {name}. Do so, and check the outcome of {lines}."
    )


def _way_in(region: Node, parent: Node) -> tuple[str, str, bool]:
    """The code that decides whether it runs, what no test does, and whether that is a failure."""
    if region.type == "match_arm" and parent.parent:
        value, pattern = parent.parent["value"], region["pattern"]
        what = "reach the arm `_`" if pattern.text == "_" else f"match {quoted(pattern)}"
        what = pattern.text if pattern.text in ("true", "false") else what
        lacking = f"no test makes {quoted(value)} {what}"
        return value.text + pattern.text, lacking, pattern.text.startswith("Err")
    if parent.type == "binary_expression":
        holds = "true" if parent["operator"].type == "&&" else "false"
        return parent.text, f"no test makes {quoted(parent['left'])} {holds}", False
    if parent.type == "closure_expression":
        call = parent.parent.parent if parent.parent else None
        name = callee(call) if call else ""
        what = f"the closure that is given to {quoted(name)}" if name else "this closure"
        return parent.text, f"no test runs {what}", name in _ON_FAILURE
    if parent.type == "for_expression":
        return parent["value"].text, f"no test gives {quoted(parent['value'])} an element", False
    test = parent.get("condition") or parent
    holds_here = region.role != "alternative"
    if test.type in ("let_condition", "let_declaration"):
        value, pattern = test["value"], test["pattern"]
        what = f"{'match' if holds_here else 'fail to match'} {quoted(pattern)}"
        return f"{value.text}{what}", f"no test makes {quoted(value)} {what}", False
    if test is parent:
        return region.text, "no test reaches this block", False
    holds = "true" if holds_here else "false"
    return f"{test.text}{holds}", f"no test makes {quoted(test)} {holds}", False


def _rest_of(item: Item, region: Node, first: Placed) -> tuple[Span, Group]:
    """From a mutant's statement to the end of its block, which tests always leave before."""
    nodes = [node for node in up_to_item(first.node) if region.span.covers(node.span)]
    statement = next((n for n in nodes if n.parent and n.parent.type == "block"), None)
    span = Span(
        first.mutant.span.start,
        (statement.parent if statement and statement.parent else region).end,
    )
    later = (
        m for m in item.mutants if m.mutant.span.start >= span.start and span.covers(m.mutant.span)
    )
    reached = (m.mutant.span.start for m in later if not (m.is_uncovered or m.survived))
    unjudged = (own.start for own in item.unjudged if span.covers(own))
    span = Span(span.start, max(first.mutant.span.end, min([next(reached, span.end), *unjudged])))
    line = first.mutant.start.line
    advice = (
        f"no test gets as far as line {line} of {item.shown}. Give it an input that passes "
        "the code before, and check the outcome."
    )
    return span, Group(item, NEVER_TAKEN, first.mutant.original, advice)


def conditions_into(unreached: Unreached) -> Iterator[tuple[Node, str]]:
    """The condition that keeps the tests out of it, and the value that this always has."""
    region, parent = unreached.region, unreached.region.parent
    if unreached.span == region.span and parent and (condition := parent.get("condition")):
        yield condition, "true" if region.role == "alternative" else "false"


def variant_into(unreached: Unreached) -> str:
    """The variant of an enum, such as `Style::Plain`, if that is all that its arm asks for."""
    pattern = unreached.region.get("pattern") if unreached.region.type == "match_arm" else None
    is_whole = pattern and unreached.span == unreached.region.span
    return pattern.text if pattern and is_whole and _VARIANT.fullmatch(pattern.text) else ""
