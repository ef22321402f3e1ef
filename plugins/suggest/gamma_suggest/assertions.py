"""Writes the assertion that a value is what it was seen to be."""

import re
from collections.abc import Callable
from typing import NamedTuple

from gamma_suggest.literals import expected, quoted, unescaped
from gamma_suggest.rust_types import BOOL, COW, PATH, REFERENCE, SLICE, RustType, UnsupportedError
from gamma_suggest.rustdoc import Library

_LONGEST_VALUE, _LONGEST_OUTPUT = 110, 420
_TOLERANCE = 1e-6
_OPPOSITES = {".is_ok()": ".is_err()", ".is_some()": ".is_none()"}
_BRACKETED = re.compile(
    r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\([^()]*\)|\[[^\[\]]*\]|::<[^()]*>|\{[^{}]*\}"""
)
_WORD = re.compile(r"\x1b\[[\d;]*m|\w+|.", re.DOTALL)
_PLAIN_WORD = re.compile(r"\w+|\S")
_SHORTEST_PART, _LONGEST_PART = 12, 60


class Assertion(NamedTuple):
    code: str
    fails_on: Callable[[str], bool] = lambda _: True
    """Whether it would fail on this other value, as `Debug` prints that."""


def operand(code: str) -> str:
    """With parentheses, if it could not otherwise stand before a dot."""
    bare, count = code, 1
    while count:
        bare, count = _BRACKETED.subn("_", bare)
    return f"({code})" if re.search(r"^[-&*!]| [^_]|\.\.", bare) else code


def assertion(
    code: str,
    kind: RustType,
    is_reference: bool,
    shown: str,
    other: str | None,
    library: Library | None,
) -> Assertion:
    """`other` is what a mutant gives, which decides the part of a long text that is checked."""
    if kind == BOOL:
        return Assertion(_truth(f"*{code}" if is_reference else code, shown == "true"))
    if kind.name in ("f32", "f64") and len(shown) > 6:
        near = round(float(shown), 6)
        text = f"assert!(({code} {'+' if near < 0 else '-'} {abs(near)}).abs() < 1e-6);"
        return Assertion(text, lambda own: not abs(float(own) - near) < 2 * _TOLERANCE)
    if shown == "[]" or (shown == '""' and kind.name == COW):
        return Assertion(f"assert!({operand(code)}.is_empty());")
    value = expected(kind, shown, library)
    if len(PATH.sub("Name", value)) > _LONGEST_VALUE:
        if not kind.is_text or ("\\n" not in shown and len(value) > 2 * _LONGEST_VALUE):
            raise UnsupportedError
        return _of_lines(code, unescaped(shown), unescaped(other) if other else None)
    is_loose = kind.is_text or (kind.name == REFERENCE and kind.inner.name == SLICE)
    return Assertion(f"assert_eq!({code}, {'&' * (is_reference and not is_loose)}{value});")


def _truth(code: str, holds: bool) -> str:
    if holds:
        return f"assert!({code});"
    for test, opposite in _OPPOSITES.items():
        if code.endswith(test):
            return f"assert!({code.removesuffix(test)}{opposite});"
    if operand(code) != code and code.count(" == ") == 1:
        return f"assert!({code.replace(' == ', ' != ')});"
    return f"assert!(!{operand(code)});"


def _of_lines(code: str, text: str, other: str | None) -> Assertion:
    """All of a few plain lines, or else the first that the mutant changes, or a part of that."""
    lines = text.splitlines(keepends=True)
    if (
        lines[1:]
        and len(text) <= _LONGEST_OUTPUT
        and all(line.rstrip("\n").isprintable() for line in lines)
    ):
        parts = "".join(f"        {quoted(line)},\n" for line in lines)
        return Assertion(f"assert_eq!(\n    {code},\n    concat!(\n{parts}    )\n);")
    changes = (at for at, own in enumerate(text) if other and other[at : at + 1] != own)
    at = next(changes, len(text) - 1 if other else len(text) // 2)
    number = text.count("\n", 0, at)
    line = text.split("\n")[number]
    if line and line.isprintable() and len(line) <= _LONGEST_VALUE:
        chosen = f"{operand(code)}.lines().{f'nth({number})' if number else 'next()'}"
        return Assertion(
            f"assert_eq!({chosen}, Some({quoted(line)}));",
            lambda own: unescaped(own).split("\n")[number : number + 1] != [line],
        )
    part = _part_around(text, at, other)
    check = f"assert!({operand(code)}.contains({quoted(part)}));"
    return Assertion(check, lambda own: part not in unescaped(own))


def _part_around(text: str, at: int, other: str | None) -> str:
    """Plain text is quoted in as many whole words as fit, and text with escapes in few."""
    start = text.rfind("\n", 0, at) + 1
    line = text[start:].partition("\n")[0]
    is_plain = bool(line) and line.isprintable()
    words = [own.span() for own in (_PLAIN_WORD if is_plain else _WORD).finditer(text)]
    words = [own for own in words if not is_plain or start <= own[0] < start + len(line)]
    middle = next((number for number, (_, end) in enumerate(words) if end > at), len(words) - 1)
    parts = []
    for more in range(2 * _LONGEST_PART if words else 0):
        first, last = max(0, middle - more // 2), min(len(words) - 1, middle + (more + 1) // 2)
        part = text[words[first][0] : words[last][1]]
        if _SHORTEST_PART <= len(part) <= _LONGEST_PART and part not in (other or ""):
            parts.append(part)
    if not parts:
        raise UnsupportedError
    return parts[-1 if is_plain else 0]
