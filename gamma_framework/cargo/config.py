"""The few settings of `.cargo/config.toml` that Gamma has to stand in for."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from attrs import frozen


def cargo_home() -> Path:
    return Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo").absolute()


def read_toml(path: Path) -> dict[str, Any]:
    """A file that Cargo has already accepted. It allows more than Python's `tomllib` does."""
    import tomlkit

    return tomlkit.parse(path.read_text(encoding="utf-8-sig")).unwrap()


@frozen
class CargoConfig:
    _files: tuple[tuple[Path, dict[str, Any]], ...]
    """The folder that each file's paths are relative to, and its content; nearest first."""

    @classmethod
    def load(cls, folder: Path) -> "CargoConfig":
        homes = [*(above / ".cargo" for above in (folder, *folder.parents)), cargo_home()]
        files = []
        for home in dict.fromkeys(homes):
            found = [home / name for name in ("config", "config.toml") if (home / name).is_file()]
            files += [(home.parent, read_toml(path)) for path in found[:1]]
        return cls(tuple(files))

    def _values(self, *key: str) -> Iterator[tuple[Path, Any]]:
        variable = "_".join(("CARGO", *key)).upper().replace("-", "_").replace(".", "_")
        if variable in os.environ:
            yield Path.cwd(), os.environ[variable]
        for base, content in self._files:
            value: Any = content
            for part in key:
                value = value.get(part) if isinstance(value, dict) else None
            if value is not None:
                yield base, value

    def words(self, *key: str) -> list[str]:
        """A list, joined across files as Cargo joins it."""
        return [word for _, value in reversed(list(self._values(*key))) for word in _split(value)]

    def command(self, *key: str) -> list[str]:
        """A program and its arguments, from the nearest file that has the key."""
        for base, value in self._values(*key):
            words = _split(value)
            if words and "/" in words[0].replace(os.sep, "/"):
                words[0] = str(base / words[0])
            return words
        return []

    def is_text(self, *key: str) -> bool:
        return any(isinstance(value, str) for _, value in self._values(*key))

    def relative_variables(self) -> dict[str, Path]:
        """The entries of `[env]` whose value is a path from their own file."""
        entries = {
            name: (base, entry)
            for base, content in reversed(self._files)
            for name, entry in content.get("env", {}).items()
        }
        return {
            name: Path(os.path.normpath(base / entry["value"]))
            for name, (base, entry) in entries.items()
            if isinstance(entry, dict) and entry.get("relative") and "value" in entry
        }

    def target_keys(self) -> list[str]:
        """The triples and `cfg(...)` predicates that have a `[target]` table."""
        return sorted({key for _, content in self._files for key in content.get("target", {})})


def _split(value: str | list[str]) -> list[str]:
    return value.split() if isinstance(value, str) else list(value)
