"""Keeps Cargo from naming a crate's files by which other targets it is asked to build."""

import json
import os
import tomllib
from pathlib import Path
from typing import Any

_PARENTS = {"test": "dev", "bench": "release"}


def fixed_build_settings(manifest: Path, profile: str) -> dict[str, object]:
    """The setting for that. Without it, each of Gamma's commands could build other executables.

    Cargo gives a dependency of a proc macro debug information only if other targets need the same
    crate with it. Any fixed level stops this, and the profile's own lets the two share one build.
    """
    return {f"profile.{profile}.build-override.debug": _debug_level(_profiles(manifest), profile)}


def _profiles(manifest: Path) -> dict[str, Any]:
    try:
        return dict(tomllib.loads(manifest.read_text(encoding="utf-8-sig")).get("profile", {}))
    except (OSError, ValueError):
        return {}


def _debug_level(profiles: dict[str, Any], name: str) -> object:
    """A wrong guess only makes the build slower."""
    for _ in range(len(profiles) + 2):
        if given := os.environ.get(f"CARGO_PROFILE_{name.upper().replace('-', '_')}_DEBUG"):
            return json.loads(given) if given in ("true", "false", "0", "1", "2") else given
        if "debug" in (table := profiles.get(name, {})):
            return table["debug"]
        name = table.get("inherits", _PARENTS.get(name, name))
    return name == "dev"
