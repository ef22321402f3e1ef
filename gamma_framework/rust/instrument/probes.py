"""Probes record a condition's value in the baseline, which shows if a mutant could change it."""

from attrs import frozen

from gamma_framework.ground.model.infection import Mark, ProbeRule
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.text import Span, brief
from gamma_framework.ground.syntax.tokens import one_line, tokens
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.instrument.positions import edited

_HOLDS = {
    "<": Mark.LESS,
    "==": Mark.EQUAL,
    ">": Mark.GREATER,
    "<=": Mark.LESS | Mark.EQUAL,
    ">=": Mark.GREATER | Mark.EQUAL,
    "!=": Mark.LESS | Mark.GREATER,
}
_SPELT = {holds: operator for operator, holds in _HOLDS.items()}
_ANY_ORDER = Mark.LESS | Mark.EQUAL | Mark.GREATER
_ACTS = frozenset(
    {"call_expression", "macro_invocation", "block", "try_expression", "await_expression"}
    | {"assignment_expression", "compound_assignment_expr", "match_expression"}
)
_NAMES = frozenset({"identifier", "self", "scoped_identifier"})
JOINS = ("&&", "||")


@frozen
class Probe:
    operator: Span | None
    """Of a comparison, `&&`, `||` or `?`, whose operands are recorded. Otherwise the value is."""
    probe_rules: dict[str, ProbeRule]
    """By mutant id."""


def probe_of(host: Node, mutants: list[Mutant]) -> Probe | None:
    edits = {mutant.id: _squeezed(edited(mutant, host.span, host.source)) for mutant in mutants}
    if _is_comparison(host) and _can_borrow_operands(host):
        known, operator = _by_order(host), host["operator"].span
    elif host.type == "try_expression":
        known, operator = _by_failure(host), host.children[-1].span
    elif _is_join(host) and _is_inert(host["right"]):
        known, operator = _by_truth(host) | _by_operands(host), host["operator"].span
    elif host.role == "condition":
        known, operator = _by_truth(host), None
    else:
        return None
    probe_rules = {name: known[code] for name, code in edits.items() if code in known}
    return Probe(operator, probe_rules) if probe_rules else None


def _by_order(host: Node) -> dict[str, ProbeRule]:
    """By the text of each edit that the order of the operands decides."""
    left, right, original = host["left"], host["right"], _HOLDS[host["operator"].type]
    shown = [brief(one_line(side.text), 40) for side in (left, right)]

    def probe_rule(holds: Mark, decides: bool) -> ProbeRule:
        differs = original ^ holds
        lacking = f"no test has `{shown[0]} {_SPELT.get(differs, '<=>')} {shown[1]}` here"
        return ProbeRule(int(differs), decides, lacking)

    inert = _is_inert(left) and _is_inert(right)
    return {
        **{
            _squeezed(f"{left.text} {op} {right.text}"): probe_rule(holds, True)
            for op, holds in _HOLDS.items()
        },
        _squeezed(f"!({host.text})"): probe_rule(_ANY_ORDER ^ original, True),
        "true": probe_rule(_ANY_ORDER, inert),
        "false": probe_rule(Mark(0), inert),
    }


def _by_truth(host: Node) -> dict[str, ProbeRule]:
    shown, inert = brief(one_line(host.text)), _is_inert(host)
    return {
        "true": ProbeRule(int(Mark.FALSE), inert, f"no test makes `{shown}` false here"),
        "false": ProbeRule(int(Mark.TRUE), inert, f"no test makes `{shown}` true here"),
        **{
            _squeezed(form.format(host.text)): ProbeRule(int(Mark.TRUE | Mark.FALSE), False, "")
            for form in ("!({})", "!{}")
            if form == "!({})" or host.type != "binary_expression"
        },
    }


def _by_operands(host: Node) -> dict[str, ProbeRule]:
    """For `&&` and `||`. The probe compares the operands, and `false` is less than `true`."""
    left, right, is_and = host["left"], host["right"], host["operator"].type == "&&"
    first, second = (brief(one_line(side.text), 40) for side in (left, right))
    only_left = Mark.GREATER, f"no test makes `{first}` true and `{second}` false here"
    only_right = Mark.LESS, f"no test makes `{first}` false and `{second}` true here"
    either = (
        Mark.LESS | Mark.GREATER,
        f"no test makes just one of `{first}` and `{second}` true here",
    )
    sides = (f"({s.text})" if _is_join(s, "||") and not is_and else s.text for s in (left, right))
    keeps_left, keeps_right = (only_left, only_right) if is_and else (only_right, only_left)
    skipped = Mark.SKIPPED.value
    edits = (
        (("||" if is_and else "&&").join(sides), either, True, skipped),
        (left.text, keeps_left, True, 0),
        (right.text, keeps_right, _is_inert(left), skipped),
    )
    return {
        _squeezed(form.format(code)): ProbeRule(int(marks), decides, lacking, doubts)
        for code, (marks, lacking), decides, doubts in edits
        for form in ("{}", "({})")
    }


def _by_failure(host: Node) -> dict[str, ProbeRule]:
    operand = host.children[0].text
    rule = ProbeRule(int(Mark.FALSE), True, f"no test makes `{brief(one_line(operand))}` fail here")
    return {_squeezed(f"{operand}{call}.unwrap()"): rule for call in ("", ".ok()")}


def _is_comparison(node: Node) -> bool:
    return node.type == "binary_expression" and node["operator"].type in _HOLDS


def _is_join(node: Node, *operators: str) -> bool:
    return node.type == "binary_expression" and node["operator"].type in (operators or JOINS)


def _can_borrow_operands(comparison: Node) -> bool:
    """The left one stays borrowed while the right is evaluated, which so must not change it."""
    if b"await" in comparison.source[comparison.start : comparison.end]:
        return False
    if comparison["left"].type.endswith(("_literal", "call_expression")):
        return True
    acts = (node for node in comparison["right"].walk() if node.type in _ACTS)
    return all(node.text.endswith(".len()") for node in acts)


def _is_inert(node: Node) -> bool:
    """Whether evaluating this calls nothing and cannot panic."""
    if node.type == "field_expression":
        return _is_inert(node["value"])
    is_not = node.type == "unary_expression" and node.has("!")
    if is_not or _is_join(node) or node.type == "parenthesized_expression":
        return all(map(_is_inert, node.named))
    return node.type in _NAMES or node.type.endswith("_literal")


def _squeezed(code: str) -> str:
    return "".join(tokens(code))
