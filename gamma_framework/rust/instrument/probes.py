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
_JOINS = ("&&", "||")


@frozen
class Probe:
    operator: Span | None
    """Of a comparison or a `?`, whose operands are recorded. A condition records its value."""
    probe_rules: dict[str, ProbeRule]
    """By mutant id."""


def probe_of(host: Node, mutants: list[Mutant]) -> Probe | None:
    edits = {mutant.id: _squeezed(edited(mutant, host.span, host.source)) for mutant in mutants}
    if _is_comparison(host) and _can_borrow_operands(host):
        known, operator = _by_order(host), host["operator"].span
    elif host.type == "try_expression":
        known, operator = _by_failure(host), host.children[-1].span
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


def _by_failure(host: Node) -> dict[str, ProbeRule]:
    operand = host.children[0].text
    rule = ProbeRule(int(Mark.FALSE), True, f"no test makes `{brief(one_line(operand))}` fail here")
    return {_squeezed(f"{operand}{call}.unwrap()"): rule for call in ("", ".ok()")}


def _is_comparison(node: Node) -> bool:
    return node.type == "binary_expression" and node["operator"].type in _HOLDS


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
    if node.type == "binary_expression":
        return node["operator"].type in _JOINS and all(map(_is_inert, node.named))
    return node.type in _NAMES or node.type.endswith("_literal")


def _squeezed(code: str) -> str:
    return "".join(tokens(code))
