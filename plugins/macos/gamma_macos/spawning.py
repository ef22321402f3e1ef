"""Starts a process with `posix_spawn`.

`subprocess` would fork all of Gamma in order to change the folder, and `os.posix_spawn` cannot
change it.
"""

import contextlib
import ctypes
import fcntl
import functools
import os
import signal
import sys
from collections.abc import Iterable, Mapping, Sequence

assert sys.platform != "win32"

_DEFAULT_SIGNALS = 0x4
# On macOS, the second flag closes every descriptor that no action names.
_SESSION = 0x400 | 0x4000 if sys.platform == "darwin" else 0x80
_OPAQUE = ctypes.c_uint64 * 64
"""Room for any C library's file actions, attributes or set of signals."""


def spawn(
    argv: Sequence[str], cwd: str, env: Mapping[str, str], output: int, inherit: Sequence[int]
) -> int:
    """The id of the leader of a new session. `argv[0]` must be a whole path."""
    libc, actions, attributes, signals = _libc(), _OPAQUE(), _OPAQUE(), _OPAQUE()
    with contextlib.ExitStack() as undo:
        _check(libc.posix_spawn_file_actions_init(actions))
        undo.callback(libc.posix_spawn_file_actions_destroy, actions)
        _check(libc.posix_spawnattr_init(attributes))
        undo.callback(libc.posix_spawnattr_destroy, attributes)
        empty = undo.enter_context(open(os.devnull, "rb")).fileno()  # noqa: PTH123
        for ours, number in ((empty, 0), (output, 1), (output, 2), *((n, n) for n in inherit)):
            # Above every wanted number, so that putting one in place cannot overwrite another.
            copy = fcntl.fcntl(ours, fcntl.F_DUPFD_CLOEXEC, max([2, *inherit]) + 1)
            undo.callback(os.close, copy)
            _check(libc.posix_spawn_file_actions_adddup2(actions, copy, number))
        _check(libc.posix_spawn_file_actions_addchdir_np(actions, os.fsencode(cwd)))
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            libc.sigaddset(signals, int(ignored_by_python))
        _check(libc.posix_spawnattr_setsigdefault(attributes, signals))
        _check(libc.posix_spawnattr_setflags(attributes, _SESSION | _DEFAULT_SIGNALS))
        words, variables = _texts(argv), _texts(f"{name}={value}" for name, value in env.items())
        pid = ctypes.c_int()
        failure = libc.posix_spawn(
            ctypes.byref(pid), words[0], actions, attributes, words, variables
        )
        _check(failure, argv[0])
    return pid.value


def _texts(texts: Iterable[str]) -> "ctypes.Array[ctypes.c_char_p]":
    encoded = [*map(os.fsencode, texts), None]
    return (ctypes.c_char_p * len(encoded))(*encoded)


def _check(number: int, *path: str) -> None:
    if number:
        raise OSError(number, os.strerror(number), *path)


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)
