"""Starts a process inside a job. `subprocess` can only start one outside it."""

import contextlib
import errno
import msvcrt
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from ctypes import (
    Array,
    addressof,
    byref,
    c_size_t,
    create_string_buffer,
    create_unicode_buffer,
    sizeof,
)
from ctypes.wintypes import BOOL, HANDLE
from pathlib import Path

from gamma_framework.api import Launch
from gamma_jobobject import watching, win32

assert sys.platform == "win32"

_SUSPENDED, _UNICODE_ENVIRONMENT, _EXTENDED_STARTUP = 0x4, 0x400, 0x80000
# In its own process group a test does not get Ctrl-C, which would look like a test failure.
_FLAGS = _SUSPENDED | _UNICODE_ENVIRONMENT | _EXTENDED_STARTUP | subprocess.CREATE_NEW_PROCESS_GROUP
_HANDLE_LIST, _JOB_LIST = 0x20002, 0x2000D
_THIS_PROCESS, _SAME_ACCESS = -1, 2
_NO_DIALOGS = 0x8003


def start(launch: Launch, output: int, job: int, watch: watching.PipeWatch | None) -> int:
    """Returns the process's handle. It is created inside the job, so it can never outlive Gamma."""
    # A child inherits this mode. Without it, a missing DLL opens a dialog that waits for a click.
    win32.set_error_mode(win32.get_error_mode() | _NO_DIALOGS)
    env = watch.env if watch else launch.env
    variables = {name.upper(): (name, value) for name, value in env.items()}
    block = "".join(f"{name}={value}\0" for _, (name, value) in sorted(variables.items()))
    search = variables.get("PATH", ("", ""))[1]
    program = _program(launch, search)
    command = subprocess.list2cmdline([program, *launch.argv[1:]])
    started = win32.Started()
    with (
        Path(os.devnull).open("rb") as empty,
        _inheritable(empty.fileno()) as stdin,
        _inheritable(output) as stdout,
        _attributes(
            {_HANDLE_LIST: (HANDLE * 2)(stdin, stdout), _JOB_LIST: (HANDLE * 1)(job)}
        ) as listed,
    ):
        startup = win32.Startup(size=sizeof(win32.Startup), flags=subprocess.STARTF_USESTDHANDLES)
        startup.stdin, startup.stdout, startup.stderr = stdin, stdout, stdout
        startup.attributes = listed
        win32.create_process(
            None,
            create_unicode_buffer(command),
            None,
            None,
            True,
            _FLAGS,
            f"{block}\0\0".encode("utf-16-le", "surrogatepass"),
            launch.cwd,
            byref(startup),
            byref(started),
        )
    try:
        win32.is_in_job(started.process, job, byref(inside := BOOL()))
        if not inside:
            raise OSError(errno.EPERM, "Windows did not put the process in its job")
        if watch:
            watch.load(program, started.process, started.thread)
        win32.resume(started.thread)
    except BaseException:
        win32.end_process(started.process, 1)
        win32.close(started.process)
        raise
    finally:
        win32.close(started.thread)
    return int(started.process)


def _program(launch: Launch, search: str) -> str:
    """Finds the program on the launch's `PATH`. Windows would search Gamma's folder and `PATH`."""
    name = launch.argv[0]
    if Path(name).name != name:
        return str(Path(launch.cwd, name))
    return shutil.which(name, path=search) or name


@contextlib.contextmanager
def _inheritable(descriptor: int) -> Iterator[int | None]:
    original, copy = msvcrt.get_osfhandle(descriptor), HANDLE()
    win32.duplicate(_THIS_PROCESS, original, _THIS_PROCESS, byref(copy), 0, True, _SAME_ACCESS)
    try:
        yield copy.value
    finally:
        win32.close(copy)


@contextlib.contextmanager
def _attributes(values: Mapping[int, Array[HANDLE]]) -> Iterator[int]:
    win32.start_attributes(None, len(values), 0, byref(size := c_size_t()))
    buffer = create_string_buffer(size.value)
    win32.start_attributes(buffer, len(values), 0, byref(size))
    try:
        for attribute, value in values.items():
            win32.set_attribute(buffer, 0, attribute, value, sizeof(value), None, None)
        yield addressof(buffer)
    finally:
        win32.delete_attributes(buffer)
