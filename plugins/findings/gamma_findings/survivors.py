"""The cause of one survivor, from what the probes measured and from the code around it."""

import re

from gamma_findings import groups
from gamma_findings.code import Item, Placed, quoted
from gamma_findings.flow import condition_around, destination, only_returns
from gamma_findings.groups import Group
from gamma_framework.api import Node, operator

_NEVER_DIFFERED = "its value never differed: "
# Whenever one of these runs, it gives another value than the original.
_ALWAYS_DIFFERS = re.compile(
    r"literal\.|expr\.|bool_expr\.|collection\.omit|option\.|result\.|unary\.remove_not|range\."
    r"|cond\.negate"
)
_ALWAYS_ACTS = re.compile(
    r"[^=]+[-+^]= *[1-9]|.*\.(push|push_str|write_str|write_char|write_all)\("
)
_TESTS_FOR_EQUIVALENCE = 3


def cause_of(item: Item, survivor: Placed) -> Group:
    """A group with no mutants. Survivors with the same cause and anchor belong together."""
    return (
        _by_failure(item, survivor)
        or _never_differed(item, survivor)
        or _by_result(item, survivor)
        or _by_effect(item, survivor)
        or _unknown(item, survivor)
    )


def _unknown(item: Item, survivor: Placed) -> Group:
    advice = f"The tests pass with these changes to {item.shown}. "
    if item.is_value:
        advice = f"No test fails with these other values of {item.shown}. "
        advice += "Check a result that depends on it."
    elif survivor.verdict.covered_by:
        advice += "They run the code, but no probe shows if an input or an assertion is missing."
    else:
        advice += "Each was judged by a build of its own, which measures nothing."
    return Group(item, groups.UNKNOWN, "", advice)


def _by_failure(item: Item, survivor: Placed) -> Group | None:
    if survivor.family != "try" or (failed := survivor.verdict.infected) is None:
        return None
    operand = quoted(survivor.mutant.original.removesuffix("?"))
    if failed:
        advice = (
            f"a test makes {operand} fail in {item.shown}, and passes if that panics instead. "
            "Check the error."
        )
        return Group(item, groups.ERROR, "", advice)
    advice = (
        f"no test makes {operand} fail in {item.shown}. Make it fail, and check that the failure "
        "is returned."
    )
    return Group(item, groups.NO_FAILURE, "?", advice)


def _never_differed(item: Item, survivor: Placed) -> Group | None:
    """The change did not get past its own expression or condition."""
    verdict, effects, name = survivor.verdict, survivor.verdict.effects, item.shown
    condition = condition_around(survivor.node)
    anchor = condition.text if condition else effects.expression
    if (
        verdict.infected is False
        and " == " in verdict.reason
        and _is_known_to_differ(survivor.node)
    ):
        advice = f"The two sides of {quoted(survivor.node)} cannot be equal here in {name}."
        return Group(item, groups.EQUIVALENT, "", advice)
    if verdict.infected is False:
        lacking = verdict.reason.removeprefix(_NEVER_DIFFERED).removesuffix(" here")
        cause = groups.BOUNDARY if survivor.family == "relational" else groups.NEVER_TAKEN
        return Group(item, cause, anchor, f"{lacking} in {name}. Do so, and check the outcome.")
    if condition and effects.condition is False:
        always = effects.only_value if effects.only_value in ("true", "false") else ""
        seen = f"was always {always}" if always else "came out the same"
        advice = (
            f"{quoted(condition)} in {name} {seen}, with and without this change. Find an input "
            "for which the two differ, and check the outcome."
        )
        return Group(item, groups.BOUNDARY, anchor, advice)
    if effects.value is False:
        seen = (
            f"was always {_spelled(effects.only_value)}" if effects.only_value else "was the same"
        )
        advice = (
            f"{quoted(effects.expression)} in {name} {seen}, with and without this change. Find "
            "an input for which the two differ, and check the outcome."
        )
        return Group(item, groups.SAME_VALUE, "", advice)
    return None


