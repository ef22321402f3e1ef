"""Turns parsed TOML or JSON into typed values, and coerces nothing."""

from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import cattrs
from cattrs.errors import ForbiddenExtraKeysError
from cattrs.v import format_exception

from gamma_framework.ground.model.errors import UsageError, suggestion

T = TypeVar("T")

_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "a string"}


class _WrongValueError(ValueError):
    def __init__(self, expected: str, found: object) -> None:
        super().__init__(f"expected {expected}, found {found!r}")


def _scalar(value: object, kind: Any) -> object:
    if type(value) is not kind and not (kind is float and type(value) is int):
        raise _WrongValueError(_WORDS[kind], value)
    return float(value) if isinstance(value, int) and kind is float else value


def _is_sequence(kind: Any) -> bool:
    return get_origin(kind) is tuple and get_args(kind)[-1] is ...


def _sequence(value: object, kind: Any) -> object:
    if not isinstance(value, list):
        raise _WrongValueError("a list", value)
    return tuple(_converter().structure(entry, get_args(kind)[0]) for entry in value)


def _is_choice(kind: Any) -> bool:
    return get_origin(kind) is Literal


def _choice(value: object, kind: Any) -> object:
    # In Python `True == 1`, so the types are compared too.
    if not any(type(value) is type(one) and value == one for one in get_args(kind)):
        *others, last = (f"`{one}`" for one in get_args(kind))
        raise _WrongValueError(f"{', '.join(others)} or {last}" if others else last, value)
    return value


@cache
def _converter() -> cattrs.Converter:
    converter = cattrs.Converter(forbid_extra_keys=True)
    for kind in _WORDS:
        converter.register_structure_hook(kind, _scalar)
    converter.register_structure_hook(Path, lambda value, _: Path(str(_scalar(value, str))))
    converter.register_structure_hook_func(_is_sequence, _sequence)
    converter.register_structure_hook_func(_is_choice, _choice)
    return converter


def _explain(error: BaseException, kind: Any) -> str:
    if isinstance(error, ForbiddenExtraKeysError):
        key = min(error.extra_fields)
        hint = suggestion(key, (field.name for field in error.cl.__attrs_attrs__))  # type: ignore[attr-defined]
        return f"unknown key `{key}`" + (f" ({hint})" if hint else "")
    return str(error) if isinstance(error, ValueError) else format_exception(error, kind)


def structure(value: object, kind: type[T], where: str) -> T:
    """`value` as a `kind`, or a `UsageError` that starts with `where`."""
    try:
        return _converter().structure(value, kind)
    except cattrs.BaseValidationError as error:
        faults = cattrs.transform_error(error, path="", format_exception=_explain)
        text = "; ".join(fault.replace(" @ .", " at ").removesuffix(" @ ") for fault in faults)
        raise UsageError(f"{where}: {text}") from None
    except Exception as error:
        raise UsageError(f"{where}: {error}") from None
