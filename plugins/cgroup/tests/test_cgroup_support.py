import os
import subprocess
import sys
from pathlib import Path

import pytest
from host import need

from gamma_cgroup import ControlGroups, host
from gamma_cgroup.host import Level, OwnCgroup

MOUNTS = (
    "36 27 0:32 / /sys/fs/cgroup rw - tmpfs tmpfs rw\n"
    "46 36 0:42 /pod /mnt/my\\040groups rw shared:4 - cgroup2 cgroup2 rw\n"
)


@pytest.mark.parametrize(
    ("membership", "folder"),
    [
        ("4:memory:/other\n0::/pod/a b\n", Path("/mnt/my groups/a b")),
        ("0::/podium\n", None),
        ("0::/pod/../outside\n", None),
        ("4:memory:/pod\n", None),
    ],
)
def test_our_cgroup_is_found_under_its_mount(membership, folder):
    found = host.locate(MOUNTS, membership)
    assert (found and found[1]) == folder


@pytest.mark.parametrize("platform", ["win32", "darwin"])
def test_it_is_unavailable_elsewhere(platform):
    code = (
        f"import sys, gamma_framework.api; sys.platform = {platform!r}; sys.modules['fcntl'] = None\n"
        "import gamma_cgroup; assert not gamma_cgroup.ControlGroups().probe().available"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.fixture
def probe(tmp_path, monkeypatch):
    """Probes an imagined host, whose only program is a mock `systemd-run`."""
    need("linux", sys.platform == "linux")

    def probe(script, *, level=Level.SEALED, session=True, controllers="cpu memory"):
        mock = tmp_path / "systemd-run"
        mock.write_text(f'#!/bin/sh\necho "$@" >> "$0.calls"\n{script}\n')
        mock.chmod(0o755)
        (tmp_path / "cgroup.controllers").write_text(controllers)
        if session:
            (tmp_path / "systemd").mkdir()
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
        monkeypatch.setattr(host, "mount_and_cgroup", lambda: (tmp_path, tmp_path))
        monkeypatch.setattr(
            host, "inspect_own_cgroup", lambda: OwnCgroup(tmp_path, level, "a reason")
        )
        return ControlGroups().probe()

    return probe


@pytest.mark.parametrize("level", [Level.NOTHING, Level.SEALED])
def test_the_relaunch_is_the_command_that_was_seen_to_give_more(probe, tmp_path, level):
    program, *options = probe("echo MEMORY", level=level).relaunch
    assert program == str(tmp_path / "systemd-run")
    assert {"--user", "--scope", "--property=Delegate=yes"} <= set(options)
    assert (tmp_path / "systemd-run.calls").read_text().startswith(" ".join(options))


def test_an_older_systemd_is_given_only_options_that_it_knows(probe):
    relaunch = probe('case "$*" in *--expand*) exit 1;; esac; echo MEMORY').relaunch
    assert relaunch
    assert "--expand-environment=no" not in relaunch


@pytest.mark.parametrize("script", ["echo SEALED", "echo nonsense", "exit 1", "exec /bin/sleep 60"])
def test_a_scope_that_fails_or_gives_no_more_is_not_offered(probe, script, monkeypatch):
    monkeypatch.setattr("gamma_cgroup.support._TIMEOUT_SECONDS", 0.2)
    support = probe(script)
    assert (support.available, support.memory, support.relaunch) == (True, "sampled", ())


@pytest.mark.parametrize("lack", [{"session": False}, {"controllers": "cpu"}])
def test_a_host_without_the_memory_controller_samples_without_asking_systemd(probe, tmp_path, lack):
    support = probe("echo MEMORY", **lack)
    assert (support.memory, support.relaunch) == ("sampled", ())
    assert "sampled" in support.detail
    assert support.remedy
    assert not (tmp_path / "systemd-run.calls").exists()


def test_a_host_that_gives_everything_needs_no_relaunch(probe):
    support = probe("echo MEMORY", level=Level.MEMORY)
    assert (support.memory, support.relaunch, support.remedy) == ("kernel", (), "")


def test_the_script_that_tries_a_scope_names_a_level():
    need("linux", sys.platform == "linux")
    answer = subprocess.check_output([sys.executable, "-I", "-S", host.__file__])
    assert os.fsdecode(answer).strip() in Level.__members__
