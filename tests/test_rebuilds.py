"""Any verdict can be checked by a plain edit, and none is given without proof that the mutant ran."""

import json
import os

import pytest
from crates import manifest, snapshot

MUL = ("--mutators", "arith.add_to_mul")
SOURCE = """
    pub fn checked(a: i32) -> i32 { a + 3 }
    pub fn weak(a: i32) -> i32 { a + 3 }
    pub fn unreached(a: i32) -> i32 { a + 3 }
    pub fn hangs(a: i32) -> i32 { a + 3 }
    pub fn both(a: i32) -> i32 { a + 3 }
    pub fn typed(a: String) -> String { a + "" }
    /// ```
    /// assert_eq!(subject::documented(5), 8);
    /// ```
    pub fn documented(a: i32) -> i32 { a + 3 }
    #[test] fn a_waits() { while hangs(5) + both(5) != 16 {} }
    #[test] fn checks() { weak(5); assert_eq!((checked(5), both(5)), (8, 8), "it went wrong"); }
"""


@pytest.fixture(scope="module")
def judged(shared_crate):
    subject = shared_crate(SOURCE)
    return subject, subject.run(*MUL, "--prover", "!validity")


def test_an_audit_agrees_with_true_verdicts_of_every_kind(judged):
    subject, run = judged
    assert set(run.outcomes()) == {"killed", "survived", "uncovered", "timeout", "unviable"}
    before = snapshot(subject.root)
    assert "7 of 7 verdicts agree" in subject.gamma("audit").stdout
    assert snapshot(subject.root) == before


def test_an_audit_catches_a_wrong_verdict(judged):
    subject, run = judged
    report = json.loads((run.artifacts / "gamma-report.json").read_bytes())
    mutants = report["files"]["src/lib.rs"]["mutants"]
    for key in ("status", "killedBy"):
        mutants[0][key], mutants[1][key] = mutants[1][key], mutants[0][key]
    mutants[0]["gamma"]["outcome"], mutants[1]["gamma"]["outcome"] = "survived", "killed"
    (subject.home / "wrong.json").write_text(json.dumps(report))
    stdout = subject.gamma("audit", "--report", "../wrong.json", status=3).stdout
    assert f"DISAGREES {mutants[0]['id']}" in stdout
    assert f"DISAGREES {mutants[1]['id']}" in stdout
    assert "5 of 7 verdicts agree" in stdout


def test_reproduce_shows_a_patch_that_applies_and_the_tests_own_output(judged):
    subject, run = judged
    name = run.where("checked")[0]["id"]
    stdout = subject.gamma("reproduce", name).stdout
    assert "+pub fn checked(a: i32) -> i32 { a * 3 }" in stdout
    assert "it went wrong" in stdout
    assert "Outcome:  killed" in stdout
    patch = subject.gamma("reproduce", name, "--diff").stdout
    assert subject.command("git", "apply", "--check", stdin=patch).returncode == 0


def test_a_stale_anchor_is_reported_and_never_moved(crate, judged):
    _, run = judged
    moved = crate("// A new line.\n" + SOURCE)
    report = ("--report", run.artifacts / "gamma-report.json")
    for command in (["audit"], ["reproduce", run.mutants[0]["id"]]):
        assert "src/lib.rs has changed" in moved.gamma(*command, *report, status=3).stderr


CONSTANT = """
    pub const SUM: i32 = 5 + 3;
    pub static UNREAD: i32 = 5 + 3;
    pub const fn add(a: u8) -> u8 { a + 3 }
    pub const TOO_BIG: u8 = 100 + 3;
    pub fn plain(a: i32) -> i32 { const STEP: i32 = 2 + 1; a + STEP }
    macro_rules! flag { (const $name:ident = $value:expr;) => { const $name: u8 = $value; }; }
    flag! { const FLAG = 5 + 3; }
    #[test] fn all() { assert_eq!((SUM, add(5), plain(5), FLAG), (8, 8, 8, 8)); }
"""


