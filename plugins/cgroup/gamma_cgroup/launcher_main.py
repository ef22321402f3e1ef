"""The launcher's program: it enters a leaf cgroup, starts a process there, and leaves again.

So the process is in its cgroup from the start. A shell that enters and then execs would cost a
millisecond or two, alter the environment, and report its own failures as exit codes. Gamma cannot
enter the cgroup itself, since all its threads would move too. This runs as a script, and imports
only the standard library and `gamma_sandbox`.
"""

import errno
import fcntl
import marshal
import os
import signal
import socket
import struct
import sys

if __name__ == "__main__":
    sys.path.append(sys.argv[3])

from gamma_sandbox.starter import Command, Starter, adopt_orphans

LENGTH = struct.Struct("=Q")
"""Comes before each marshalled request, and carries the descriptors."""
STARTED = struct.Struct("=i")
"""Zero, or an errno."""
ENDED = struct.Struct("=iQ")
"""The exit code, and the peak resident bytes if they are known."""

_MOST_DESCRIPTORS = 253
_ROUNDING = 1 << 20


def receive(channel: socket.socket, size: int) -> bytes:
    """Exactly `size` bytes."""
    data = b""
    while len(data) < size:
        if not (more := channel.recv(size - len(data))):
            raise ConnectionResetError(errno.ECONNRESET, "the launcher was ended")
        data += more
    return data


def _enter(cgroup: str) -> None:
    descriptor = os.open(f"{cgroup}/cgroup.procs", os.O_WRONLY)
    try:
        os.write(descriptor, b"0")
    finally:
        os.close(descriptor)


def _program(name: str, env: dict[str, str]) -> str:
    """`posix_spawnp` would search our PATH rather than the launch's."""
    if "/" in name:
        return name
    for folder in env.get("PATH", os.defpath).split(":"):
        path = f"{folder or '.'}/{name}"
        if os.access(path, os.X_OK) and not os.access(path + "/", os.F_OK):
            return path
    raise OSError(errno.ENOENT, "not on PATH")


def _start(request: bytes, received: list[int], starter: Starter) -> int:
    leaf, argv, cwd, env, inherit, policy = marshal.loads(request)
    spare: list[int] = []
    try:
        # Above every wanted number, so that putting one in place cannot overwrite another.
        floor = max([2, *inherit]) + 1
        spare.extend(fcntl.fcntl(number, fcntl.F_DUPFD_CLOEXEC, floor) for number in received)
        for number in received:
            os.set_inheritable(number, False)
        places = [(spare[0], 1), (spare[0], 2), *zip(spare[1:], inherit, strict=True)]
        os.chdir(cwd)
        start = starter.prepare(Command(_program(argv[0], env), argv, env, places), policy)
        _enter(leaf)
        return start()
    finally:
        for number in (*received, *spare):
            os.close(number)


def _own_peak(status: int) -> int:
    return int(os.pread(status, 1 << 16, 0).partition(b"VmHWM:")[2].split(None, 1)[0]) << 10


def _serve(channel: socket.socket, idle_cgroup: str, starter: Starter) -> None:
    status, inherited = os.open("/proc/self/status", os.O_RDONLY), 0
    while True:
        header, received, _, _ = socket.recv_fds(channel, LENGTH.size, _MOST_DESCRIPTORS)
        if not header:
            return
        request = receive(channel, *LENGTH.unpack(header))
        pid = failure = 0
        try:
            pid = _start(request, received, starter)
        except (OSError, ValueError) as error:
            failure = getattr(error, "errno", None) or errno.EINVAL
        _enter(idle_cgroup)
        channel.sendall(STARTED.pack(failure))
        if pid:
            ended = 0
            # The others are orphans, of this launch or of those before it.
            while ended != pid:
                ended, ending, used = os.wait4(-1, 0)
            # A child inherits its parent's peak memory, so only a higher peak is its own.
            if (peak := used.ru_maxrss << 10) > inherited:
                inherited = _own_peak(status) + _ROUNDING
            code = os.waitstatus_to_exitcode(ending)
            channel.sendall(ENDED.pack(code, peak if peak > inherited else 0))


if __name__ == "__main__":
    # An inherited SIG_IGN would discard every exit code.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    adopt_orphans()
    os.set_inheritable(int(sys.argv[1]), False)
    _serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2], Starter(sys.argv[5:]))
