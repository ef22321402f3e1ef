"""Reads and writes a small JSON file that holds one attrs value with a `format` field."""

import json
from pathlib import Path
from typing import Protocol, TypeVar

from attrs import AttrsInstance, asdict

from gamma_framework.ground.host.atomic import write_atomically
from gamma_framework.results.strict_json import DamageError, structure

_MOST_BYTES = 64 << 20


class Versioned(AttrsInstance, Protocol):
    @property
    def format(self) -> int: ...


T = TypeVar("T", bound=Versioned)


def read_versioned(path: Path, empty: T) -> T:
    """Gives `empty` if there is no file. It raises `OSError` or `DamageError`."""
    try:
        with path.open("rb") as file:
            stored = structure(json.loads(file.read(_MOST_BYTES)), type(empty))
        if stored.format == empty.format:
            return stored
    except FileNotFoundError:
        return empty
    except (ValueError, RecursionError, DamageError):
        pass
    raise DamageError("", "it is damaged or of a later release")


def write_versioned(path: Path, value: Versioned) -> None:
    write_atomically(path, json.dumps(asdict(value), separators=(",", ":")).encode())
