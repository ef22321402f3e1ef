"""A write policy in the form that the supervisor looks paths up in."""

import errno
import marshal
import os
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Protocol

from gamma_sandbox.paths import as_key, outermost, with_parents

_SHARED_MEMORY = b"/dev/shm"
_Paths = tuple[str, ...]


class PolicyFields(Protocol):
    """The fields of Gamma's `WritePolicy`, which this package cannot import."""

    @property
    def trees(self) -> _Paths: ...
    @property
    def enforced(self) -> bool: ...
    @property
    def known_trees(self) -> _Paths: ...
    @property
    def known_paths(self) -> _Paths: ...
    @property
    def known_folders(self) -> _Paths: ...
    @property
    def private(self) -> _Paths: ...
    @property
    def builds(self) -> tuple[tuple[str, int], ...]: ...
    @property
    def read_only(self) -> _Paths: ...
    @property
    def offline(self) -> bool: ...
    @property
    def interposer(self) -> str: ...
    @property
    def allows_unwatched(self) -> bool: ...
    @property
    def temporary(self) -> str: ...
    @property
    def copied(self) -> _Paths: ...
    @property
    def unread(self) -> _Paths: ...
    def __hash__(self) -> int: ...


@lru_cache(maxsize=256)
def encode_fields(policy: PolicyFields) -> bytes:
    known = policy.known_trees, policy.known_paths, policy.known_folders
    return encode(
        policy.enforced,
        *(policy.trees, *known, policy.private),
        builds=policy.builds,
        read_only=policy.read_only,
        offline=policy.offline,
        allows_unwatched=policy.allows_unwatched,
        temporary=policy.temporary,
        copied=policy.copied,
        unread=policy.unread,
    )


def encode(
    enforced: bool,
    *groups: Collection[str],
    builds: Collection[tuple[str, int]] = (),
    read_only: Collection[str] = (),
    offline: bool = False,
    allows_unwatched: bool = False,
    temporary: str = "",
    copied: Collection[str] = (),
    unread: Collection[str] = (),
) -> bytes:
    """`groups` are the trees, known trees, known paths, known folders and private paths."""
    groups += (
        [folder for folder, _ in builds],
        read_only,
        [temporary] if temporary else [],
        copied,
        unread,
    )
    for path in (path for group in groups for path in group):
        if not os.path.isabs(path) or "\0" in path:
            raise OSError(errno.EINVAL, "a write policy needs absolute paths", path)
    encoded = [[as_key(os.path.normpath(path)) for path in group] for group in groups]
    times = [time for _, time in builds]
    return marshal.dumps((enforced, offline, allows_unwatched, times, *encoded))


class PathPolicy:
    """The fields mean what those of Gamma's `WritePolicy` do."""

    def __init__(self, encoded: bytes, given: Iterable[bytes] = ()) -> None:
        """`given` are the files that the tree inherits open. It may open them again."""
        enforced, offline, allows_unwatched, times, *groups = marshal.loads(encoded)
        trees, known_trees, known_paths, known_folders, private, *others = groups
        builds, read_only, temporary, copied, unread = others
        self.unread: tuple[bytes, ...] = tuple(unread)
        self.temporary: bytes = temporary[0] if temporary else b""
        self.copied: tuple[bytes, ...] = tuple(copied)
        self.read_only = frozenset[bytes](read_only)
        self.builds: dict[bytes, int] = dict(zip(builds, times, strict=True))
        self.enforced: bool = enforced
        self.offline: bool = offline
        self.allows_unwatched: bool = allows_unwatched or not enforced
        self.given = frozenset(given)
        self.trees = self.given | frozenset[bytes](trees)
        self.known_trees = frozenset[bytes](known_trees)
        self.known_paths = frozenset[bytes](known_paths)
        self.known_folders = frozenset([*known_folders, os.path.realpath(_SHARED_MEMORY)])
        self.private: tuple[bytes, ...] = tuple(private)
        self.above_trees = {
            above for tree in self.trees | self.known_trees for above in with_parents(tree)
        }
        """Folders that may be made, since a tree that does not exist yet needs them."""
        # To remove a path or to make it again is a change of the folder that holds it.
        parents = map(os.path.dirname, self.trees | self.known_trees | self.known_paths)
        self.writable_folders = outermost([*parents, *self.known_folders, *builds])
        """Every allowed change is below one of these."""
        self._prefixes = tuple(tree.rstrip(b"/") + b"/" for tree in self.trees)

    def built_at(self, path: bytes) -> int | None:
        """The time of the build that holds `path`, if one does."""
        return next((self.builds[at] for at in with_parents(path) if at in self.builds), None)

    def is_in_trees(self, path: bytes) -> bool:
        return (path + b"/").startswith(self._prefixes)


parsed = lru_cache(maxsize=32)(PathPolicy)
