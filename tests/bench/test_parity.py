import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from bench import parity, provers
from bench.listings import Listed
from bench.patches import Patch
from bench.viability import breaking

BENCH = Path(__file__).parents[2] / "contrib/bench"
SOURCE = """\
pub fn sum(a: u8) -> u8 { a + 2 }
pub fn keep(s: String) -> String { drop(s.len()); s }
pub fn pick(a: u8) -> u8 { match a { 7 => 1, _ => 3 } }
pub fn hidden() -> u8 { #[cfg(any())] let _ = 5; 6 }
"""


def listed(mutator, replacement="x", **more):
    return Listed(mutator, "a.rs", 1, mutator, 0, 1, "y", replacement, **more)


def test_each_kind_of_counterpart_is_told_apart():
    ours, proved = [listed("a.kept")], [listed("b.proved", "p")]
    kinds = parity.counterparts(ours, proved, [listed("c.same"), listed("d.guess", "g")])
    assert {key[2]: kind for key, kind in kinds.items()} == {
        "a.kept": parity.MATCHED,
        "b.proved": parity.PROVED,
        "c.same": parity.MERGED,
        "d.guess": parity.OPTIMISTIC,
    }
    counts = Counter([*kinds.values(), parity.UNVIABLE])
    assert "3 of 4 viable mutants have a counterpart (75.0%)" in parity.headline("all", counts)


def test_hidden_and_unplaced_errors_are_still_blamed():
    fine, loud, hidden, unplaced = (Patch("a.rs", n, n + 1, b"", (n, n + 1)) for n in range(4))

    def check(batch):
        for patch in (loud, hidden):
            if patch in batch:
                return {patch}
        return set() if unplaced in batch else None

    assert breaking([fine, loud, hidden, unplaced], check) == {loud, hidden, unplaced}


@pytest.mark.parametrize(
    ("prover", "outcome", "wrong"),
    [
        ("equivalence", "survived", False),
        ("equivalence", "killed", True),
        ("equivalence", "timeout", True),
        ("validity", "unviable", False),
        ("validity", "uncovered", True),
        ("termination", "timeout", False),
        ("termination", "killed", True),
        ("termination", "pending", True),
    ],
)
def test_an_outcome_that_a_proof_rules_out_refutes_it(prover, outcome, wrong):
    judged = {listed("a.b", prover=prover): outcome}
    assert ("WRONG" in provers.describe("tiny", judged)) == wrong


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark is for Linux")
def test_only_compiled_and_viable_mutants_of_the_peer_count(tmp_path):
    claims = [
        ("arith.add_to_sub", "Expr", "a + 2", "(a) - (2)", parity.MATCHED),
        ("peer.body", "Block", "{ a + 2 }", "0", parity.MISSED),
        ("peer.type", "Expr", "a + 2", "true", parity.UNVIABLE),
        ("peer.helper", "Expr", "a + 2", "::gamma_rt::increment(a + 2)", parity.MISSED),
        ("peer.move", "Expr", "s.len()", "s", parity.UNVIABLE),
        ("peer.delete", "Stmt", "drop(s.len());", "", parity.MISSED),
        ("peer.arm", "Arm", "7", "", parity.MISSED),
        ("peer.off", "Expr", "5", "0", parity.UNVIABLE),
    ]
    records = [
        {
            "id": name,
            "mutator": name,
            "file": "src/lib.rs",
            "shape": shape,
            "line": SOURCE.count("\n", 0, SOURCE.index(old)) + 1,
            "span": {"start": SOURCE.index(old), "end": SOURCE.index(old) + len(old)},
            "original": old,
            "replacement": new,
        }
        for name, shape, old, new, _ in claims
    ]
    crate, peer = tmp_path / "tiny", tmp_path / "peer"
    (crate / "src").mkdir(parents=True)
    (crate / "Cargo.toml").write_text('[package]\nname = "tiny"\nedition = "2021"\n')
    (crate / "src/lib.rs").write_text(SOURCE)
    peer.write_text(f"#!/bin/sh\necho '{json.dumps(records)}'\n")
    peer.chmod(0o755)
    command = [sys.executable, BENCH, "parity", "--crate", crate, "--cargo-gamma", peer]
    command += ["--out", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert "1 of 5 viable mutants" in done.stdout, done.stdout + done.stderr
    kinds = json.loads((tmp_path / "out/tiny/parity.json").read_text())
    assert [each["kind"] for each in kinds] == [claim[-1] for claim in claims]
