"""Paths as the policy compares them: bytes that begin with a slash, on Windows too."""

import os
import sys
from collections.abc import Collection, Iterable, Iterator


def as_key(path: str) -> bytes:
    """`C:\\a` becomes `/C:/a`, and `\\\\host\\a` becomes `/UNC/host/a`."""
    if sys.platform == "win32":
        path = path.removeprefix("\\\\?\\").replace("\\", "/").rstrip("/")
        path = f"/UNC{path[1:]}" if path.startswith("//") else f"/{path}"
    return os.fsencode(path)


def as_path(key: bytes) -> str:
    path = os.fsdecode(key)
    if sys.platform == "win32":
        path = f"/{path[4:]}" if path.startswith("/UNC/") else path[1:]
        path = (f"{path}/" if path.endswith(":") else path).replace("/", "\\")
    return path


def with_parents(path: bytes) -> Iterator[bytes]:
    """`path`, and each folder above it."""
    while path and path != b"/":
        yield path
        path = path.rpartition(b"/")[0]
    yield b"/"


def is_within(path: bytes, trees: Collection[bytes]) -> bool:
    return bool(trees) and any(above in trees for above in with_parents(path))


def outermost(paths: Iterable[bytes]) -> tuple[bytes, ...]:
    unique = set(paths)
    if b"/" in unique:
        return (b"/",)
    return tuple(sorted(path for path in unique if not is_within(os.path.dirname(path), unique)))
