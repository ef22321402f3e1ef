import errno
import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from host import need

from gamma_cgroup import ControlGroups, host
from gamma_cgroup.leaf import Leaf
from gamma_framework.api import Launch

ESCAPEE = "(trap '' TERM; exec setsid sleep 60) & echo $!"


@pytest.fixture
def backend(monkeypatch):
    monkeypatch.delenv("XDG_RUNTIME_DIR", raising=False)
    backend = ControlGroups()
    need("cgroup", backend.probe().available)
    yield backend
    backend.close()
    assert not cgroups_of(os.getpid())


@pytest.fixture
def start(backend, tmp_path):
    def start(*argv, env=os.environ, inherit=(), cwd=tmp_path):
        with (tmp_path / "out").open("wb") as output:
            return backend.spawn(Launch(argv, str(cwd), dict(env)), output.fileno(), inherit, None)

    return start


@pytest.fixture
def run(start, tmp_path):
    def run(*argv, **options):
        tree = start(*argv, **options)
        try:
            return tree.wait(60), (tmp_path / "out").read_bytes()
        finally:
            tree.close()

    return run


def cgroups_of(pid):
    return list(host.inspect_own_cgroup().folder.glob(f"gamma-{pid}-*"))


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_probing_leaves_the_host_as_it_was(backend):
    before = Path("/proc/self/cgroup").read_text()
    assert ControlGroups().probe().sealed
    assert not cgroups_of(os.getpid())
    assert Path("/proc/self/cgroup").read_text() == before


def test_the_environment_arrives_exactly_however_large(run):
    env = {"CARGO_BIN_EXE_my-tool": "a b\n$c", "RAW": "\udcff"}
    env |= {f"BIG{number}": "x" * 100_000 for number in range(5)}
    expected = "".join(f"{name}={value}\0" for name, value in env.items())
    assert run("env", "-0", env=env) == (0, os.fsencode(expected))


def test_only_the_named_descriptors_are_inherited(run, tmp_path):
    with (tmp_path / "a").open("wb") as first, (tmp_path / "b").open("wb") as second:
        numbers = [second.fileno(), first.fileno()]
        _, listing = run("sh", "-c", "ls /proc/$$/fd; :", inherit=numbers)
        assert set(map(int, listing.split())) == {0, 1, 2, *numbers}
        _, names = run("readlink", *(f"/proc/self/fd/{n}" for n in [0, *numbers]), inherit=numbers)
    assert names.decode().split() == [os.devnull, second.name, first.name]


@pytest.mark.parametrize(
    ("script", "code"), [("exit 127", 127), ("kill -PIPE $$", -13), ("kill -KILL 0", -9)]
)
def test_exit_codes_and_signals_are_reported_unchanged(run, script, code):
    assert run("sh", "-c", script)[0] == code


def test_a_failure_to_start_is_an_error_and_not_an_exit_code(run, tmp_path):
    (tmp_path / "plain").write_text("")
    (tmp_path / "garbage").write_text("exit 1")
    (tmp_path / "garbage").chmod(0o755)
    for program, cwd, number in [
        ("./absent", tmp_path, errno.ENOENT),
        ("./plain", tmp_path, errno.EACCES),
        ("./garbage", tmp_path, errno.ENOEXEC),
        ("./a\0b", tmp_path, errno.EINVAL),
        ("true", tmp_path / "absent", errno.ENOENT),
    ]:
        with pytest.raises(OSError, match=os.strerror(number)):
            run(program, cwd=cwd)
    assert run("true") == (0, b"")


def test_a_launch_that_cannot_enter_its_leaf_does_not_run(run, tmp_path, monkeypatch):
    outside = Leaf(str(tmp_path / "no cgroup"), has_memory=False)
    monkeypatch.setattr("gamma_cgroup.run_cgroup.RunCgroup.take_leaf", lambda _: outside)
    with pytest.raises(FileNotFoundError):
        run("touch", "ran")
    assert not (tmp_path / "ran").exists()


def test_losing_the_launcher_is_an_error_and_the_next_launch_works(run):
    with pytest.raises(OSError, match="launcher"):
        run("sh", "-c", "sleep 0.1; kill -KILL $PPID; sleep 60")
    assert run("true") == (0, b"")


def test_closing_ends_a_child_that_left_the_session(start, tmp_path):
    tree = start("sh", "-c", ESCAPEE)
    assert tree.wait(60) == 0
    escapee = int((tmp_path / "out").read_text())
    assert tree.members() == [escapee]
    tree.close()
    eventually(lambda: gone(escapee))


def test_a_nested_cgroup_is_listed_and_removed(start):
    tree = start("sleep", "60")
    (pid,) = tree.members()
    assert os.getsid(pid) == pid
    (leaf,) = [leaf for run_cgroup in cgroups_of(os.getpid()) for leaf in run_cgroup.glob("0")]
    (leaf / "a/b").mkdir(parents=True)
    (leaf / "a/b/cgroup.procs").write_text(str(pid))
    assert (tree.wait(0), tree.members()) == (None, [pid])
    tree.close()
    assert gone(pid)
    assert not leaf.exists()


def test_usage_covers_descendants_and_starts_afresh(start):
    code = "import time\nheld = b'x' * (64 << 20)\nwhile time.process_time() < 60: pass"
    tree = start("sh", "-c", '"$0" -c "$1" &', sys.executable, code)
    eventually(lambda: tree.usage().memory > 64 << 20 and tree.usage().cpu > 0.3)
    busy = tree.close()
    tree = start("true")
    tree.wait(60)
    idle = tree.close()
    assert idle.cpu < busy.cpu
    assert idle.memory == 0


def test_a_leaf_serves_again_once_it_is_empty(start, run):
    first = run("cat", "/proc/self/cgroup")
    tree = start("sh", "-c", ESCAPEE)
    tree.wait(60)
    tree.close()
    tree = start("sleep", "60")
    assert len(tree.members()) == 1
    assert run("cat", "/proc/self/cgroup") != first
    tree.close()
    assert run("cat", "/proc/self/cgroup") == first


def test_a_peak_between_samples_is_known(start):
    tree = start(sys.executable, "-c", "b'x' * (64 << 20)")
    assert tree.wait(60) == 0
    assert tree.close().memory > 64 << 20


def test_threads_share_one_backend(run):
    with ThreadPoolExecutor(4) as pool:
        codes = pool.map(lambda code: run("sh", "-c", f"exit {code}")[0], range(60))
        assert list(codes) == list(range(60))


def test_a_pickled_copy_has_cgroups_of_its_own(backend, start):
    tree = start("sleep", "60")
    pickle.loads(pickle.dumps(backend)).close()
    assert tree.wait(0) is None
    tree.close()


def test_a_closed_backend_can_be_used_again(backend, run):
    run("true")
    backend.close()
    assert run("true") == (0, b"")


def test_nothing_outlives_a_killed_owner(backend):
    code = f"""
import os, time, gamma_cgroup, gamma_framework.api as api
launch = api.Launch(("sh", "-c", {ESCAPEE + "; sleep 60"!r}), "/", dict(os.environ))
backend = gamma_cgroup.ControlGroups()
tree = backend.spawn(launch, 1, [], None)
time.sleep(60)
"""
    command = [sys.executable, "-c", code]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as owner:
        escapee = int(owner.stdout.readline())
        family = [child.pid for child in psutil.Process(owner.pid).children(recursive=True)]
        assert escapee in family
        assert cgroups_of(owner.pid)
        os.killpg(owner.pid, signal.SIGKILL)
    eventually(lambda: all(map(gone, family)) and not cgroups_of(owner.pid))
