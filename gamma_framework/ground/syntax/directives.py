"""Finds `gamma::` directives, in attributes and comments, and the code that each applies to."""

import re
from collections.abc import Iterator

from attrs import frozen

from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.attributes import Meta, parse_meta
from gamma_framework.ground.syntax.lines import Lines
from gamma_framework.ground.syntax.tokens import split_arguments
from gamma_framework.ground.syntax.tree import COMMENTS, Node

_MENTION = re.compile(rb"\b(?:gamma|mutants)\s*::")
_COMMENT = re.compile(r"(?://(?![/!])|/\*(?![*!]))\s*(#\s*\[)?\s*(.*?)\s*(?:\*/)?", re.DOTALL)
_TOKENS = ("token_tree", "token_repetition")
_GO_ON_AFTER_A_COMMA = ("fn", "impl", "let", "static")
_CALL = re.compile(r"(?:::)?\s*(cfg_attr|(?:gamma|mutants)\s*::\s*\w+)\s*(.*)", re.DOTALL)


@frozen
class Written:
    """A directive as it is written in the source. Its name and arguments are not checked yet."""

    path: str
    rest: str
    """The text after the name. Unless it is malformed, it is empty or arguments in parentheses."""
    premises: tuple[Meta, ...]
    """The predicates of the `cfg_attr`s around it."""
    alone: bool
    """Whether its comment or attribute holds nothing else."""
    channel: str
    """`attribute` or `comment`."""
    bracketed: bool
    span: Span
    governs: Node | None
    governed_tokens: Span | None = None
    """Inside a macro, where `governs` is just the first token: all that it applies to."""


def written_directives(root: Node) -> Iterator[Written]:
    lines = None
    done = 0
    for mention in _MENTION.finditer(root.source):
        if mention.start() < done:
            continue
        node = root.innermost(Span(*mention.span()))
        holders = (n for n in (node, *node.ancestors()) if n.type.endswith("attribute_item"))
        raw = root.raw.descendant_for_byte_range(*mention.span())
        if raw is not None and raw.type in COMMENTS:
            span, lines = Span(*raw.byte_range), lines or Lines(root.source)
            yield from _in_comment(root, span, lines)
        elif (item := next(holders, None)) and item.named:
            span = item.span
            for found in _calls(item.named[0].text, ()):
                yield Written(*found, "attribute", True, span, _holder(item))
        elif brackets := _attribute_among_tokens(node):
            span, first = brackets.span, _next_token(brackets)
            for found in _calls(brackets.text[1:-1], ()):
                yield Written(*found, "attribute", True, span, first, _tokens_from(first))
        else:
            continue
        done = span.end


def _in_comment(root: Node, span: Span, lines: Lines) -> Iterator[Written]:
    if not (found := _COMMENT.fullmatch(root.source[span.start : span.end].decode())):
        return
    bracketed = bool(found[1])
    start = lines.start(lines.position(span.start).line)
    if root.source[start : span.start].strip():
        governs = _widest_starting_in(root, Span(start, span.start))
    else:
        around = root.innermost(span)
        following = around.children[:-1] if around.type in _TOKENS else around.named
        governs = next((node for node in following if node.start >= span.end), None)
    for call in _calls(found[2].removesuffix("]") if bracketed else found[2], ()):
        yield Written(*call, "comment", bracketed, span, governs, _tokens_from(governs))


def _calls(
    code: str, premises: tuple[Meta, ...], alone: bool = True
) -> Iterator[tuple[str, str, tuple[Meta, ...], bool]]:
    if not (found := _CALL.fullmatch(code.strip())):
        return
    if found[1] != "cfg_attr":
        yield "".join(found[1].split()), found[2], premises, alone
    elif parts := split_arguments(found[2][1:-1]):
        alone = alone and not any(parts[2:])
        for part in parts[1:]:
            yield from _calls(part, (*premises, parse_meta(parts[0])), alone)


def _holder(attribute: Node) -> Node | None:
    parent = attribute.parent
    if parent is None:
        return None
    if attribute.type == "inner_attribute_item":
        return parent.parent if parent.role == "body" else parent
    if parent.type in ("match_arm", "field_initializer"):
        return parent
    later = (parent.children[at] for at in range(attribute.index, len(parent.children)))
    return next((node for node in later if node.type != "attribute_item"), None)


def _widest_starting_in(node: Node, line: Span) -> Node | None:
    while children := [child for child in node.touching(line) if child.raw.is_named]:
        if starting := [child for child in children if child.start >= line.start]:
            if node.type in _TOKENS:
                return next(t for t in node.touching(line) if t.start >= line.start and t.index)
            widest = max(starting, key=lambda child: child.end - child.start)
            return _holder(widest) if widest.type == "attribute_item" else widest
        node = children[0]
    return None


def _attribute_among_tokens(node: Node) -> Node | None:
    """The `[...]` of a `#[...]` that holds `node`, in a macro's tokens."""
    for tree in (node, *node.ancestors()):
        if tree.type == "token_tree" and tree.source.startswith(b"#[", tree.start - 1):
            return tree
    return None


def _next_token(token: Node) -> Node | None:
    return next(iter(token.parent.children[token.index + 1 :]), None) if token.parent else None


def _tokens_from(first: Node | None) -> Span | None:
    """The statement, item or arm that starts here, going by its punctuation."""
    if first is None or first.parent is None or first.parent.type not in _TOKENS:
        return None
    last, has_commas = first, False
    while last.type != ";" and (last.type != "," or has_commas):
        has_commas = has_commas or last.text in _GO_ON_AFTER_A_COMMA
        following = _next_token(last)
        ends_block = last.type == "token_tree" and last.source[last.start] == ord("{")
        if following is None or (ends_block and following.text not in ("else", ".", "?", "=")):
            break
        last = following
    return Span(first.start, last.end)
