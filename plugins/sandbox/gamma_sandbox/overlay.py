"""Private copies of folders: overlays in a user namespace, whose changes end with the tree."""

import ctypes
import os
import stat
from typing import NamedTuple

from gamma_sandbox import copies, landlock
from gamma_sandbox.calls import Action
from gamma_sandbox.decoding import FileOperation
from gamma_sandbox.libc import LIBC, checked
from gamma_sandbox.paths import is_within, outermost, with_parents
from gamma_sandbox.policy import PathPolicy

_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_BIND, _RECURSIVE, _PRIVATE = 0x1000, 0x4000, 0x40000
_ROOM = b"size=256m"
"""For the changes to one folder, which are held in memory."""
_NEVER_COPIED = (b"/dev", b"/proc", b"/sys")


class OverlayLayout(NamedTuple):
    copied: tuple[bytes, ...]
    """The folders that get an overlay."""
    shared: tuple[bytes, ...]
    """The policy's trees inside those folders. They are mounted back, so that they stay real."""
    compared: tuple[bytes, ...] = ()
    """Those of `copied` that the policy names itself. What is left in them is reported."""

    def is_copy(self, path: bytes) -> bool:
        mount = self._mount_of(path)
        return mount in self.copied and mount not in self.shared

    def obstacle(self, operation: FileOperation, view: bytes) -> bytes | None:
        """The path at which the mounts would make a valid operation fail.

        Such an operation is refused instead, since an unreported failure looks like a kill.
        """
        places = [place for place in operation.places if place]
        mounts = [self._mount_of(place.path) for place in places]
        if len(set(mounts)) > 1:
            return next((p.path for p in places if self.is_copy(p.path)), places[0].path)
        for (path, status), mount in zip(places, mounts, strict=True):
            if path == mount and operation.action in (Action.REMOVE, Action.RENAME):
                return path
            if mount in self.copied:
                moves_folder = (
                    operation.action is Action.RENAME and status and stat.S_ISDIR(status.st_mode)
                )
                # An overlay cannot rename a folder that is also in the real file system.
                if (moves_folder and os.path.lexists(path)) or _is_foreign(path, mount, view):
                    return path
            # A test that ran out of room may clean up before it ends, and so hide the cause.
            if mount in self.compared and copies.is_full(view + mount):
                return mount
        return None

    def _mount_of(self, path: bytes) -> bytes:
        return next(
            (at for at in with_parents(path) if at in self.shared or at in self.copied), b""
        )


def _is_foreign(path: bytes, mount: bytes, view: bytes) -> bool:
    """The namespace knows only our own user and group, so it cannot copy another's files."""
    for at in with_parents(path):
        if at == mount:
            break
        if os.path.lexists(view + at):
            status = os.lstat(view + at)
            if (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid()):
                return True
    return False


def plan(policy: PathPolicy) -> OverlayLayout | None:
    """The folder that holds a private path is copied, so that the path itself can be removed."""
    wanted = {
        landlock.nearest_folder(os.path.dirname(path))[0]
        for path in policy.private
        if not policy.is_in_trees(path)
    }
    # An overlay would hide what is mounted below its folder, so Linux refuses one there.
    above_mounts = {above for mount in _mounts() for above in with_parents(os.path.dirname(mount))}
    own = outermost(at for at in policy.copied if at not in above_mounts and os.path.isdir(at))
    others = (at for at in wanted - above_mounts if not is_within(at, (*_NEVER_COPIED, *own)))
    copied = outermost(others) + own
    # What a build writes must outlast it.
    real = (*policy.trees, *(folder for folder, built_at in policy.builds.items() if not built_at))
    inside = (tree for tree in outermost(set(real) - set(own)) if is_within(tree, copied))
    return OverlayLayout(copied, tuple(filter(os.path.exists, inside)), own) if copied else None


def _mounts() -> list[bytes]:
    with open("/proc/self/mountinfo", "rb") as table:
        fields = [line.split(b" ")[4] for line in table]
    # Spaces and the like are written as octal escapes.
    return [field.decode("unicode_escape").encode("latin-1") for field in fields]


def enter(layout: OverlayLayout) -> list[int]:
    """Moves this process, which must have one thread, to namespaces that have the layout.

    Gives a descriptor of the upper folder, which holds the changes, for each of `compared`.
    """
    user, group, folder = os.geteuid(), os.getegid(), os.getcwdb()
    checked(LIBC.unshare(_NEW_USERS | _NEW_MOUNTS))
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "wb", buffering=0) as file:
            file.write(text.encode())
    _mount(b"none", b"/", None, _RECURSIVE | _PRIVATE)
    # Opened before an overlay hides them. A descriptor also needs no quoting in mount options.
    real = {path: handle(path) for path in layout.copied + layout.shared}
    uppers = {}
    # A folder comes before those inside it, whose mounts it would hide.
    for path in sorted(real):
        if path in layout.copied:
            uppers[path] = _mount_copy(real[path], path)
        if path in layout.shared:
            _mount(real[path], path, None, _BIND | _RECURSIVE)
    # The current folder still refers to what is under the overlay.
    os.chdir(folder)
    return [uppers[path] for path in layout.compared]


def _mount_copy(original: bytes, at: bytes) -> int:
    """Gives a descriptor of the upper folder."""
    _mount(b"tmpfs", at, b"tmpfs", 0, _ROOM)
    store = handle(at)
    os.mkdir(store + b"/upper")
    os.mkdir(store + b"/work")
    os.chmod(store + b"/upper", stat.S_IMODE(os.stat(original).st_mode))
    layers = b"lowerdir=%s,upperdir=%s/upper,workdir=%s/work" % (original, store, store)
    # An overlay works only in part without extended attributes. tmpfs has them from Linux 6.6.
    os.setxattr(store, "user.gamma", b"")
    _mount(b"overlay", at, b"overlay", 0, layers + b",userxattr")
    return os.open(store + b"/upper", os.O_PATH)


def handle(path: bytes) -> bytes:
    """Another path to the same file, which later mounts do not affect. It lasts until `exec`."""
    return b"/proc/self/fd/%d" % os.open(path, os.O_PATH)


def _mount(source: bytes, at: bytes, kind: bytes | None, flags: int, options: bytes = b"") -> None:
    checked(LIBC.mount(source, at, kind, ctypes.c_ulong(flags), options))
