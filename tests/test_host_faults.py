"""Full disks, read-only folders and closed pipes."""

import os
import subprocess

import pytest
from crates import GAMMA, SECONDS
from host import need

LIB = """
    /// ```
    /// subject::add(1, 2);
    /// ```
    pub fn add(a: i32, b: i32) -> i32 { a + b }
    #[test] fn runs() { add(1, 2); }
"""
RUN = (*GAMMA, "run", "--mutators", "arith.add_to_sub")
FILLING_CARGO = """
    #!/bin/sh
    case "$*" in $FILL_BEFORE) cat /dev/zero > "$SMALL/filler" 2>/dev/null;; esac
    exec cargo "$@"
"""


@pytest.fixture(scope="module")
def subject(shared_crate):
    subject = shared_crate({"src/lib.rs": LIB, "../small/keep": "", "../filling": FILLING_CARGO})
    (subject.home / "filling").chmod(0o755)
    subject.env["SMALL"] = str(subject.home / "small")
    return subject


def mounted(subject, mount, *argv, fill_before="never"):
    shell = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{mount} && exec "$@"', "sh"]
    need("unshare")
    need("tmpfs", subject.command(*shell, "true").returncode == 0)
    env = {"CARGO": str(subject.home / "filling"), "FILL_BEFORE": fill_before}
    done = subject.command(*shell, *argv, env=env)
    assert done.returncode == 3, done.stderr
    assert "Traceback" not in done.stderr
    return done


SMALL = 'mount -t tmpfs -o size=64m,mode=700 none "$SMALL"'


@pytest.mark.parametrize("recording", ["test * --tests *", "test * --doc *"])
def test_a_cache_that_fills_while_tests_are_recorded_is_named(subject, recording):
    cache = subject.home / "small/cache"
    done = mounted(subject, SMALL, *RUN, "--cache-dir", cache, fill_before=recording)
    assert "Building" in done.stderr
    assert "error: the disk is full" in done.stderr
    assert f"move {cache} with `--cache-dir`" in done.stderr


def test_a_full_artifact_disk_is_named_and_the_results_are_printed(subject):
    folder = subject.home / "small/reports"
    done = mounted(subject, SMALL, *RUN, "--artifact-dir", folder, fill_before="build *")
    assert f"reports cannot be written to {folder}: the disk is full" in done.stderr
    assert "--cache-dir" not in done.stderr
    assert "1 survived" in done.stdout


def test_a_read_only_checkout_fails_before_the_build(subject):
    done = mounted(subject, 'mount --bind -o ro "$PWD" "$PWD" && cd "$PWD"', *RUN)
    assert f"reports cannot be written to {subject.root}/target/cargo-gamma" in done.stderr
    assert "`--artifact-dir`" in done.stderr
    assert "Building" not in done.stderr


def test_a_closed_pipe_changes_neither_the_status_nor_the_reports(subject):
    reader, writer = os.pipe()
    os.close(reader)

    def status(*argv):
        how = {"cwd": subject.root, "env": subject.env, "stdout": writer, "stderr": writer}
        return subprocess.run(argv, timeout=SECONDS, check=False, **how).returncode

    assert status(*RUN, "--min-score", "99", "--annotations", "github") == 2
    assert subject.last_run().outcomes() == ["survived"]
    report = "target/cargo-gamma/gamma-report.json"
    assert status(*GAMMA, "gate", report, "--min-score", "0") == 0
    assert status(*GAMMA, "merge", report, "--min-score", "99") == 2
    os.close(writer)
