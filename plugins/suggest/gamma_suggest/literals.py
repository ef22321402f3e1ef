"""Writes values as Rust: a search's inputs, and what `Debug` printed of a result."""

import re
from collections.abc import Iterator
from typing import Any

from gamma_suggest.rust_types import (
    ARRAY,
    BYTES,
    INTEGERS,
    MUTABLE,
    PATH_SLICE,
    REFERENCE,
    SCALARS,
    SLICE,
    TEXT,
    TUPLE,
    RustType,
    UnsupportedError,
)
from gamma_suggest.rustdoc import Library

_TOKEN = re.compile(
    r""""(?:\\.|[^"\\])*"|'(?:\\[^']*'?|[^'])'|-?\w+(?:\.\d+(?:e-?\d+)?|-\d+)?|\.\.|\S"""
)
_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t", "\0": "\\0", "\\": "\\\\"}
# `Operation.form` gives these a meaning, and a right-to-left letter would garble its line.
_ALWAYS_ESCAPED = re.compile("[«»\u0300-\u036f\u0590-\u08ff\ufb1d-\ufeff]")


def _escaped(character: str, quote: str, is_byte: bool = False) -> str:
    if character in _ESCAPES or character == quote:
        return _ESCAPES.get(character, "\\" + quote)
    if " " <= character <= "~":
        return character
    if is_byte or character.isascii():
        return f"\\x{ord(character):02x}"
    is_plain = character.isprintable() and not _ALWAYS_ESCAPED.match(character)
    return character if is_plain else f"\\u{{{ord(character):x}}}"


def quoted(text: str, is_bytes: bool = False) -> str:
    return "b" * is_bytes + '"' + "".join(_escaped(own, '"', is_bytes) for own in text) + '"'


def written(kind: RustType, value: Any) -> str:
    if kind in (TEXT, BYTES):
        text = value if kind == TEXT else value.decode("latin-1")
        if kind == BYTES and len(value) > 15 and len(set(value)) == 1:
            return f"&[b'{_escaped(text[0], chr(39), True)}'; {len(value)}]"
        return quoted(text, kind == BYTES)
    if kind.name == "Vec":
        items = ", ".join(written(kind.inner, own) for own in value)
        return f"vec![{items}]" if value else f"{kind.path}::new()"
    if kind.name == "char":
        return f"'{_escaped(chr(value), chr(39))}'"
    if kind.name == "bool":
        return "true" if value else "false"
    least, most = INTEGERS.get(kind.name, (None, None))
    if most and most > 255 and "128" not in kind.name and value in (most, most - 1, least or most):
        return f"{kind}::{'MIN' if value < 0 else 'MAX'}{' - 1' * (value == most - 1)}"
    return str(value) if most else str(float(value))


def unescaped(literal: str) -> str:
    """The text of a string as `Debug` prints it."""
    simple = {escape[1]: own for own, escape in _ESCAPES.items()}
    return re.sub(
        r"\\(?:u\{(\w+)\}|(.))",
        lambda found: chr(int(found[1], 16)) if found[1] else simple.get(found[2], found[2]),
        literal[1:-1],
    )


def expected(kind: RustType, printed: str, library: Library | None) -> str:
    """An expression that is equal to the value that `Debug` printed so."""
    reader = _Reader(printed, library)
    found = reader.value(kind, is_exact=False)
    if reader.tokens:
        raise UnsupportedError
    return found


class _Reader:
    def __init__(self, printed: str, library: Library | None) -> None:
        self.tokens, self._library = _TOKEN.findall(printed)[::-1], library

    def _next(self, wanted: str | None = None) -> str:
        if not self.tokens or wanted not in (None, self.tokens[-1]):
            raise UnsupportedError
        return str(self.tokens.pop())

    def _items(self, kinds: Iterator[RustType], brackets: str, is_exact: bool) -> str:
        items = []
        self._next(brackets[0])
        while self.tokens[-1:] != [brackets[1]]:
            if (kind := next(kinds, None)) is None:
                raise UnsupportedError
            items.append(self.value(kind, is_exact))
            if self.tokens[-1:] == [","]:
                self._next()
        self._next()
        return brackets[0] + ", ".join(items) + brackets[1]

    def value(self, kind: RustType, is_exact: bool) -> str:
        """Unless it `is_exact`, it may be of another type that compares with `kind`."""
        name = kind.name
        if kind.is_text:
            return self._text(kind, is_exact)
        if name in SCALARS:
            token = self._next()
            if token.lstrip("-") in ("NaN", "inf") or token in ("'«'", "'»'"):
                raise UnsupportedError
            return token
        if name in (REFERENCE, MUTABLE) and kind.inner.name != SLICE:
            return name + self.value(kind.inner, is_exact)
        if name in ("Vec", ARRAY, REFERENCE):
            element = kind.inner.inner if name == REFERENCE else kind.inner
            items = self._items(iter(lambda: element, None), "[]", is_exact)
            exact = {"Vec": f"vec!{items}", REFERENCE: f"&{items}[..]"}
            return exact.get(name, items) if is_exact else items
        if name == TUPLE:
            return self._items(iter(kind.arguments), "()", is_exact=True)
        if name == "std::ops::Range":
            return self.value(kind.inner, True) + self._next("..") + self.value(kind.inner, True)
        return self._variant(kind)

    def _text(self, kind: RustType, is_exact: bool) -> str:
        if not (token := self._next()).startswith('"') or re.search(r"(?<!\\)\\x", token):
            raise UnsupportedError
        text, inner = quoted(unescaped(token)), kind.inner if kind.name == REFERENCE else kind
        if inner.name.startswith("std::path") and (kind.name == REFERENCE or not is_exact):
            return f"{RustType(PATH_SLICE)}::new({text})"
        if not is_exact or kind == TEXT:
            return text
        if kind.name == REFERENCE:
            return f"{inner}::new({text})" if not inner.is_sized else f"&{text}.into()"
        return f"{text}.to_string()" if kind.name == "String" else f"{text}.into()"

    def _variant(self, kind: RustType) -> str:
        name, parts = self._next(), None
        if kind.name in ("Option", "Result"):
            path, parts = (
                name,
                {"None": [], "Err": list(kind.arguments[1:])}.get(name, [kind.inner]),
            )
        else:
            path = f"{RustType(kind.name)}::{name}"
            parts = self._library.variants(kind).get(name) if self._library else None
        return path + self._items(iter(parts), "()", is_exact=True) if parts else path
