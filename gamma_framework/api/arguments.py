"""Checks of a command's arguments and input. Each raises a `UsageError`."""

import math
from typing import TypeVar

from gamma_framework.ground.model.errors import UsageError

T = TypeVar("T")


def check_range(highest: float = math.inf, /, **flags: float | None) -> None:
    """Each flag that was given must be a number from 0 to `highest`."""
    wanted = "at least 0" if highest == math.inf else f"between 0 and {highest:g}"
    for name, value in flags.items():
        if value is not None and not 0 <= value <= highest:
            raise UsageError(f"`--{name.replace('_', '-')}` must be {wanted}, not {value}")


def structure(value: object, kind: type[T], where: str) -> T:
    """Parsed TOML or JSON as a `kind`, with nothing coerced. An error starts with `where`."""
    from gamma_framework.ground.settings import strict

    return strict.structure(value, kind, where)
