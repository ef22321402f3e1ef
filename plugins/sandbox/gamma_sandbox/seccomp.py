"""A seccomp filter that holds each call that changes or locks a file, or names an address."""

import contextlib
import ctypes
import errno
import fcntl
import os
import struct
from typing import NamedTuple

from gamma_sandbox.calls import AT_EMPTY_PATH, SEND_TO_ADDRESS, WRITING, Action, Call, Machine
from gamma_sandbox.libc import LIBC, checked, syscall

_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _NOTIFY, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_NUMBER_AT, _MACHINE_AT, _ARGUMENTS_AT = 0, 4, 16
_IO_URING_SETUP = 425
_SET_FLAGS, _SET_ATTRIBUTES = 0x40086602, 0x401C5820

_NO_NEW_PRIVILEGES, _SET_FILTER = 38, 1
_KEEP_SPECULATION, _NEW_LISTENER, _WAIT_KILLABLE = 4, 8, 32
_RECEIVE, _SEND, _SET_LISTENER_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_CONTINUE = _WAKE_ON_SAME_CPU = 1

_INSTRUCTION = struct.Struct("=HBBI")
_NOTIFICATION = struct.Struct("=QI4xi12x6Q")
_RESPONSE = struct.Struct("=QqiI")

_Instruction = tuple[int, int, int, int]


class Notification(NamedTuple):
    """A system call that waits for an answer."""

    id: int
    thread: int
    number: int
    arguments: tuple[int, ...]


def program(machine: Machine) -> bytes:
    """The filter, in classic BPF."""
    allow = (_RETURN, 0, 0, _ALLOW)
    code = [(_LOAD, 0, 0, _MACHINE_AT), (_IF_EQUAL, 1, 0, machine.audit_code), allow]
    code.append((_LOAD, 0, 0, _NUMBER_AT))
    # io_uring changes files with no system call for the filter to see.
    code += [(_IF_EQUAL, 0, 1, _IO_URING_SETUP), (_RETURN, 0, 0, _FAIL | errno.ENOSYS)]
    for number, call in machine.calls.items():
        branch = _branch(call, machine.holds_reads)
        code += [(_IF_EQUAL, 0, len(branch), number), *branch]
    return b"".join(_INSTRUCTION.pack(*instruction) for instruction in [*code, allow])


def _branch(call: Call, holds_reads: bool) -> list[_Instruction]:
    notify, allow = (_RETURN, 0, 0, _NOTIFY), (_RETURN, 0, 0, _ALLOW)
    if call.action is Action.LOOK and call.flags is not None:
        # With this flag, it asks about a file that is open already.
        load = (_LOAD, 0, 0, _ARGUMENTS_AT + 8 * call.flags)
        return [load, (_IF_ANY_BIT, 1, 0, AT_EMPTY_PATH), notify, allow]
    if call.action is Action.OPEN and call.flags is not None and not holds_reads:
        load = (_LOAD, 0, 0, _ARGUMENTS_AT + 8 * call.flags)
        return [load, (_IF_ANY_BIT, 0, 1, WRITING | os.O_CREAT), notify, allow]
    if call.action is Action.IOCTL:
        tests = [(_IF_EQUAL, 1, 0, _SET_FLAGS), (_IF_EQUAL, 0, 1, _SET_ATTRIBUTES)]
        return [(_LOAD, 0, 0, _ARGUMENTS_AT + 8), *tests, notify, allow]
    if call.action is Action.SEND_TO:
        # An ordinary `send` has a null address, and is not held.
        halves = [(_LOAD, 0, 0, _ARGUMENTS_AT + 8 * SEND_TO_ADDRESS + half) for half in (0, 4)]
        return [halves[0], (_IF_EQUAL, 0, 2, 0), halves[1], (_IF_EQUAL, 1, 0, 0), notify, allow]
    return [notify]


def forbid_new_privileges() -> None:
    """A thread without privileges must do this before it can restrict itself."""
    checked(LIBC.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0))))


def install(machine: Machine) -> int:
    """Filters the calling thread and whatever it starts. Gives the listener's descriptor."""
    code = program(machine)
    held = ctypes.create_string_buffer(code)
    header = struct.pack("HP", len(code) // _INSTRUCTION.size, ctypes.addressof(held))
    flags = _NEW_LISTENER | _KEEP_SPECULATION
    try:
        # From Linux 5.19, this keeps a signal from interrupting a call that is being checked.
        listener = syscall(machine.seccomp, _SET_FILTER, flags | _WAIT_KILLABLE, header)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        listener = syscall(machine.seccomp, _SET_FILTER, flags, header)
    # Only for speed, and only from Linux 6.6.
    with contextlib.suppress(OSError):
        fcntl.ioctl(listener, _SET_LISTENER_FLAGS, _WAKE_ON_SAME_CPU)
    return listener


def receive(listener: int) -> Notification:
    """Raises `OSError` if the caller has been killed or interrupted meanwhile."""
    fields = _NOTIFICATION.unpack(fcntl.ioctl(listener, _RECEIVE, bytes(_NOTIFICATION.size)))
    return Notification(fields[0], fields[1], fields[2], fields[3:])


def answer(listener: int, request: Notification, error: int) -> None:
    """Fails the call with the errno `error`, or lets it run if that is zero."""
    response = _RESPONSE.pack(request.id, 0, -error, 0 if error else _CONTINUE)
    fcntl.ioctl(listener, _SEND, response)
