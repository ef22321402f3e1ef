"""Digests of Rust code that ignore what no test can see: comments, layout and position."""

import re
from collections.abc import Iterable

import blake3
from attrs import frozen

from gamma_framework.ground.syntax.tokens import scan
from gamma_framework.rust.discovery.documentation import DOC_COMMENT

_SEES_POSITIONS = re.compile(
    r"\b(line|column)!|\bLocation::caller\b|\.location\(\)|\bBacktrace::force_capture|\.rs:\d"
)
_SEES_SPACING = re.compile(r"\bstringify!|assertion failed")
_COMMENT_LINE = re.compile(r"^[ \t]*//(?![/!]).*", re.MULTILINE)
_BEFORE_A_TUPLE = frozenset({"return", "in", "match", "if", "while", "break", "let", "for", "mut"})


@frozen
class Visibility:
    """What the workspace's code shows that a test could see of the source's text."""

    positions: bool = False
    spacing: bool = False

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Visibility":
        code = [_COMMENT_LINE.sub("", text) for text in texts]
        return cls(any(map(_SEES_POSITIONS.search, code)), any(map(_SEES_SPACING.search, code)))


def digest_of(parts: Iterable[object]) -> str:
    return blake3.blake3("\0".join(map(str, parts)).encode(errors="replace")).hexdigest(10)


def code_digest(code: str, line: int, visible: Visibility, with_docs: bool) -> str:
    """`line` is where it starts. A macro may read its documentation, if `with_docs`."""
    if visible.positions:
        return digest_of((line, code))
    docs = [found[0].strip() for found in DOC_COMMENT.finditer(code)] if with_docs else []
    return digest_of((*_tokens(code, visible.spacing), *docs))


def _tokens(code: str, spacing: bool) -> list[str]:
    """With no last comma, except that of a tuple of one. `spacing` keeps that in macro calls."""
    seen: list[str] = []
    keeps_comma: list[bool] = []
    end, macro_depth = 0, None
    for found in scan(code):
        token, touches, end = found[0], found.start() == end, found.end()
        if token in ("(", "[", "{"):
            before = seen[-1] if seen else ""
            if before == "!" and macro_depth is None:
                macro_depth = len(keeps_comma)
            is_name = before.isidentifier() and before not in _BEFORE_A_TUPLE
            keeps_comma.append(token == "(" and not (is_name or (touches and before == "!")))
        elif token == "," and keeps_comma and not code.startswith(")", _next_token(code, end)):
            keeps_comma[-1] = False
        elif token in (")", "]", "}") and keeps_comma:
            if not keeps_comma.pop() and seen[-1] == ",":
                seen.pop()
            macro_depth = None if macro_depth == len(keeps_comma) else macro_depth
        if spacing and macro_depth is not None and not touches:
            seen.append(" ")
        seen.append(token)
    return seen


_SPACE = re.compile(r"(\s|//.*)*")


def _next_token(code: str, at: int) -> int:
    found = _SPACE.match(code, at)
    return found.end() if found else at
