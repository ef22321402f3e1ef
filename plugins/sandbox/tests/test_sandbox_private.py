"""A tree's own copy of the paths that were refused before."""

import os
import subprocess

import pytest
from attrs import evolve
from host import need

from gamma_framework.api import Writes

OVERLAY = (
    "mount -t tmpfs none $0 && cd $0 && mkdir low up work && "
    "mount -t overlay -o lowerdir=low,upperdir=up,workdir=work,userxattr none low"
)


@pytest.fixture
def site(site):
    need("unshare")
    command = ["unshare", "-Urm", "sh", "-c", OVERLAY, site.top]
    allowed = subprocess.run(command, capture_output=True, check=False).returncode == 0
    release = tuple(map(int, os.uname().release.split("-")[0].split(".")[:2]))
    need("overlay", allowed and release >= (6, 6))
    return site


def test_a_tree_sees_its_changes_and_nobody_else_does(site):
    before = site.state()
    steps = (
        "write('file'); assert open('file').read() == 'written'",
        "import shutil; shutil.rmtree('folder'); os.mkdir('folder'); assert not os.listdir('folder')",
        "os.mkdir('made'); os.rename('made', 'renamed'); os.rename('other', 'renamed/other')",
        "in_child('new'); assert os.path.exists('new')",
        "write(S + '/real')",
        f"assert (os.getuid(), os.getsid(0)) == ({os.getuid()}, os.getpid())",
    )
    for _ in range(2):
        assert site.attempt(site.policy(private=["file"]), *steps) == (["ok"] * 6, Writes())
    assert site.state() == before
    assert (site.scratch / "real").exists()


def test_what_is_outside_the_copy_is_still_refused(site):
    steps = ("os.remove('folder/inner')", "os.remove('file')")
    wanted = ["ok", "EACCES"], Writes(refused=site.paths("file"))
    assert site.attempt(site.policy(private=["folder/inner"]), *steps) == wanted


def test_the_scratch_and_the_output_stay_real_inside_a_copied_folder(site):
    policy = evolve(site.policy(), private=(str(site.top / "home"),))
    before = site.state()
    script = "rm -r $PWD; echo real >$S/new; echo said >>/dev/stdout"
    assert site.run(policy, "sh", "-c", script) == (["said"], Writes())
    assert site.state() == before
    assert (site.scratch / "new").read_text() == "real\n"


@pytest.mark.parametrize(
    ("step", "path"),
    [
        ("os.rename('file', S + '/taken')", "file"),
        ("os.link(S + '/own', 'new')", "new"),
        ("os.rename('folder', 'renamed')", "folder"),
    ],
)
def test_what_an_overlay_cannot_do_is_a_refusal_and_not_a_silent_failure(site, step, path):
    wanted = ["EACCES"], Writes(refused=site.paths(path))
    assert site.attempt(site.policy(private=["file"]), step) == wanted


def test_a_folder_that_cannot_be_copied_is_refused_as_before(site):
    policy = evolve(site.policy(), private=("/gamma-absent",))
    wanted = ["EACCES"], Writes(refused=site.paths("file"))
    assert site.attempt(policy, "write('file')") == wanted


def test_a_test_with_a_copy_gets_the_default_signals_and_no_other_descriptor(site):
    script = "ls /proc/$$/fd; grep SigIgn /proc/self/status; :"
    plain = site.run(site.policy(), "sh", "-c", script)[0]
    copied = site.run(site.policy(private=["file"]), "sh", "-c", script)[0]
    assert copied[:-1] == plain[:-1] == ["0", "1", "2"]
    # The C library's own signals, from 32 on, depend on how a program was started.
    assert int(copied[-1][-7:], 16) == int(plain[-1][-7:], 16)


def with_own_copy(site, **groups):
    return evolve(site.policy(), copied=(str(site.user),), temporary=str(site.scratch), **groups)


@pytest.mark.parametrize(
    ("step", "left"),
    [
        ("write('folder/new'); os.remove('folder/new'); open('file', 'r+')", []),
        ("os.rename('file', 'away'); os.rename('away', 'file')", []),
        ("write('file'); os.remove('other'); os.makedirs('a/b')", ["a", "file", "other"]),
        ("os.remove('folder/inner'); os.rmdir('folder'); os.mkdir('folder')", ["folder/inner"]),
        ("os.chmod('empty', 0o500); os.remove('link'); os.symlink('a', 'link')", ["empty", "link"]),
    ],
)
def test_what_is_left_in_an_own_copy_is_named(site, step, left):
    before = site.state()
    wanted = ["ok"], Writes(left_in_copy=site.paths(*left))
    assert site.attempt(with_own_copy(site), step) == wanted
    assert site.state() == before


def test_an_own_copy_may_be_inside_the_copy_of_a_refused_path(site):
    before = site.state()
    policy = with_own_copy(site, private=(str(site.top / "home"),))
    wanted = ["ok"], Writes(left_in_copy=site.paths("new"))
    assert site.attempt(policy, "write('new'); write('../new'); write(S + '/real')") == wanted
    assert site.state() == before
    assert (site.scratch / "real").exists()


def test_an_own_copy_that_runs_out_of_room_is_a_refusal(site):
    script = "head -c 257M /dev/zero >large; rm large"
    assert site.run(with_own_copy(site), "sh", "-c", script)[1].refused == (str(site.user),)
