"""Valid Rust that the grammar rejects. Near an error, it is replaced and parsed again.

Each replacement has the length of what it replaces, and touches no quote or comment delimiter.
"""

import re
from collections.abc import Iterator

import tree_sitter

from gamma_framework.ground.syntax.grammar import parse_text

_REJECTED = re.compile(
    rb"""(?P<tilde>~)
       | [{(,|]\s*(?P<attribute>(?:\#\[[^\]"/]{0,200}(?:"[^"\]]{0,200}"[^\]"/]{0,200})*\]\s*)+)
         (?!\s*(?:\#|let|fn|pub|use|if|for|match|impl|mod|const|static|struct|enum|type|unsafe)\b)
       | (?<![\w)\]'".])(?P<half_open_pattern>\.\.)-?[\w:']+\s*(?:=>|\||if\b)
       | \bdyn\s+(?P<leading_lifetime>'\w+\s*\+)
       | \bconst\s+\w+\s*:\s*\w+\s*=\s*(?P<negative_default>-)\d\w*\s*[,>]
       | (?P<rest>\.\.)\s*\}\s*=(?![=>])
       | [{,]\s*(?P<field_number>\d)\d*\s*:(?!:)
       | (?P<unit_bound>\(\))\s*:(?!:)
       | \\u\{(?P<separated_escape>[\da-fA-F]+_[\da-fA-F_]*)\}
       | (?P<no_arguments>::<\s*>)""",
    re.VERBOSE,
)
_STAND_INS = {"tilde": b"!", "field_number": b"f", "unit_bound": b"T"}
_CONTEXT_BYTES = 200


def repaired(text: bytes, root: tree_sitter.Node) -> tuple[bytes, tree_sitter.Node]:
    """The text and its tree, with the replacements if they leave fewer errors."""
    errors, changed, done = list(_errors(root)), bytearray(text), 0
    for error in errors:
        start, done = max(done, error.start_byte - _CONTEXT_BYTES), error.end_byte + _CONTEXT_BYTES
        for found in _REJECTED.finditer(text, start, done + _CONTEXT_BYTES):
            name = found.lastgroup or ""
            if name != "attribute" or found.start() <= error.end_byte <= found.end() + 80:
                changed[found.start(name) : found.end(name)] = _stand_in(name, found[name])
    again = parse_text(bytes(changed))
    return (bytes(changed), again) if len(list(_errors(again))) < len(errors) else (text, root)


def _stand_in(name: str, old: bytes) -> bytes:
    filler = b"0" if name == "separated_escape" else b" "
    return _STAND_INS.get(name, b"").ljust(len(old), filler)


def _errors(root: tree_sitter.Node) -> Iterator[tree_sitter.Node]:
    waiting = [root]
    while waiting:
        if (node := waiting.pop()).is_error or node.is_missing:
            yield node
        else:
            waiting += (child for child in reversed(node.children) if child.has_error)