def _is_known_to_differ(comparison: Node) -> bool:
    """Whether it is the first thing in a block that an `if` enters only for unequal operands."""
    if operator(comparison) not in ("<", ">", "<=", ">="):
        return False
    block = next((above for above in comparison.ancestors() if above.type == "block"), None)
    if not (
        block
        and block.role == "consequence"
        and block.parent
        and block.named[0].span.covers(comparison.span)
    ):
        return False
    sides = comparison["left"].text, comparison["right"].text
    return block.parent["condition"].text in (" != ".join(sides), " != ".join(sides[::-1]))


def _by_result(item: Item, survivor: Placed) -> Group | None:
    effects, name = survivor.verdict.effects, item.shown
    if effects.result:
        advice = (
            f"with this change {name} returns something else, and no test notices. Check its "
            "exact result."
        )
        if item.is_hidden:
            advice += " It is private, and its callers may hide the change, so call it directly."
        return Group(item, groups.PRIVATE_RESULT if item.is_hidden else groups.RESULT, "", advice)
    if effects.result is None or not only_returns(item.node):
        return None
    if effects.only_result:
        advice = (
            f"{name} only ever returned {_spelled(effects.only_result)}, with and without this "
            "change. Find an input for which it gives something else, and check that."
        )
        return Group(item, groups.SAME_VALUE, "", advice)
    if _differed(survivor) and len(survivor.verdict.covered_by) >= _TESTS_FOR_EQUIVALENCE:
        advice = (
            f"The change alters a value inside {name}, yet that returns the same in all "
            f"{len(survivor.verdict.covered_by):,} tests that run it. It may be equivalent."
        )
        return Group(item, groups.EQUIVALENT, "", advice)
    advice = (
        f"in every test, {name} returns the same with this change as without it. Find an input "
        "for which it does not, unless the change is equivalent."
    )
    return Group(item, groups.SAME_RESULT, "", advice)


def _by_effect(item: Item, survivor: Placed) -> Group | None:
    """For a function that does more than return a value, or whose result no probe can read."""
    effects, name = survivor.verdict.effects, item.shown
    if survivor.family == "fn_value" and not item.node.get("return_type"):
        advice = f"the tests pass when {name} does nothing. Check what it does."
        return Group(item, groups.VALUE, "", advice)
    if survivor.family == "stmt" and _ALWAYS_ACTS.match(survivor.mutant.original):
        statement = quoted(survivor.mutant.original)
        advice = f"the tests run {statement} in {name}, and pass without it. Check what it does."
        return Group(item, groups.VALUE, "", advice)
    if not survivor.verdict.covered_by:
        return None
    condition = condition_around(survivor.node)
    if condition and (effects.condition or survivor.verdict.infected):
        advice = (
            f"with this change {quoted(condition)} in {name} comes out the other way, and no test "
            "notices. Check what depends on it."
        )
        return Group(item, groups.BRANCH, "", advice)
    goes = destination(survivor.node) if _differed(survivor) else None
    if (
        goes
        and goes.kind != "decides"
        and not (goes.kind == "returned" and effects.result is False)
    ):
        advice = f"with this change {name} {goes}, and no test notices. Check what comes of it."
        return Group(item, groups.VALUE, "", advice)
    if effects.path:
        advice = (
            f"with this change {name} takes another path, and no test notices. Check what differs "
            "between the two."
        )
        return Group(item, groups.BRANCH, "", advice)
    if goes and goes.kind == "decides" and effects.path is False:
        advice = (
            f"this value only steers {name}, which took the same path in every test with this "
            "change. Find an input for which it does not, and check the outcome."
        )
        return Group(item, groups.BOUNDARY, "", advice)
    return None


def _differed(survivor: Placed) -> bool:
    verdict = survivor.verdict
    if verdict.effects.value is not None:
        return verdict.effects.value
    return bool(
        verdict.infected or verdict.effects.path or _ALWAYS_DIFFERS.match(survivor.mutant.mutator)
    )


def _spelled(value: str) -> str:
    return value if value == "empty" else quoted(value)
