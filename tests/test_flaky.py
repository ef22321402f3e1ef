"""A test that fails before it reaches a mutant kills nothing, and `--max-flaky` counts those."""

# The ledger appears when the baseline has ended, so this test turns red only in the sweep.
SOURCE = """
pub fn steady(a: i32) -> i32 { a + 1 }
pub fn shaky(a: i32) -> i32 { a + 2 }
#[test] fn holds() { assert_eq!(steady(1), 2) }
#[test] fn wavers() {
    steady(0);
    assert!(!std::path::Path::new(r"LEDGER").exists());
    assert_eq!(shaky(1), 3);
}
"""


def test_a_run_fails_only_with_more_flaky_mutants_than_it_allows(crate, tmp_path):
    cache = tmp_path / "own-cache"
    subject = crate(SOURCE.replace("LEDGER", str(cache / "ledger.sqlite")))
    options = ("--mutators", "arith.add_to_sub", "--no-doctests", "--cache-dir", cache)
    subject.write({"gamma.toml": "max-flaky = 0"})

    failed = subject.run(*options, status=2)
    assert failed.outcomes() == ["killed", "flaky"]
    assert "1 flaky mutant, above `--max-flaky 0`" in failed.stderr
    assert f"{failed.where('shaky')[0]['id']} flaky src/lib.rs:2:" in failed.stderr

    allowed = subject.run(*options, "--max-flaky", "1", "--min-score", "50")
    assert allowed.verdicts == failed.verdicts
    assert "subject lib wavers is flaky" in allowed.stdout
