"""Reads from a system call's arguments which files or addresses it is about."""

import os
import socket
import struct
from collections.abc import Iterator
from typing import NamedTuple

from gamma_sandbox.addresses import LONGEST_ADDRESS
from gamma_sandbox.caller import AT_FDCWD, Caller, ResolvedPath
from gamma_sandbox.calls import (
    AT_EMPTY_PATH,
    AT_SYMLINK_FOLLOW,
    AT_SYMLINK_NOFOLLOW,
    PATH_ONLY,
    SEND_TO_ADDRESS,
    WRITING,
    Action,
    Call,
    Operand,
)

EXCLUSIVE = os.O_CREAT | os.O_EXCL
_OPEN_HOW = struct.Struct("=QQQ")
_RESOLVE_IN_ROOT = 0x10
_UNIX_FAMILY = struct.pack("=H", socket.AF_UNIX)
_MESSAGE_ADDRESS = struct.Struct("=QI")
_MESSAGE_SIZE, _MOST_MESSAGES = 64, 1024


class FileOperation(NamedTuple):
    action: Action
    """Never `OPEN_HOW` or `IOCTL`, which become `OPEN` and `METADATA`."""
    flags: int
    places: tuple[ResolvedPath | None, ...]
    """Empty if the call changes no file. `None` stands for a file with no path."""


def decode(call: Call, arguments: tuple[int, ...], caller: Caller) -> FileOperation:
    action = Action.METADATA if call.action is Action.IOCTL else call.action
    flags = call.implied if call.flags is None else arguments[call.flags]
    if action is Action.BIND:
        return FileOperation(action, 0, _socket_file(caller, arguments[1], _signed(arguments[2])))
    if action is Action.LOCK:
        return FileOperation(action, 0, (caller.opened(_signed(arguments[0])),))
    if action in (Action.OPEN, Action.OPEN_HOW):
        return _open(call, flags, arguments, caller)
    places: list[ResolvedPath | None] = []
    for operand in call.operands:
        is_subject = action is Action.METADATA or (action is Action.LINK and not places)
        descriptor, address = where(operand, arguments)
        path = caller.text(address) if address else b""
        if is_subject and not path and (flags & AT_EMPTY_PATH or not address):
            places.append(caller.opened(descriptor))
        else:
            follow = is_subject and (path.endswith((b"/", b"/.")) or _follows(action, flags))
            places.append(caller.resolve(descriptor, path, follow=follow))
    return FileOperation(action, flags, tuple(places))


def _open(call: Call, flags: int, arguments: tuple[int, ...], caller: Caller) -> FileOperation:
    manner = 0
    if call.action is Action.OPEN_HOW:
        flags, _, manner = _OPEN_HOW.unpack(caller.read(flags, _OPEN_HOW.size))
    if changes_nothing(flags):
        return FileOperation(Action.OPEN, flags, ())
    descriptor, address = where(call.operands[0], arguments)
    path = caller.text(address)
    follow = open_follows(path, flags)
    place = caller.resolve(descriptor, path, follow=follow, is_root=bool(manner & _RESOLVE_IN_ROOT))
    return FileOperation(Action.OPEN, flags, (place,))


def changes_nothing(open_flags: int) -> bool:
    return bool(open_flags & PATH_ONLY) or not open_flags & (WRITING | os.O_CREAT)


def open_follows(path: bytes, flags: int) -> bool:
    stays = flags & os.O_NOFOLLOW or flags & EXCLUSIVE == EXCLUSIVE
    return path.endswith((b"/", b"/.")) or not stays


def addresses(call: Call, arguments: tuple[int, ...], caller: Caller) -> Iterator[bytes]:
    """The socket addresses to which a call binds, connects or sends."""
    if call.action in (Action.BIND, Action.CONNECT, Action.SEND_TO):
        position = SEND_TO_ADDRESS if call.action is Action.SEND_TO else 1
        named = [arguments[position : position + 2]]
    else:
        count = 1 if call.action is Action.SEND_MESSAGE else _signed(arguments[2])
        starts = (arguments[1] + n * _MESSAGE_SIZE for n in range(min(count, _MOST_MESSAGES)))
        named = [_MESSAGE_ADDRESS.unpack(caller.read(at, _MESSAGE_ADDRESS.size)) for at in starts]
    for address, size in named:
        if address and _signed(size) > 0:
            yield caller.read(address, min(_signed(size), LONGEST_ADDRESS))


def _follows(action: Action, flags: int) -> bool:
    if action is Action.LINK:
        return bool(flags & AT_SYMLINK_FOLLOW)
    return not flags & AT_SYMLINK_NOFOLLOW


def where(operand: Operand, arguments: tuple[int, ...]) -> tuple[int, int]:
    """The descriptor, and the address of the path or zero."""
    descriptor = AT_FDCWD if operand.descriptor is None else _signed(arguments[operand.descriptor])
    return descriptor, 0 if operand.path is None else arguments[operand.path]


def _signed(argument: int) -> int:
    """A C `int`, which uses only the lower half of its register."""
    return (argument & 0x7FFFFFFF) - (argument & 0x80000000)


def _socket_file(caller: Caller, address: int, size: int) -> tuple[ResolvedPath | None, ...]:
    if not len(_UNIX_FAMILY) < size <= LONGEST_ADDRESS:
        return ()
    name = caller.read(address, size)
    # An abstract socket's name starts with a zero, and makes no file.
    path = name[len(_UNIX_FAMILY) :].partition(b"\0")[0]
    if not path or not name.startswith(_UNIX_FAMILY):
        return ()
    return (caller.resolve(AT_FDCWD, path, follow=False),)
