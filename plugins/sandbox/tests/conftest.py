import os
import sys
from pathlib import Path

import pytest
from host import need

from gamma_cgroup import ControlGroups
from gamma_framework.api import Launch, WritePolicy
from gamma_framework.testing import subjects
from gamma_pgroup import ProcessGroups

BACKENDS = {"cgroup": ControlGroups, "pgroup": ProcessGroups}
PRELUDE = """
import ctypes, socket, struct
libc = ctypes.CDLL(None, use_errno=True)
def call(number, *words):
    words = [ctypes.c_long(word) if isinstance(word, int) else word for word in words]
    if libc.syscall(number, *words) < 0:
        raise OSError(ctypes.get_errno(), "")
def at(path):
    return os.open(path, os.O_RDONLY)
"""


class Site:
    """`scratch` may change. `user` holds the user's files, and is where a launch starts."""

    def __init__(self, backend, top):
        self.backend, self.top = backend, top
        self.scratch, self.user = top / "work/scratch", top / "home/user"
        self.scratch.mkdir(parents=True)
        (self.user / "folder").mkdir(parents=True)
        (self.user / "empty").mkdir()
        for name in ("file", "other", "folder/inner"):
            (self.user / name).write_text("original")
        (self.user / "link").symlink_to("file")
        (self.scratch / "own").write_text("own")
        (self.scratch / "out").symlink_to(self.user)
        (top / "log").mkdir()
        self.output = top / "log/output"

    def paths(self, *names):
        return tuple(str(self.user / name) for name in names)

    def policy(self, enforced=True, **groups):
        paths = {field: self.paths(*names) for field, names in groups.items()}
        return WritePolicy((str(self.scratch),), enforced, **paths)

    def state(self):
        return {
            path: (path.lstat()[:7], path.lstat().st_ctime_ns, path.is_file() and path.read_bytes())
            for path in (self.user, *self.user.rglob("*"))
        }

    def start(self, policy, *argv):
        launch = Launch(argv, str(self.user), {"PATH": os.defpath, "S": str(self.scratch)}, policy)
        self.output.write_bytes(b"")
        with self.output.open("ab") as output:
            return self.backend.spawn(launch, output.fileno(), [], None)

    def run(self, policy, *argv):
        """The lines of its output, and its writes."""
        tree = self.start(policy, *argv)
        try:
            assert tree.wait(60) is not None
        finally:
            writes = tree.close().writes
        return self.output.read_text().splitlines(), writes

    def attempt(self, policy, *steps):
        """`ok` or an errno's name for each Python statement, and the writes. `S` is the scratch."""
        setup = f"{PRELUDE}S = {str(self.scratch)!r}"
        lines, writes = self.run(policy, sys.executable, "-ISBc", subjects.ATTEMPT, setup, *steps)
        assert lines[0] == "ok", lines
        return lines[1:], writes


@pytest.fixture(scope="module", params=BACKENDS)
def backend(request):
    backend = BACKENDS[request.param]()
    support = backend.probe()
    need(request.param, support.available)
    need("seccomp", bool(support.files))
    yield backend
    backend.close()


@pytest.fixture
def site(backend, tmp_path):
    return Site(backend, Path(tmp_path).resolve())
