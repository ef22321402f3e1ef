"""Suites whose tests Gamma cannot list."""

import os

import pytest
from crates import manifest

MUL = ("--mutators", "arith.add_to_mul", "--no-doctests")
RUNNERS = {
    "own-arguments": 'exec "$1" --test-threads=1',
    "emulator": 'case "$1" in *subject*) exec "$1";; esac; exit 1',
}


@pytest.mark.skipif(os.name != "posix", reason="needs a shell")
@pytest.mark.parametrize("runner", RUNNERS)
def test_under_a_runner_that_drops_arguments_a_suite_runs_whole_and_never_as_a_listing(
    crate, tmp_path, runner
):
    subject = crate(
        {
            "src/lib.rs": f"""
                pub fn checked(a: u32) -> u32 {{ a + 3 }}
                pub fn weak(a: u32) -> u32 {{ a + 3 }}
                pub static mut REBUILT: u32 = 5 + 3;
                #[test] fn t() {{
                    if std::env::var("LISTING").is_ok() {{
                        std::fs::write("{tmp_path}/ran", "").unwrap();
                    }}
                    weak(5);
                    assert_eq!((checked(5), unsafe {{ REBUILT }}), (8, 8));
                }}
            """,
            "../runner": f'#!/bin/sh\ncase "$*" in *--list*) export LISTING=1;; esac\n{RUNNERS[runner]}',
            ".cargo/config.toml": f"target.'cfg(unix)'.runner = '{tmp_path}/runner'",
        }
    )
    (tmp_path / "runner").chmod(0o755)
    run = subject.run(*MUL, "--allow-write", tmp_path)
    assert (run.outcomes(), run.rebuilt) == (["killed", "survived", "killed"], 1)
    assert "does not pass `--list` on" in run.stderr
    assert not (tmp_path / "ran").exists()


def test_a_custom_harness_that_reaches_no_mutant_is_named_unless_few_are_selected(crate):
    subject = crate(
        {
            "Cargo.toml": manifest(extra='[[test]]\nname = "custom"\nharness = false'),
            "src/lib.rs": """
                pub fn first(a: u32) -> u32 { a + 3 }
                pub fn second(a: u32) -> u32 { a + 3 }
                #[test] fn t() { assert_eq!(second(5), 8) }
            """,
            "tests/custom.rs": """
                fn main() {
                    if "first".contains(&std::env::args().nth(1).unwrap_or_default()) {
                        assert_eq!(subject::first(5), 8);
                    }
                }
            """,
        }
    )
    skipping = ("--", "--skip", "slow")
    note = "subject test/custom reaches no mutant; it may take `--skip slow` for a filter"
    run = subject.run(*MUL, *skipping)
    assert note in run.stderr
    assert note in str(run.report["gamma"]["notes"])
    assert "reaches no" not in subject.run(*MUL, "--", "first").stderr
    assert "reaches no" not in subject.run(*MUL, "--re", "second", *skipping).stderr


def test_a_test_that_is_listed_twice_judges_as_any_other(crate):
    source = """
        pub fn add(a: u8, b: u8) -> u8 { a + b }
        pub fn next(a: u8) -> u8 { a + 1 }
        #[test] #[test] fn twice() { assert_eq!(add(2, 3), 5); next(1); }
        #[test] fn other() {}
    """
    run = crate(source).run("--mutators", "arith.add_to_mul")
    assert run.outcomes() == ["killed", "survived"]
    assert run.tests(run.where("add")[0]) == ["twice"]
