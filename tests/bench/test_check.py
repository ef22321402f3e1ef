"""The plain-edit check runs in a process of its own, because it kills all its descendants."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

BENCH = Path(__file__).parents[2] / "contrib/bench"
SOURCE = """\
#![deny(warnings)]
pub fn double(n: u8) -> u8 {
    n * 2
}
#[test]
fn a_zero() { assert!(double(0) < 9); }
#[test]
fn b_three() { assert_eq!(double(3), 6); }
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark is for Linux")


def check(folder, claims):
    crate, kept = folder / "tiny", folder / "out/tiny"
    (crate / "src").mkdir(parents=True)
    (crate / "Cargo.toml").write_text('[package]\nname = "tiny"\nedition = "2021"\n')
    (crate / "src/lib.rs").write_text(SOURCE)
    mutants = [
        {
            "id": str(number),
            "mutatorName": "fn_value.any",
            "location": {"start": {"line": 3, "column": 5}, "end": {"line": 3, "column": 10}},
            "replacement": replacement,
            "killedBy": ["0"] if outcome == "killed" else [],
            "gamma": {"outcome": outcome},
        }
        for number, (replacement, outcome) in enumerate(claims.items())
    ]
    report = {
        "files": {"src/lib.rs": {"source": SOURCE, "mutants": mutants}},
        "testFiles": {"src/lib.rs": {"tests": [{"id": "0", "name": "b_three"}]}},
    }
    kept.mkdir(parents=True)
    (kept / "gamma.json").write_text(json.dumps(report))
    (kept / "origin.txt").write_text(str(crate))
    command = [sys.executable, BENCH, "check", "--out", kept.parent, "--limit", "3"]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)


def test_true_verdicts_agree(tmp_path):
    claims = {
        "n + n": "survived",
        "0": "killed",
        "true": "unviable",
        "n + 256": "unviable",
        "n / 0": "unviable",
        "loop {}": "timeout",
        "vec![n; 3 << 30][0]": "outofmem",
        "if n == 0 { std::hint::black_box(vec![n; 3 << 30])[0] } else { 0 }": "killed",
    }
    done = check(tmp_path, claims)
    assert "8 of 8 verdicts agree" in done.stdout, done.stdout + done.stderr
    assert done.returncode == 0


def test_a_false_verdict_fails_the_check_and_shows_its_diff(tmp_path):
    done = check(tmp_path, {"n + n": "killed"})
    assert "killed, but the plain edit passes" in done.stdout, done.stdout + done.stderr
    assert "-    n * 2\n+    n + n" in done.stdout
    assert done.returncode == 1
