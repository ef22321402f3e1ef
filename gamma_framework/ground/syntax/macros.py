"""Finds the Rust inside a macro call, which the grammar sees only as tokens."""

import re
from collections.abc import Iterator

import tree_sitter

from gamma_framework.ground.syntax.grammar import parse_text

EXPRESSION_MACROS = frozenset(
    {"vec", "format", "format_args", "write", "writeln", "print", "println"}
)
"""Their arguments are plain expressions, evaluated once and never quoted."""
_LOOKS_LIKE_ITEMS = re.compile(rb"\b(?:fn|mod|impl|trait)\b")


def arguments(tree: tree_sitter.Node, source: bytes) -> tree_sitter.Node | None:
    """The token tree of an expression macro, as a tuple, an array or one parenthesised value."""
    inside = _parse_between(tree, source)
    return inside if inside is not None and not inside.has_error else None


def _parse_between(tree: tree_sitter.Node, source: bytes) -> tree_sitter.Node | None:
    if source[tree.start_byte] == ord("{"):
        return None
    # The grammar inserts the missing `;` after the expression, and marks only that as an error.
    root = parse_text(source, [(tree.start_byte, tree.end_byte)])
    found = root.named_descendant_for_byte_range(tree.start_byte, tree.end_byte)
    while found is not None and found.type in ("source_file", "expression_statement", "ERROR"):
        found = found.named_child(0) if found.named_child_count == 1 else None
    covers = found is not None and found.byte_range == tree.byte_range
    return found if covers else None


def items(tree: tree_sitter.Node, source: bytes) -> tree_sitter.Node | None:
    """The inside of a token tree, if it is nothing but items."""
    start, end = tree.start_byte + 1, tree.end_byte - 1
    if not _LOOKS_LIKE_ITEMS.search(source, start, end):
        return None
    root = parse_text(source, [(start, end)])
    return None if root.has_error else root


def branches(tree: tree_sitter.Node, source: bytes) -> Iterator[tuple[str, tree_sitter.Node]]:
    """Each block of `if #[cfg(a)] { .. } else { .. }`, with the predicate that selects it."""
    earlier: list[str] = []
    own: list[str] = []
    for part in tree.named_children:
        text = source[part.start_byte : part.end_byte].decode()
        if part.type == "token_tree" and (
            found := re.fullmatch(r"(?s)\[\s*cfg\s*\((.*)\)\s*\]", text)
        ):
            own = [found[1]]
        elif part.type == "token_tree" and text.startswith("{"):
            yield f"all({', '.join([*own, *(f'not(all({other}))' for other in earlier)])})", part
            earlier, own = earlier + own, []
