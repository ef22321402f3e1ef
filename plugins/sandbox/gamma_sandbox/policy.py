"""A write policy in the form that the supervisor looks paths up in."""

import errno
import marshal
import os
from collections.abc import Collection, Iterable, Iterator

_SHARED_MEMORY = b"/dev/shm"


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


def encode(
    enforced: bool,
    *groups: Iterable[str],
    builds: Collection[tuple[str, int]] = (),
    read_only: Iterable[str] = (),
) -> bytes:
    """`groups` are the trees, known trees, known paths, known folders and private paths."""
    groups += ([folder for folder, _ in builds], read_only)
    encoded = [[os.fsencode(os.path.normpath(path)) for path in group] for group in groups]
    for path in (path for group in encoded for path in group):
        if not path.startswith(b"/") or b"\0" in path:
            raise OSError(errno.EINVAL, "a write policy needs absolute paths", os.fsdecode(path))
    return marshal.dumps((enforced, [time for _, time in builds], *encoded))


class PathPolicy:
    """The fields mean what those of Gamma's `WritePolicy` do."""

    def __init__(self, encoded: bytes, given: Iterable[bytes] = ()) -> None:
        """`given` are the files that the tree inherits open. It may open them again."""
        enforced, times, *groups = marshal.loads(encoded)
        trees, known_trees, known_paths, known_folders, private, builds, read_only = groups
        self.read_only = frozenset[bytes](read_only)
        self.builds: dict[bytes, int] = dict(zip(builds, times, strict=True))
        self.enforced: bool = enforced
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