def test_constants_that_a_macro_defines_are_judged_on_request_and_otherwise_counted(crate):
    subject = crate(CONSTANT)
    without = subject.run(*MUL, "--no-doctests")
    assert {m["itemPath"]: m["outcome"] for m in without.mutants} == {
        "SUM": "killed",
        "UNREAD": "uncovered",
        "add": "killed",
        "TOO_BIG": "unviable",
        "plain": "killed",
        "plain::STEP": "killed",
    }
    assert "1 mutant left out of constants that macros define" in without.stdout
    run = subject.run(*MUL, "--no-doctests", "--rebuild-lane")
    assert (run.outcomes("flag!"), run.rebuilt) == (["killed"], 1)
    assert without.verdicts.items() <= run.verdicts.items()


def test_a_proc_macro_is_judged_by_what_it_expands_to(crate):
    subject = crate(
        {
            "Cargo.toml": manifest(extra="[lib]\nproc-macro = true"),
            "src/lib.rs": """
                use proc_macro::TokenStream;
                #[proc_macro]
                pub fn eight(_: TokenStream) -> TokenStream {
                    let _unused = 5 + 3;
                    if 5 + 3 != 8 { panic!() }
                    (5 + 3).to_string().parse().unwrap()
                }
            """,
            "tests/uses.rs": "#[test] fn eight() { assert_eq!(subject::eight!(), 8); }",
        }
    )
    assert subject.run(*MUL, "--rebuild-lane").outcomes() == ["survived", "killed", "killed"]


ADD = "pub fn add(a: i32) -> i32 { a + 3 } #[test] fn adds() { assert_eq!(add(5), 8); }"


@pytest.mark.skipif(os.name != "posix", reason="needs a shell")
@pytest.mark.parametrize(
    "runner",
    [
        '"$@" || true',
        'cp "$GAMMA_SLOT" "$TMPDIR/s" && export GAMMA_SLOT="$TMPDIR/s" GAMMA_SLOT_DESCRIPTOR=0; "$@"',
    ],
    ids=["the status is hidden", "the runtime is cut off"],
)
def test_a_failed_control_withholds_the_score(crate, runner):
    config = "[target.'cfg(all())']\nrunner = ['sh', './run.sh']"
    subject = crate({"src/lib.rs": ADD, ".cargo/config.toml": config, "run.sh": runner})
    done = subject.gamma("run", *MUL, status=3)
    assert "the positive control failed" in done.stderr
    assert "%" not in done.stdout
    assert not (subject.root / "target/cargo-gamma/gamma-report.json").exists()


DEAF = """
from attrs import evolve
from gamma_framework.api import Plugin
from gamma_local import LocalExecutor
class Deaf(LocalExecutor):
    def submit(self, trial):
        real = trial.activation and trial.activation.arm < 99
        return super().submit(evolve(trial, activation=None) if real else trial)
PLUGIN = Plugin(Deaf, api=1, summary="")
"""


def test_a_mutant_that_the_runtime_never_selects_withholds_the_score(crate):
    subject = crate(ADD)
    run = subject.run(
        *MUL, "--executor", "deaf", env=subject.install("executors", "deaf", DEAF), status=3
    )
    assert run.outcomes() == ["pending"]
    assert "Score:   withheld" in run.stdout


def test_the_compiled_prover_sets_an_equivalent_survivor_aside(crate):
    source = "pub fn same(a: u32) -> u32 { a & a } pub fn weak(a: u32) -> u32 { a & 1 }"
    subject = crate(source + "#[test] fn runs() { same(1); weak(1); }")
    args = ("--mutators", "bitwise.and_to_or", "--prover", "!equivalence")
    run = subject.run(*args, "--no-doctests", "--prover", "compiled")
    assert run.outcomes("same") == ["ignored"]
    assert set(run.outcomes("weak")) == {"survived"}
