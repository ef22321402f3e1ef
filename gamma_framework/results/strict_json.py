"""Turns the JSON of a report into typed values. Nothing is coerced, and a fault names its place."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar, get_args, get_origin

import attrs
import cattrs
from cattrs.gen import make_dict_structure_fn, make_mapping_structure_fn

from gamma_framework.ground.model.mutant import Confidence, Mutant, SkippedCode
from gamma_framework.ground.model.report import Cost, Ledger, Report, Statistics
from gamma_framework.ground.model.text import brief
from gamma_framework.ground.model.verdict import Outcome

T = TypeVar("T")

# The caller checks what these contain.
RawList = list[Any]
RawObject = dict[str, Any]

# The last millisecond that a date can show. No count, size or duration comes near it.
MAX_NUMBER = 253_402_214_399_999

# These fields have defaults in the model, but a report must state them.
_REQUIRED = {
    Report: ("statistics", "notes", "project", "prefix", "created", "filtered", "diffed"),
    Ledger: ("swept", "shards", "excluded", "runs"),
    Mutant: ("confidence",),
    Cost: ("sweep", "trials"),
    SkippedCode: ("unreadable",),
}
_SURROGATE = re.compile("[\ud800-\udfff]")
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
    def __init__(self, place: str, fault: str) -> None:
        super().__init__(f"{place.lstrip('.')}: {fault}" if place else fault)


def structure(value: object, kind: type[T], place: str = "") -> T:
    """`value` as a `kind`, or a `DamageError` for its first fault. `place` is where `value` is."""
    try:
        return _converter().structure(value, kind)
    except (cattrs.BaseValidationError, ValueError) as error:
        fault: Exception = error
    while isinstance(fault, cattrs.BaseValidationError):
        owner, fault = fault.cl, fault.exceptions[0]
        note: Any = getattr(fault, "__notes__", [None])[-1]
        if isinstance(note, cattrs.AttributeValidationNote):
            place += f".{_key(owner, note.name)}"
        elif isinstance(note, cattrs.IterableValidationNote):
            key = note.index
            place += f".{brief(key, 200)}" if isinstance(key, str) else f"[{key}]"
    if isinstance(fault, MemoryError):
        raise fault
    raise DamageError(place, "it is missing" if isinstance(fault, KeyError) else str(fault))


def _expect(value: Any, kind: type) -> Any:
    if type(value) is not kind:
        raise ValueError(f"expected {_WORDS[kind]}, found {_WORDS[type(value)]}")
    return value


def _text(value: Any, _: type) -> Any:
    if not _expect(value, str).isascii() and _SURROGATE.search(value):
        raise ValueError("holds a lone surrogate, which is no character")
    return value


def _number(value: Any, kind: type) -> Any:
    if not 0 <= (value if type(value) is int else _expect(value, kind)) <= MAX_NUMBER:
        raise ValueError("the number is out of range")
    return kind(value)


def _member(value: Any, kind: type) -> Any:
    word = _text(value, str)
    try:
        return kind(word)
    except ValueError:
        name = kind.__name__.lower()
        raise ValueError(f"`{brief(word)}` is no {name} that this Gamma knows") from None


def _is_object(kind: Any) -> bool:
    return attrs.has(kind) or get_origin(kind) in (Mapping, dict)


def _is_tuple(kind: Any) -> bool:
    return get_origin(kind) is tuple


def _object_hook(kind: Any, converter: cattrs.Converter) -> Callable[[Any, Any], Any]:
    if attrs.has(kind):
        keys: dict[str, Any] = {
            name: cattrs.override(rename=_key(kind, name)) for name in attrs.fields_dict(kind)
        }
        lenient: Any = make_dict_structure_fn(kind, converter, **keys)
    else:
        lenient = make_mapping_structure_fn(kind, converter)
    required = _REQUIRED.get(kind, ())

    def hook(value: Any, _: Any) -> Any:
        _expect(value, dict)
        for key in required:
            if key not in value:
                raise ValueError(f"`{key}` is missing")
        return lenient(value, kind)

    return hook


def _key(kind: type, name: str) -> str:
    """A field's key in the JSON: camel case, except in the statistics."""
    return name if kind is Statistics else re.sub("_(.)", lambda found: found[1].upper(), name)


@cache
def _converter() -> cattrs.Converter:
    converter = cattrs.Converter()
    converter.register_structure_hook(bool, _expect)
    converter.register_structure_hook(str, _text)
    for number in (int, float):
        converter.register_structure_hook(number, _number)
    for enumeration in (Outcome, Confidence):
        converter.register_structure_hook(enumeration, _member)
    converter.register_structure_hook_factory(_is_object, _object_hook)
    converter.register_structure_hook_func(
        lambda kind: kind in (RawList, RawObject), lambda raw, kind: _expect(raw, kind.__origin__)
    )

    def sequence(value: Any, kind: Any) -> tuple[Any, ...]:
        # The only tuples of fixed length in a report are pairs of one type.
        item, rest = get_args(kind)
        if len(_expect(value, list)) != 2 and rest is not ...:
            raise ValueError("expected a list of two")
        return tuple(converter.structure(value, list[item]))  # type: ignore[valid-type]

    converter.register_structure_hook_func(_is_tuple, sequence)
    return converter
