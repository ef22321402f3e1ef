"""Splits a regular expression, in the syntax of the `regex` crate, into its pieces."""

import re

_ESCAPE = r"\\(?:[pPxuU]\{[^}]*\}|[bB]\{[a-z-]+\}|.)"
_PIECE = re.compile(
    rf"""{_ESCAPE}
      | \(\?(?:P?<[^>=!]*>|<?[=!]|[a-zA-Z-]*[:)]|>)
      | (?:[*+?]|\{{[\d,\s]*\}})\??
      | .""",
    re.VERBOSE | re.DOTALL,
)
# A `]` that comes first in a class is one of its members.
_IN_CLASS = re.compile(rf"{_ESCAPE}|\[\^?\]?|.", re.DOTALL)
_IGNORED = re.compile(r"(?:\s|#[^\n]*)+")
_FLAGS = re.compile(r"\(\?([a-zA-Z]*)-?([a-zA-Z]*)[:)]")


def pieces(pattern: str) -> list[str]:
    """Each escape, class, group opening, repetition and other character; none if one is unclosed.

    What the `x` flag ignores stays with the piece before it.
    """
    found: list[str] = []
    verbose = [False]
    at = 0
    while at < len(pattern):
        if verbose[-1] and (ignored := _IGNORED.match(pattern, at)):
            found[-1] += ignored[0]
            at = ignored.end()
            continue
        end = _class_end(pattern, at) if pattern[at] == "[" else _end(_PIECE, pattern, at)
        piece = pattern[at:end]
        if end is None or (piece == ")" and len(verbose) == 1):
            return []
        if piece == ")":
            verbose.pop()
        elif piece.startswith("(") and not piece.endswith(")"):
            verbose.append(verbose[-1])
        if flags := _FLAGS.fullmatch(piece):
            verbose[-1] = "x" in flags[1] or (verbose[-1] and "x" not in flags[2])
        found.append(piece)
        at = end
    return found if len(verbose) == 1 else []


def _end(piece: re.Pattern[str], pattern: str, at: int) -> int | None:
    found = piece.match(pattern, at)
    return found.end() if found else None


def _class_end(pattern: str, start: int) -> int | None:
    depth = 0
    for found in _IN_CLASS.finditer(pattern, start):
        depth += found[0].startswith("[") - (found[0] == "]")
        if depth == 0:
            return found.end()
    return None


def turns_unicode_off(piece: str) -> bool:
    flags = _FLAGS.match(piece)
    return flags is not None and "u" in flags[2]
