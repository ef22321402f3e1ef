"""The benchmark runs in a process of its own, because it kills all its descendants."""

import sys
from pathlib import Path

import pytest

BENCH = Path(__file__).parents[2] / "contrib/bench"


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark is for Linux")
def test_check_audits_what_run_measured_and_fails_when_the_verdicts_no_longer_hold(crate):
    test = "#[test] fn three() { assert_eq!(subject::double(3), 6); }"
    subject = crate({"src/lib.rs": "pub fn double(n: u8) -> u8 { n * 2 }", "tests/three.rs": test})

    def bench(*args):
        return subject.command(sys.executable, BENCH, *args, "--out", "../out")

    assert bench("run", "--crate", subject.root, "--mutators", "arith").returncode == 0
    done = bench("check")
    assert done.returncode == 0
    assert "2 of 2 verdicts agree" in done.stdout
    subject.write({"tests/three.rs": "#[test] fn three() {}"})
    assert bench("check").returncode == 1
