"""All but libproc works on any POSIX host, so these run there with the resident size for it."""

import contextlib
import ctypes
import os
import pickle
import signal
import subprocess
import sys
import time

import psutil
import pytest

from gamma_framework.api import Launch, WritePolicy
from gamma_macos import MacContainment, descendants, libproc, seatbelt
from gamma_sandbox.backend import policy_of

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs sessions")

# The child has neither its parent's session nor its environment, so only parentage finds it.
ESCAPE = """import subprocess
child = subprocess.Popen(["/bin/sleep", "120"], start_new_session=True, env={})
print(child.pid, flush=True)
child.wait()"""
DAEMON = """import subprocess
print(subprocess.Popen(["/bin/sleep", "120"], start_new_session=True).pid)"""


def resident(pid):
    return psutil.Process(pid).memory_info().rss


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def printed_pid(folder):
    out = folder / "out"
    eventually(lambda: out.exists() and out.read_text().endswith("\n"))
    return int(out.read_text())


def is_gone(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def backend():
    with contextlib.closing(MacContainment(resident)) as containment:
        yield containment


def spawn(backend, folder, code):
    with (folder / "out").open("wb") as output:
        launch = Launch((sys.executable, "-c", code), str(folder), dict(os.environ))
        return backend.spawn(launch, output.fileno(), [], None)


def test_it_is_available_only_on_macos_and_never_sealed():
    support = MacContainment().probe()
    assert (support.available, support.sealed) == (sys.platform == "darwin", False)


def test_the_footprint_is_read_where_the_header_puts_it():
    assert (ctypes.sizeof(libproc._Rusage), libproc._Rusage.phys_footprint.offset) == (96, 72)


def test_it_pickles_while_in_use(tmp_path):
    with contextlib.closing(MacContainment()) as backend:
        spawn(backend, tmp_path, "").close()
        pickle.loads(pickle.dumps(backend)).close()


def test_closing_ends_an_orphan_in_another_group(backend, tmp_path):
    code = "import subprocess as s; print(s.Popen(['sleep', '120'], process_group=0).pid); exit(3)"
    tree = spawn(backend, tmp_path, code)
    assert tree.wait(60) == 3
    assert tree.close().cpu > 0
    assert is_gone(printed_pid(tmp_path))


def test_closing_ends_a_child_in_another_session(backend, tmp_path):
    tree = spawn(backend, tmp_path, ESCAPE)
    child = printed_pid(tmp_path)
    tree.close()
    assert is_gone(child)


def test_a_daemon_that_no_search_saw_ends_with_the_campaign(backend, tmp_path):
    tree = spawn(backend, tmp_path, DAEMON)
    assert tree.wait(60) == 0
    tree.close()
    backend.close()
    assert is_gone(printed_pid(tmp_path))


def test_memory_is_the_sum_of_the_members_footprints(tmp_path):
    with contextlib.closing(MacContainment(lambda pid: 1000)) as backend:
        tree = spawn(backend, tmp_path, ESCAPE)
        printed_pid(tmp_path)
        assert tree.usage().memory == 2000
        tree.close()


def test_the_watchdog_ends_the_tree_when_gammas_group_is_killed(tmp_path):
    code = f"""import os, sys, gamma_macos, gamma_framework.api as api
out = open("out", "wb")
launch = api.Launch((sys.executable, "-c", {ESCAPE!r}), ".", dict(os.environ))
gamma_macos.MacContainment().spawn(launch, out.fileno(), [], None).wait(120)"""
    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=tmp_path, stdout=subprocess.PIPE, start_new_session=True
    ) as gamma:
        try:
            child = printed_pid(tmp_path)
            started = [process.pid for process in psutil.Process(gamma.pid).children(True)]
        finally:
            os.killpg(gamma.pid, signal.SIGKILL)
        gamma.communicate(timeout=60)
    assert child in started
    eventually(lambda: all(map(is_gone, started)))


def test_a_launch_gets_its_folder_descriptors_session_and_default_signals(backend, tmp_path):
    reader, writer = os.pipe()
    script = f"pwd; echo inherited >/dev/fd/{writer}; kill -PIPE -$$"
    with (tmp_path / "out").open("wb") as output:
        launch = Launch(("sh", "-c", script), str(tmp_path), {"PATH": os.defpath})
        tree = backend.spawn(launch, output.fileno(), [writer], None)
        with pytest.raises(FileNotFoundError):
            backend.spawn(Launch(("./absent",), str(tmp_path), {}), output.fileno(), [], None)
    assert tree.wait(60) == -signal.SIGPIPE
    tree.close()
    os.close(writer)
    with os.fdopen(reader) as pipe:
        assert pipe.read() == "inherited\n"
    assert (tmp_path / "out").read_text() == f"{tmp_path.resolve()}\n"


def test_a_launch_soon_after_another_lists_the_processes_only_when_it_ends(
    backend, tmp_path, monkeypatch
):
    monkeypatch.setattr(descendants, "_RECENT_SECONDS", 600)
    spawn(backend, tmp_path, "").close()
    listings, pids = [], psutil.pids
    monkeypatch.setattr(psutil, "pids", lambda: listings.append(1) or pids())
    tree = spawn(backend, tmp_path, "")
    assert tree.wait(60) == 0
    tree.close()
    assert len(listings) == 1


def test_the_rules_for_sandbox_exec_end_with_what_is_read_only_and_then_the_scratch():
    policy = WritePolicy(('/a "b"',), known_paths=("/log",), read_only=("/data",))
    last = '(deny file-write* (subpath "/data"))(allow file-write* (subpath "/a \\"b\\""))'
    enforced = seatbelt.profile(policy_of(policy, {}))
    assert enforced.startswith("(version 1)(allow default)(deny file-write*)(allow file-write* ")
    assert '(literal "/log")' in enforced
    assert enforced.endswith(last)
    watching = policy_of(WritePolicy(policy.trees, False, read_only=policy.read_only), {})
    assert seatbelt.profile(watching) == f"(version 1)(allow default){last}"
    assert "deny" not in seatbelt.profile(policy_of(WritePolicy(policy.trees, False), {}))


def test_the_loaders_variables_are_set_inside_sandbox_exec():
    env = {"DYLD_INSERT_LIBRARIES": "/library", "HOME": "/home"}
    argv, others = seatbelt.confined(["/test", "name"], env, policy_of(WritePolicy(()), {}))
    assert argv[3:] == ["/usr/bin/env", "DYLD_INSERT_LIBRARIES=/library", "/test", "name"]
    assert others == {"HOME": "/home"}
