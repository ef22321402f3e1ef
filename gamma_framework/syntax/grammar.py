"""The calls into tree-sitter."""

from collections.abc import Sequence
from functools import cache

import tree_sitter
import tree_sitter_rust


@cache
def _language() -> tree_sitter.Language:
    return tree_sitter.Language(tree_sitter_rust.language())


def parse_ranges(source: bytes, ranges: Sequence[tuple[int, int]] = ()) -> tree_sitter.Node:
    """Parses only these byte ranges of `source`, or with none all of it. Offsets stay the file's."""
    # Nothing reads rows or columns, so any increasing ones will do.
    included = [tree_sitter.Range((0, start), (0, end), start, end) for start, end in ranges]
    parser = tree_sitter.Parser(_language(), included_ranges=included or None)
    return parser.parse(source).root_node
