"""A program that starts one test at a time, and kills every process that the test leaves behind.

It adopts every orphan, so it knows which test each belongs to. It also kills them when its socket
closes, which happens however Gamma dies. It runs without `site`, so it imports only the standard
library and `gamma_sandbox`.
"""

import contextlib
import fcntl
import marshal
import os
import select
import signal
import socket
import struct
import sys
from typing import Any

if __name__ == "__main__":
    sys.path.append(sys.argv[1])

from gamma_sandbox.starter import Command, Starter, adopt_orphans

_LENGTH = struct.Struct("=I")
_MOST_DESCRIPTORS = 16


def send(channel: socket.socket, message: Any, descriptors: tuple[int, ...] = ()) -> None:
    body = marshal.dumps(message)
    socket.send_fds(channel, [_LENGTH.pack(len(body))], descriptors)
    channel.sendall(body)


def receive(channel: socket.socket) -> tuple[Any, list[int]]:
    head, descriptors, _, _ = socket.recv_fds(channel, _LENGTH.size, _MOST_DESCRIPTORS)
    wanted = _LENGTH.unpack(head)[0] if head else 1
    body = b""
    while len(body) < wanted:
        if not (more := channel.recv(wanted - len(body))):
            raise ConnectionError("the connection between Gamma and its reaper process has closed")
        body += more
    return marshal.loads(body), descriptors


def _start(request: Any, descriptors: list[int], starter: Starter) -> int:
    program, argv, cwd, env, numbers, policy = request
    # Move them above the numbers that they will get, so that none overwrites another.
    moved = [fcntl.fcntl(d, fcntl.F_DUPFD_CLOEXEC, max([2, *numbers]) + 1) for d in descriptors]
    for descriptor in descriptors:
        os.close(descriptor)
    try:
        os.chdir(cwd)
        pairs = list(zip([moved[0], *moved], [1, 2, *numbers], strict=True))
        return starter.prepare(Command(program, argv, env, pairs), policy)()
    finally:
        for descriptor in moved:
            os.close(descriptor)


def _children() -> list[int]:
    found = []
    for name in filter(str.isdecimal, os.listdir("/proc")):  # noqa: PTH208
        with contextlib.suppress(OSError), open(f"/proc/{name}/stat", "rb") as file:  # noqa: PTH123
            if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(name))
    return found


def _wait_and_reap(leader: int, channel: socket.socket, woken: int) -> tuple[int | None, float]:
    """Waits until the leader ends or Gamma sends a message, then kills and reaps every child."""
    exit_code, cpu, ending = None, 0.0, False
    while True:
        try:
            pid, status, used = os.wait4(-1, os.WNOHANG)
        except ChildProcessError:
            with contextlib.suppress(OSError):
                os.killpg(leader, signal.SIGKILL)
            return exit_code, cpu
        if pid:
            cpu += used.ru_utime + used.ru_stime
            if pid == leader:
                exit_code, ending = os.waitstatus_to_exitcode(status), True
            continue
        for target in (
            [-leader, *(_children() if sys.platform == "linux" else ())] if ending else ()
        ):
            with contextlib.suppress(OSError):
                os.kill(target, signal.SIGKILL)
        ready = select.select([woken] if ending else [woken, channel.fileno()], [], [], 0.05)[0]
        ending = ending or channel.fileno() in ready
        if woken in ready:
            os.read(woken, 4096)


def main() -> None:
    adopt_orphans()
    starter = Starter(sys.argv[3:])
    channel = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    while True:
        request, descriptors = receive(channel)
        # `None` asks for a stop, and may come when the test has just ended.
        if request is None:
            continue
        try:
            leader = _start(request, descriptors, starter)
        except OSError as error:
            send(channel, error.errno)
            continue
        with contextlib.suppress(OSError):
            send(channel, 0)
        send(channel, _wait_and_reap(leader, channel, woken))


if __name__ == "__main__":
    with contextlib.suppress(ConnectionError):
        main()
