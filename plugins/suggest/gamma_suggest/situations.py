"""What must be so in the code for a test to kill a mutant. It only words names and comments."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gamma_framework.api import Mutant, Node
from gamma_suggest.examples import literals_in
from gamma_suggest.rust_types import snake_case
from gamma_suggest.words import as_name, sign_name

_NEAR_LINES, _LONGEST_CODE = 3, 70
# When it is true, and when it is false.
_RELATIONS = {
    "==": ("is", "is_not"),
    "!=": ("is_not", "is"),
    "<": ("is_below", "is_at_least"),
    "<=": ("is_at_most", "is_above"),
    ">": ("is_above", "is_at_most"),
    ">=": ("is_at_least", "is_below"),
}
_VERBS = {"starts_with": "start_with", "ends_with": "end_with", "contains": "contain"}
_SAME_VALUE = frozenset({"as_bytes", "as_str", "as_ref", "clone", "unwrap", "get", "next"})
_LOOKS = (_SAME_VALUE - {"next"}) | {"len", "peek", "first", "last", *_VERBS}
_MAY_ACT = ("block", "try_expression", "await_expression")


class Situation(NamedTuple):
    words: str
    """Such as `when_host_is_empty`, `on_overflow` or `tilde`. It may be empty."""
    sentence: str


def situation_of(mutant: Mutant, root: Node) -> Situation | None:
    found = (own for own in _situations(mutant, root.innermost(mutant.span)) if own)
    return next(found, None)


def _situations(mutant: Mutant, node: Node) -> Iterator[Situation | None]:
    new, operator = mutant.replacement.strip(), (own := node.get("operator")) and own.text
    if re.search(r"\.checked_\w+\(", node.text) and re.search(r"\.unwrap\w*\(\)$", new):
        yield Situation("on_overflow", "a number overflows")
    if new in ("true", "false") and node.type not in ("boolean_literal", "function_item", "block"):
        yield _condition(node, new == "false") if _only_looks(node) else None
    if operator in ("&&", "||"):
        for kept, dropped in ((node["left"], node["right"]), (node["right"], node["left"])):
            if new == kept.text and _only_looks(dropped):
                yield _condition(dropped, operator == "||")
    if operator in ("<", ">", "<=", ">=") and new.replace("=", "") == node.text.replace("=", ""):
        left, right = node["left"], node["right"]
        yield _said(_relation(left, "is", right), f"{left.text} == {right.text}", "is true")
    for inner, outer in zip((node, *node.ancestors()), node.ancestors(), strict=False):
        is_near = outer.source.count(b"\n", outer.start, mutant.span.start) <= _NEAR_LINES
        if outer.type == "match_arm" and is_near:
            yield _arm(outer, node)
        elif outer.type == "if_expression" and inner.role != "condition" and is_near:
            # A plain flag is seldom what a test is about.
            if outer["condition"].type not in ("identifier", "field_expression"):
                yield _condition(outer["condition"], inner.role == "consequence")
        elif outer.type in ("function_item", "closure_expression"):
            return


def _only_looks(node: Node) -> bool:
    """If not, a test may miss what the dropped code does, whatever its value is."""
    if node.type == "call_expression":
        name = re.split(r"\.|::", node["function"].text)[-1].strip()
        if not (name in _LOOKS or re.match(r"is_|has_|[A-Z]", name)):
            return False
    return node.type not in _MAY_ACT and all(map(_only_looks, node.named))


def _said(words: str, code: str, rest: str) -> Situation | None:
    code = " ".join(code.split())
    is_plain = len(code) <= _LONGEST_CODE and code.isprintable() and not re.search("[«»`]", code)
    return Situation(words, f"`{code}` {rest}") if is_plain else None


def _arm(arm: Node, changed: Node) -> Situation | None:
    pattern, value = arm["pattern"].named[0] if arm["pattern"].named else None, arm["value"]
    subject = arm.parent and arm.parent.parent and arm.parent.parent.get("value")
    if not (pattern and subject) or arm["pattern"].get("condition"):
        return None
    if pattern.type == "or_pattern" and pattern.span.covers(changed.span):
        return None
    words, owner = _noun(pattern), _noun(subject)
    # In a table, the result may be more of a word than the key is.
    if re.fullmatch(r'"\w{2,}"', value.text):
        words = _noun(value)
    elif words == "none":
        words = owner and as_name("when", owner, "is_none")
    elif len(words) == 1 or words.isdecimal():
        words = as_name(
            owner if len(owner) > 2 and owner not in ("value", "peek") else "tag", words
        )
    elif pattern.type in ("identifier", "tuple_struct_pattern") and words in pattern.text:
        # It only gives the value a name.
        words = ""
    tail = _said("", pattern.text, "")
    return tail and _said(words, subject.text, f"matches {tail.sentence.strip()}")


def _condition(node: Node, holds: bool) -> Situation | None:
    if node.type == "parenthesized_expression" or (
        node.text.startswith("!") and node.type == "unary_expression"
    ):
        return _condition(node.named[0], holds == (node.type != "unary_expression"))
    if node.type in ("let_condition", "let_chain"):
        return None
    return _said(_clause(node, holds), node.text, "is true" if holds else "is false")


def _clause(node: Node, holds: bool) -> str:
    if (operator := node.get("operator")) and operator.text in _RELATIONS:
        return _relation(node["left"], _RELATIONS[operator.text][not holds], node["right"])
    function = node["function"] if node.type == "call_expression" else node
    name = function.text.rpartition(".")[2]
    owner = _noun(function["value"]) if function.type == "field_expression" else ""
    arguments = node["arguments"].named if node.type == "call_expression" else []
    if name in _VERBS and len(arguments) == 1 and (noun := _noun(arguments[0])):
        return as_name("when", owner or "it", name if holds else f"does_not_{_VERBS[name]}", noun)
    if found := re.fullmatch(r"(is|has)_(\w+)", name):
        verb = found[1] if holds else {"is": "is_not", "has": "has_no"}[found[1]]
        owner = owner or next(map(_noun, arguments), "") or "it"
        words = as_name("when", owner, verb, found[2])
        return words.replace("is_not_some", "is_none").replace("is_not_none", "is_some")
    return ""


def _relation(left: Node, verb: str, right: Node) -> str:
    nouns = _noun(left), _noun(right)
    return as_name("when", nouns[0], verb, nouns[1]) if all(nouns) and len({*nouns}) > 1 else ""


def _noun(node: Node) -> str:
    match node.type:
        case "integer_literal":
            return node.text if node.text.isdecimal() else ""
        case "char_literal" | "string_literal":
            text = b"".join(
                own for own in literals_in(node.text.encode()) if isinstance(own, bytes)
            )
            letters = text.decode(errors="replace")
            is_signs = len(letters) <= 2 and all(map(sign_name, letters))
            return as_name(*map(sign_name, letters)) if is_signs else as_name(letters[:20])
        case "identifier" | "field_identifier":
            return snake_case(node.text)
        case "scoped_identifier":
            return _noun(node["name"])
        case "field_expression":
            return "value" if node["field"].text.isdecimal() else _noun(node["field"])
        case "unary_expression" | "reference_expression" | "parenthesized_expression":
            return "" if node.text.startswith("-") else _noun(node.named[-1])
        case "tuple_struct_pattern" | "struct_pattern":
            is_wrapper = node["type"].text in ("Some", "Ok") and len(node.named) == 2
            return _noun(node.named[1] if is_wrapper else node["type"])
        case "call_expression" if node["function"].type == "field_expression":
            name, owner = node["function"]["field"].text, _noun(node["function"]["value"])
            return (
                as_name(owner, "length")
                if name == "len"
                else owner
                if name in _SAME_VALUE
                else name
            )
    return ""
