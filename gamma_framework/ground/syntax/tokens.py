"""A lexer for fragments of Rust, which need not parse."""

import re
from collections.abc import Iterator
from functools import lru_cache

_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*)
      | (?P<block>/\*)
      | (?P<raw>(?P<prefix>[bc]?)r(?P<hashes>\#*)"(?P<body>.*?)"(?P=hashes))
      | (?P<string>[bc]?"[^"\\]*(?:\\.[^"\\]*)*")
      | b?'(?:[^'\\]|\\.[^']{0,9})'
      | '?(?:r\#)?\w+
      | &&|\|\||\S""",
    re.VERBOSE | re.DOTALL,
)
_BLOCK_EDGE = re.compile(r"/\*|\*/")
_STRING_BREAK = re.compile(r"\\\n[ \t\n\r]*|\\.|\n", re.DOTALL)
_CLOSERS = frozenset(")]}")


def scan(code: str) -> Iterator[re.Match[str]]:
    """Every token that is not a comment."""
    at = 0
    while found := _TOKEN.search(code, at):
        at = found.end()
        if found.lastgroup == "block":
            depth = 1
            while depth and (edge := _BLOCK_EDGE.search(code, at)):
                depth += 1 if edge[0] == "/*" else -1
                at = edge.end()
        elif found.lastgroup != "comment":
            yield found


@lru_cache(maxsize=1024)
def tokens(code: str) -> tuple[str, ...]:
    """The tokens of `code`, without what a formatter may change: space, comments, last commas."""
    seen: list[str] = []
    for found in scan(code.replace("\r\n", "\n")):
        if found[0] in _CLOSERS and seen and seen[-1] == ",":
            seen.pop()
        seen.append(found[0])
    return tuple(seen)


def token_starts(code: str) -> list[int]:
    return [found.start() for found in scan(code)]


def split_arguments(code: str) -> list[str]:
    """The text between the commas that are outside all brackets. Empty code has no parts."""
    parts = []
    depth = start = 0
    for found in scan(code):
        depth += (found[0] in "([{") - (found[0] in _CLOSERS)
        if found[0] == "," and depth == 0:
            parts.append(code[start : found.start()].strip())
            start = found.end()
    return [*parts, code[start:].strip()] if code.strip() else []


def one_line(code: str) -> str:
    """The same code with no comment and no line break, even inside string literals."""
    if "\n" not in code and "//" not in code:
        return code
    code = code.replace("\r\n", "\n")
    parts: list[str] = []
    end = 0
    for found in scan(code):
        if found.start() > end:
            parts.append(" ")
        parts.append(_unbroken(found) if "\n" in found[0] else found[0])
        end = found.end()
    return "".join(parts) + (" " if end < len(code) else "")


def _unbroken(literal: re.Match[str]) -> str:
    if literal["raw"]:
        body = literal["body"].replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        return f'{literal["prefix"]}"{body}"'

    def escape(found: re.Match[str]) -> str:
        if found[0] == "\n":
            return "\\n"
        return "" if found[0][1] == "\n" else found[0]

    return _STRING_BREAK.sub(escape, literal[0])
