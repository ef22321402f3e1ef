"""Picks from the user's Cargo arguments those that another Cargo command accepts."""

import json
from collections.abc import Collection, Iterator, Sequence

SETTINGS = ("--config", "--target", "-Z", "--offline")
"""The flags that do not depend on which packages are selected."""
FEATURES = ("--features", "-F", "--all-features", "--no-default-features")
LOCK_FILE = "resolver.lockfile-path"
"""From Cargo 1.97, this setting can name a lock file of the user's for any package."""
_TAKE_A_VALUE = frozenset({"--config", "--target", "-Z", "--features", "-F"})


def only(flags: Collection[str], arguments: Sequence[str]) -> Iterator[str]:
    """Each of `flags` that is among `arguments`, with its value."""
    words = iter(arguments)
    for word in words:
        whole = [word, next(words, "")] if word in _TAKE_A_VALUE else [word]
        if word.partition("=")[0] in flags or word[:2] in flags:
            yield from whole


def config(key: str, value: object) -> str:
    """The argument that sets a key of Cargo's configuration."""
    return f"--config={key}={json.dumps(value, ensure_ascii=False, default=str)}"


def value_of(flag: str, arguments: Sequence[str]) -> str | None:
    words = [word for argument in arguments for word in argument.split("=", 1)]
    return words[words.index(flag) + 1] if flag in words[:-1] else None
