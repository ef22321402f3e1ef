import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from attrs import evolve
from host import need

from gamma_cgroup import ControlGroups
from gamma_framework.api import Launch, WritePolicy
from gamma_framework.testing import subjects
from gamma_macos import MacContainment
from gamma_pgroup import ProcessGroups

BACKENDS = {"cgroup": ControlGroups, "pgroup": ProcessGroups}
INTERPOSER = Path(__file__).parents[3] / "gamma_rt/interposer/src/lib.rs"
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
        self.library = getattr(backend, "library", "")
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
        policy = policy and evolve(policy, interposer=self.library)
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


@pytest.fixture(scope="session")
def library():
    # The path must leave room for a socket's name.
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/gamma_interposer.so"
        options = ["--edition=2021", "--crate-type=cdylib", "-Cpanic=abort"]
        subprocess.run(["rustc", INTERPOSER, *options, "-o", path], check=True)
        yield path


@pytest.fixture(scope="module")
def backend(request):
    """`interposer` is `pgroup`, with that library in place of seccomp. `macos` uses it too."""
    others = {"interposer": ProcessGroups, "macos": lambda: MacContainment(lambda _: 0)}
    backend = (BACKENDS | others)[request.param]()
    support = backend.probe()
    if request.param in others:
        need("linux", sys.platform == "linux")
        backend.library = request.getfixturevalue("library")
    else:
        need(request.param, support.available)
        need("seccomp", "seccomp" in support.files)
    yield backend
    backend.close()


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        names = getattr(metafunc.module, "BACKENDS", BACKENDS)
        metafunc.parametrize("backend", list(names), indirect=True, scope="module")


@pytest.fixture
def site(backend, tmp_path):
    return Site(backend, Path(tmp_path).resolve())
