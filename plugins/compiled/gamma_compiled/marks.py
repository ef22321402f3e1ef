"""Side effects added to the source, so that the optimiser keeps what a function reaches."""

import re
from collections.abc import Iterator

from tree_sitter import Node

UNSAFE_NUMBER = 0x67616D6D615F7573
UNSAFE = f" core::hint::black_box({UNSAFE_NUMBER}_u64); ".encode()
"""Goes first in `unsafe` code, so it stays even if LLVM deletes a branch for undefined behaviour.
"""

ENTRY = b" core::hint::black_box(()); "
"""Goes first in the original function, so that the optimiser keeps every call of it.

A recursive copy calls the original, where the real mutant would call itself. Equal copies then call
the original equally often, so the mutant's recursion ends too.
"""

_ATOMS = frozenset({"string_literal", "raw_string_literal", "char_literal"})
_COMMENTS = frozenset({"line_comment", "block_comment"})
_INNER_ATTRIBUTES = re.compile(rb"(?:\s*#!\[[^\]]*\])*")


def first_statement(source: bytes, brace: int) -> int:
    """Where a statement may go in the block that opens at `brace`."""
    found = _INNER_ATTRIBUTES.match(source, brace + 1)
    return found.end() if found else brace + 1


def unsafe_starts(root: Node, source: bytes) -> Iterator[int]:
    """The start of each `unsafe` block and function. It reads tokens, to see into macros too."""
    leaves = list(_leaves(root))
    words = [source[leaf.start_byte : leaf.end_byte] for leaf in leaves]
    for index, word in enumerate(words):
        if word == b"unsafe" and (brace := _body(words, index + 1)) is not None:
            yield first_statement(source, leaves[brace].start_byte)


def _body(words: list[bytes], start: int) -> int | None:
    head = words[start : start + 4]
    if head[:1] == [b"{"]:
        return start
    # `fn(` is a pointer's type, and a `fn` after a brace belongs to an `impl` or a trait.
    if not re.match(rb'(extern ("[^"]*" )?)?fn [^(]', b" ".join(head)):
        return None
    depth = 0
    for index in range(start, len(words)):
        depth += (words[index] in (b"(", b"[")) - (words[index] in (b")", b"]"))
        if depth == 0 and words[index] in (b"{", b";"):
            return index if words[index] == b"{" else None
    return None


def _leaves(root: Node) -> Iterator[Node]:
    stack = [root]
    while stack:
        node = stack.pop()
        if node.type in _COMMENTS:
            continue
        if node.type in _ATOMS or not node.child_count:
            yield node
        else:
            stack.extend(reversed(node.children))
