"""Reads the tokens of any macro call or definition as Rust, as far as they are Rust.

The nodes hang below the `token_tree`, and are not among its children. One with the role `argument`
is an expression. One with the role `tokens` is a block that stands for all the tokens.
"""

from collections.abc import Iterator, Sequence

from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.grammar import ParsedText, parse_text
from gamma_framework.ground.syntax.metavariables import Metavariable, as_plain_rust, declared
from gamma_framework.ground.syntax.tree import Node

_ENDS = frozenset({",", ";", "=>"})
_BEFORE_A_VALUE = frozenset({"=", ":", "if", "in"})
_ITEM_WORDS = frozenset({"fn", "impl"})
# The commas of `|a, b| ...` and of `f::<A, B>()` are outside all brackets.
_MOST_JOINED = 4
_DEEPEST = 50


def code_at(tree: Node, span: Span) -> Node | None:
    """The code at `span` of a token tree. All of the tree, with its brackets, gives a block."""
    if span not in tree.macro_code:
        tree.macro_code[span] = _block(tree) if span == tree.span else _expression(tree, span)
    return tree.macro_code[span]


def innermost_code(root: Node, span: Span) -> Node:
    """Like `Node.innermost`, but it reads the body of a macro as Rust where it can."""
    node = root.innermost(span)
    rule = next((above for above in node.ancestors() if above.type == "macro_rule"), None)
    if rule and (tree := rule.get("right")) and tree.span.covers(span):
        return (code_at(tree, tree.span) or tree).innermost(span)
    return node


def metavariables(code: Node) -> dict[str, Metavariable]:
    """Those of each `macro_rules!` rule around `code`."""
    rules = [node for node in code.ancestors() if node.type == "macro_rule"]
    return {name: v for rule in rules[::-1] for name, v in declared(rule["left"].text).items()}


def _block(tree: Node) -> Node | None:
    inside = tree.parsed.at(tree.span)[1:-1]
    if tree.role == "right":
        inside = as_plain_rust(inside.decode(), metavariables(tree)).encode()
    parsed = ParsedText(b"fn f(){%b}" % inside, tree.start - len(b"fn f()"))
    function = parse_text(parsed.text).named_child(0)
    body = function and function.child_by_field_name("body")
    if body is None or body.end_byte != len(parsed.text):
        return None
    return Node(body, tree.source, tree, "tokens", parsed=parsed)


def _expression(tree: Node, span: Span) -> Node | None:
    parsed = ParsedText(b"f(%b\n);" % tree.parsed.at(span), span.start - len(b"f("))
    root = parse_text(parsed.text)
    found = root.named_descendant_for_byte_range(2, 2 + span.end - span.start)
    while found and found.parent and found.parent.byte_range == found.byte_range:
        found = found.parent
    if (
        root.has_error
        or found is None
        or found.end_byte - found.start_byte != span.end - span.start
    ):
        return None
    return Node(found, tree.source, tree, "argument", parsed=parsed)


def likely_code(tree: Node) -> list[Span]:
    """The parts of a call's tokens that parse, for a macro whose syntax is not known."""
    words = {token.type for token in tree.children}
    if "=>" not in words and (";" in words or words & _ITEM_WORDS):
        block = code_at(tree, tree.span)
        if block is not None and (words & _ITEM_WORDS or not block.raw.has_error):
            return [tree.span]
    return list(_expressions(tree, tree, 0))


def _expressions(tree: Node, group: Node, depth: int) -> Iterator[Span]:
    runs, at = _runs(group.children[1:-1]), 0
    while at < len(runs):
        tokens, end = runs[at]
        if found := _value(tree, runs[at : at + _MOST_JOINED]):
            yield found[0]
            at += found[1]
            continue
        at += 1
        for inner in tokens if end != "=>" and depth < _DEEPEST else ():
            is_attribute = inner.index and group.children[inner.index - 1].type == "#"
            if inner.type == "token_tree" and not is_attribute:
                yield from _expressions(tree, inner, depth + 1)


def _runs(tokens: Sequence[Node]) -> list[tuple[list[Node], str]]:
    """The tokens between separators, each with the separator that ends it."""
    runs: list[tuple[list[Node], str]] = []
    run: list[Node] = []
    for token in tokens:
        if token.type in _ENDS:
            runs.append((run, token.type))
            run = []
        elif not run and runs and runs[-1][1] == "=>" and token.source[token.start] == ord("{"):
            runs.append(([token], "}"))
        else:
            run.append(token)
    return [(run, end) for run, end in (*runs, (run, "")) if run]


def _value(tree: Node, runs: Sequence[tuple[list[Node], str]]) -> tuple[Span, int] | None:
    """The expression that ends the first run, or goes on over the next, and how many it takes."""
    tokens, end = runs[0]
    starts = [n + 1 for n, token in enumerate(tokens[:-1]) if token.text in _BEFORE_A_VALUE]
    # What stands before `=>` is a pattern or a key, and what stands before `=` is a name.
    if end != "=>" and not any(token.type == "=" for token in tokens[:2]):
        starts.insert(0, 0)
    for count, (last, separator) in enumerate(runs, 1):
        for start in starts[:_MOST_JOINED]:
            span = Span(tokens[start].start, last[-1].end)
            if code_at(tree, span):
                return span, count
        if separator != ",":
            break
    return None
