"""Typed access to the JSON of a report. Nothing is coerced, and a fault names its place."""

import re
from collections.abc import Iterator
from typing import Any, NoReturn, TypeVar

from gamma_framework.model.text import brief

T = TypeVar("T")

# The last millisecond that a date can show. No count, size or duration comes near it.
MAX_NUMBER = 253_402_214_399_999

_SURROGATE = re.compile("[\ud800-\udfff]")
_REQUIRED: Any = object()
_WORDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "a string",
    list: "a list",
    dict: "an object",
    type(None): "null",
}


class DamageError(Exception):
    pass


class Fields:
    """One JSON object, and the way to it from the top of the document."""

    def __init__(self, content: object, place: str = "") -> None:
        self.place = place
        self.content: dict[str, Any] = _checked(content, dict, place, "")

    def refuse(self, fault: str) -> NoReturn:
        raise DamageError(f"{self.place}: {fault}" if self.place else fault)

    def get(self, key: str, kind: type[T], default: T = _REQUIRED) -> T:
        if key in self.content:
            return _checked(self.content[key], kind, self.place, key)
        if default is _REQUIRED:
            self.refuse(f"`{key}` is missing")
        return default

    def has(self, key: str) -> bool:
        return self.content.get(key) is not None

    def maybe(self, key: str, kind: type[T]) -> T | None:
        return self.get(key, kind) if self.has(key) else None

    def child(self, key: str) -> "Fields":
        return Fields(self.get(key, dict), _join(self.place, key))

    def children(self, key: str) -> Iterator["Fields"]:
        place = _join(self.place, key)
        return (Fields(item, f"{place}[{n}]") for n, item in enumerate(self.get(key, list)))

    def names(self) -> list[str]:
        return [_checked(key, str, self.place, key) for key in self.content]

    def mapping(self, key: str, kind: type[T]) -> dict[str, T]:
        child = self.child(key)
        return {name: child.get(name, kind) for name in child.names()}

    def texts(self, key: str) -> tuple[str, ...]:
        return tuple(_checked(item, str, self.place, key) for item in self.get(key, list))


def _join(place: str, key: str) -> str:
    return ".".join(filter(None, (place, brief(key, 200))))


def _checked(value: Any, kind: type[T], place: str, key: str) -> T:
    found, fault = type(value), ""
    if found is not kind and not (kind is float and found is int):
        fault = f"expected {_WORDS[kind]}, found {_WORDS[found]}"
    elif found is str and not value.isascii() and _SURROGATE.search(value):
        fault = "holds a lone surrogate, which is no character"
    elif found in (int, float) and not 0 <= value <= MAX_NUMBER:
        fault = "the number is out of range"
    if fault:
        raise DamageError(f"{_join(place, key)}: {fault}")
    result: T = float(value) if kind is float else value  # type: ignore[assignment]
    return result
