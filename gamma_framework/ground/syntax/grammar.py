"""The calls into tree-sitter."""

import re
from collections.abc import Sequence
from functools import cache

import tree_sitter
import tree_sitter_rust
from attrs import frozen

from gamma_framework.ground.model.text import Span

# Valid Rust that the grammar misreads. It is replaced with text of the same length before parsing.
# No replacement touches a quote or a comment delimiter, so strings and comments are safe.
_MISREAD = re.compile(
    rb"""(?=[.ts])(?:(?P<open_range>\.\.=(?<![\w)\]'"]\.\.=)(?<![\w)\]'"]\s\.\.=))
       | \.\.\ ?(?P<operand>[-&]|\*(?!/))
       | \b(?P<keyword>try|str)(?=!\s*[(\[{])
       | \b(?P<safe>safe)(?=\s+(?:fn|static)\b))""",
    re.VERBOSE,
)
_STAND_INS = {"open_range": b".. ", "operand": b"!", "keyword": b"mac", "safe": b"    "}


def _replacement(found: re.Match[bytes]) -> bytes:
    name = found.lastgroup or ""
    return found.string[found.start() : found.start(name)] + _STAND_INS[name]


def readable(source: bytes) -> bytes:
    traps = (b"..", b"try!", b"str!", b"safe ")
    return _MISREAD.sub(_replacement, source) if any(trap in source for trap in traps) else source


@frozen
class ParsedText:
    """The text that the parser was given, which stands for a part of a file."""

    text: bytes
    shift: int = 0
    """What turns an offset in `text` into one in the file."""

    def at(self, span: Span) -> bytes:
        return self.text[span.start - self.shift : span.end - self.shift]


@cache
def _language() -> tree_sitter.Language:
    return tree_sitter.Language(tree_sitter_rust.language())


def is_kind(kind: str) -> bool:
    """Whether a named node can be of this kind."""
    number = _language().id_for_node_kind(kind, True)
    return bool(number and _language().node_kind_is_visible(number))


def parse_text(text: bytes, ranges: Sequence[tuple[int, int]] = ()) -> tree_sitter.Node:
    """Parses these byte ranges of `text`, or with none all of it. Offsets stay those of `text`."""
    # Nothing reads rows or columns, so any increasing ones will do.
    included = [tree_sitter.Range((0, start), (0, end), start, end) for start, end in ranges]
    parser = tree_sitter.Parser(_language(), included_ranges=included or None)
    return parser.parse(text).root_node
