"""The settings in `.config/nextest.toml` that no nextest command shows."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from gamma_framework.api import ThreadLimit, UsageError

Table = Mapping[str, Any]


def load(root: Path) -> Table:
    path = root / ".config" / "nextest.toml"
    try:
        return (
            tomlkit.parse(path.read_text(encoding="utf-8-sig")).unwrap() if path.is_file() else {}
        )
    except ValueError as error:
        raise UsageError(f".config/nextest.toml is not valid TOML: {error}") from None


def setting(configuration: Table, env: Mapping[str, str], key: str, default: object) -> object:
    """From the active profile, or the nearest that it inherits from."""
    profiles = configuration.get("profile", {})
    chain = _inheritance(profiles, env.get("NEXTEST_PROFILE", "default"))
    return next((profiles[name][key] for name in chain if key in profiles.get(name, {})), default)


def _inheritance(profiles: Table, name: str) -> Iterator[str]:
    seen = {"default"}
    while name not in seen:
        yield name
        seen.add(name)
        name = profiles.get(name, {}).get("inherits", "default")
    yield "default"


def thread_limit(configuration: Table, env: Mapping[str, str]) -> ThreadLimit | None:
    """`num-cpus` is nextest's default, so it leaves the number of jobs to Gamma."""
    if value := env.get("NEXTEST_TEST_THREADS"):
        source = f"`NEXTEST_TEST_THREADS={value}`"
    else:
        value = str(setting(configuration, env, "test-threads", "num-cpus"))
        source = f"`test-threads = {value}` in .config/nextest.toml"
    if value == "num-cpus":
        return None
    try:
        return ThreadLimit(threads(value), source)
    except ValueError:
        raise UsageError(f"{source} is not a number of threads") from None


def threads(value: str) -> int:
    """A count, `num-cpus`, or a negative number, which is so many fewer than there are CPUs."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = cpus if value == "num-cpus" else int(value)
    if count == 0:
        raise ValueError(value)
    return count if count > 0 else max(1, cpus + count)
