"""Decides whether two functions of one LLVM module are the same code."""

import re
from functools import cache

from gamma_compiled.marks import UNSAFE_NUMBER

_NAME = r'(?:"[^"]*"|[-\w$.]+)'
_FUNCTION = re.compile(rf"^define [^@\n]*(@{_NAME})\(.*?^}}$", re.MULTILINE | re.DOTALL)
_GLOBAL = re.compile(rf"^(@{_NAME}) = (.*)$", re.MULTILINE)
_TYPE = re.compile(rf"^(%{_NAME}) = type ", re.MULTILINE)
# Strings are matched so that nothing inside one is taken for a name or a comment.
_TOKEN = re.compile(rf'[@%]{_NAME}|^{_NAME}:|"[^"]*"|[ \t]*;.*|, ![\w.]+ !\d+', re.MULTILINE)
_LOCATION = re.compile(
    rf"private unnamed_addr constant <{{ ptr, \[\d+ x i8\] }}> <{{ ptr (@{_NAME}), \[\d+ x i8\] c"
)
# The optimiser may remove an allocation, but it keeps the call of this shim that comes with it.
_HAZARD = re.compile(rf"__rust_(no_alloc_shim|alloc|realloc)|\b{UNSAFE_NUMBER}\b")


class Module:
    def __init__(self, text: str, *, ignore_locations: bool) -> None:
        self._functions = {found[1]: found[0] for found in _FUNCTION.finditer(text)}
        self._globals: dict[str, str] = dict(_GLOBAL.findall(text))
        self._types = frozenset(_TYPE.findall(text))
        self._ignore_locations = ignore_locations
        self._shape = cache(self._read)

    def proves(self, original: str, mutated: str) -> bool:
        """Whether both were emitted, are the same, and reach no `unsafe` code and no allocation."""
        first, second = f"@{original}", f"@{mutated}"
        return (
            first in self._functions
            and second in self._functions
            and self._same(first, second)
            and not self._is_hazardous(second)
        )

    def _same(self, first: str, second: str) -> bool:
        pending, seen = [(first, second)], set()
        while pending:
            one, other = pair = pending.pop()
            if one == other or pair in seen:
                continue
            seen.add(pair)
            if self._is_location(one) and self._is_location(other):
                continue
            if not (self._is_value(one) and self._is_value(other)):
                return False
            (text, names), (other_text, other_names) = self._shape(one), self._shape(other)
            if text != other_text or len(names) != len(other_names):
                return False
            pending += zip(names, other_names, strict=True)
        return True

    def _is_value(self, name: str) -> bool:
        """Whether it can be compared by content.

        A static has its own address, and a declaration has only a name.
        """
        definition = self._globals.get(name, "")
        return name in self._functions or definition.startswith("private unnamed_addr constant ")

    def _is_location(self, name: str) -> bool:
        found = _LOCATION.match(self._globals.get(name, "")) if self._ignore_locations else None
        return bool(found and '.rs\\00"' in self._globals.get(found[1], ""))

    def _is_hazardous(self, start: str) -> bool:
        pending, seen = [start], {start}
        while pending:
            name = pending.pop()
            text, names = self._shape(name)
            if _HAZARD.search(name) or _HAZARD.search(text):
                return True
            pending += set(names) - seen
            seen.update(names)
        return False

    def _read(self, name: str) -> tuple[str, tuple[str, ...]]:
        """A definition without names, comments or hints, and the globals that it refers to."""
        numbers: dict[str, int] = {}
        names: list[str] = []

        def normal(found: re.Match[str]) -> str:
            token = found[0]
            if token[0] == "@":
                names.append(token)
                return "@"
            if token[0] in " \t;,":
                return ""
            if token[0] == "%" and token not in self._types:
                return f"%{numbers.setdefault(token, len(numbers))}"
            if token[-1] == ":":
                return f"{numbers.setdefault(f'%{token[:-1]}', len(numbers))}:"
            return token

        text = _TOKEN.sub(normal, self._functions.get(name) or self._globals.get(name, ""))
        lines = [line for line in text.split("\n") if line]
        return "\n".join(lines), tuple(names)
