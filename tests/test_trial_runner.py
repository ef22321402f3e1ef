"""What `TrialRunner` gives each trial for itself, and what it says that a trial shares."""

import contextlib
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from attrs import evolve
from host import need

from gamma_framework.api import Launch, Trial, Writes
from gamma_framework.ground.model.trial import Need, Purpose
from gamma_framework.judging.process.runner import TrialRunner
from gamma_framework.rust.workspace.snapshot import TreeSnapshot
from gamma_pgroup import ProcessGroups

PURPOSES = [Purpose.BASELINE, Purpose.CONTROL, Purpose.MUTANT]


class Workspace:
    """A scratch workspace whose `target` is a link, as Gamma makes it."""

    def __init__(self, backend, top):
        self.scratch, self.target = top / "scratch", top / "target"
        for folder in (self.scratch / "src", self.target / "tmp", top / "trials"):
            folder.mkdir(parents=True)
        (self.scratch / "target").symlink_to(self.target)
        self.runner = TrialRunner(backend, top / "trials", top / "trials", [self.scratch])
        self.runner.rules.protect_builds([self.target])
        self.tree = TreeSnapshot.start([self.scratch, self.target / "tmp"], top / "backup")
        self.runner.rules.set_copied(self.tree.roots)

    def run(self, script, **fields):
        launch = Launch(("/bin/sh", "-ec", script), str(self.scratch), {"PATH": os.defpath})
        return self.runner.run(Trial(launch, **fields))


@pytest.fixture(scope="module")
def backend():
    need("linux", sys.platform == "linux")
    with contextlib.closing(ProcessGroups()) as backend:
        need("seccomp", "seccomp" in backend.probe().files)
        yield backend


@pytest.fixture
def workspace(backend, tmp_path):
    lent = SimpleNamespace(spawn=backend.spawn, close=lambda: None)
    workspace = Workspace(lent, tmp_path.resolve())
    with contextlib.closing(workspace.runner):
        yield workspace


@pytest.fixture
def with_copies(workspace, tmp_path):
    need("unshare")
    command = ["unshare", "-Urm", "mount", "-t", "tmpfs", "none", tmp_path]
    allowed = subprocess.run(command, capture_output=True, check=False).returncode == 0
    release = tuple(map(int, os.uname().release.split("-")[0].split(".")[:2]))
    need("overlay", allowed and release >= (6, 6))
    return workspace


@pytest.mark.parametrize("purpose", PURPOSES)
def test_only_what_another_trial_could_use_is_shared(workspace, purpose):
    own = "echo said; echo >$TMPDIR/a; : >>$GAMMA_SLOT"
    assert workspace.run(own, purpose=purpose).usage.writes == Writes()
    seen = workspace.run("touch a target/b", purpose=purpose)
    assert seen.usage.writes.shared == (f"{workspace.scratch}/a", f"{workspace.target}/b")


def test_a_trial_with_no_policy_counts_as_sharing(workspace):
    assert workspace.run(":", needs=Need.ALL_FILES).usage.writes.shared == ("unwatched",)


def test_a_backend_that_does_not_say_that_it_measured_counts_as_sharing(backend, tmp_path):
    def spawn(launch, *rest):
        return backend.spawn(evolve(launch, policy=evolve(launch.policy, temporary="")), *rest)

    workspace = Workspace(SimpleNamespace(spawn=spawn, close=lambda: None), tmp_path.resolve())
    with contextlib.closing(workspace.runner):
        assert workspace.run(":").usage.writes.shared == ("unwatched",)


@pytest.mark.parametrize("purpose", PURPOSES)
def test_a_trial_with_its_own_copy_leaves_the_real_tree_alone(with_copies, purpose):
    workspace, fields = with_copies, {"needs": Need.OWN_COPY, "purpose": purpose}
    tidy = workspace.run("touch src/a target/tmp/b; rm src/a target/tmp/b", **fields)
    assert (tidy.exit_code, tidy.left_files, tidy.usage.writes) == (0, False, Writes())
    untidy = workspace.run("rmdir src; touch target/tmp/b", **fields)
    left = Writes(left_in_copy=(f"{workspace.scratch}/src", f"{workspace.target}/tmp/b"))
    assert (untidy.exit_code, untidy.left_files, untidy.usage.writes) == (0, True, left)
    assert workspace.tree.is_clean()
    assert workspace.runner.rules.known == Writes()


@pytest.mark.parametrize("purpose", PURPOSES)
def test_what_a_copy_cannot_do_is_refused_once_and_teaches_nothing(with_copies, purpose):
    workspace = with_copies
    seen = workspace.run("echo >>target/runs; mv src moved", needs=Need.OWN_COPY, purpose=purpose)
    assert seen.usage.writes.refused == (f"{workspace.scratch}/src",)
    assert (workspace.target / "runs").read_text() == "\n"
    assert workspace.tree.is_clean()
    assert workspace.runner.rules.known == Writes()
    assert not workspace.runner.rules.has_refused


def test_a_trial_carries_on_from_the_one_that_prepared_whatever_ran_between(workspace):
    workspace.run("touch $TMPDIR/abandoned", prepares=True)
    workspace.run("touch $TMPDIR/first", prepares=True)
    assert workspace.run("ls $TMPDIR; touch $TMPDIR/other").output == b""
    workspace.run("touch $TMPDIR/second", prepares=True, carries_on=True)
    workspace.run("touch $TMPDIR/other")
    assert workspace.run("ls $TMPDIR", carries_on=True).output == b"first\nsecond\n"


def test_with_nothing_prepared_a_trial_carries_on_from_the_last(workspace):
    workspace.run("touch $TMPDIR/first")
    assert workspace.run("ls $TMPDIR", carries_on=True).output == b"first\n"
