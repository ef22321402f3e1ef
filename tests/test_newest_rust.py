"""Whole campaigns on the toolchains that users will have next, and on one that lacks a feature."""

import os
import re
import shutil
from pathlib import Path

import pytest
from crates import manifest
from host import need, nightly

MUL = ("--mutators", "arith.add_to_mul")
WORKSPACE = {
    "Cargo.toml": manifest(
        edition="2024", extra='[dependencies]\nlow = { path = "low" }\n[workspace]'
    ),
    "README.md": "```compile_fail\nconst N: u32 = subject::refuses(5);\n```",
    "src/lib.rs": """
        #![doc = include_str!("../README.md")]
        /// ```
        /// assert_eq!((subject::documented(5), subject::other()), (8, 8));
        /// ```
        pub fn documented(n: usize) -> usize { n + 3 }
        pub const fn refuses(n: u32) -> u32 { if n + 3 == 8 { panic!() } n }
        pub const LIMIT: u32 = 5 + 3;
        pub fn weak(n: usize) -> usize { n + 3 }
        pub fn number() -> usize { low::number() }
        pub fn other() -> usize { low::OTHER }
    """,
    "tests/t.rs": """
        #[test] fn t() {
            assert_eq!((subject::number(), subject::LIMIT), (8, 8));
            subject::weak(subject::refuses(1) as usize);
        }
    """,
    "low/Cargo.toml": manifest(
        "low",
        extra='[lib]\ntest = false\ndoctest = false\n[dependencies]\nmac = { path = "../mac" }',
    ),
    "low/src/lib.rs": """
        pub fn number() -> usize { mac::number!(checked) }
        pub const OTHER: usize = mac::number!(in_doctest);
        pub const UNCHECKED: usize = mac::number!(unchecked);
    """,
    "mac/Cargo.toml": manifest("mac", extra="[lib]\nproc-macro = true\ntest = false"),
    "mac/src/lib.rs": """
        use proc_macro::TokenStream;
        fn checked(n: usize) -> usize { n + 3 }
        fn in_doctest(n: usize) -> usize { n + 3 }
        fn unchecked(n: usize) -> usize { n + 3 }
        fn unused(n: usize) -> usize { n + 3 }
        #[proc_macro]
        pub fn number(input: TokenStream) -> TokenStream {
            let value = match input.to_string().as_str() {
                "checked" => checked(5),
                "in_doctest" => in_doctest(5),
                _ => unchecked(5),
            };
            value.to_string().parse().unwrap()
        }
    """,
}
EXPECTED = {
    **dict.fromkeys(("documented", "refuses", "LIMIT", "checked", "in_doctest"), "killed"),
    **dict.fromkeys(("weak", "unchecked"), "survived"),
    "unused": "uncovered",
}


def outcomes(run):
    return {mutant["itemPath"]: mutant["outcome"] for mutant in run.mutants}


def newest():
    tools = Path(os.environ.get("GAMMA_NEWEST_RUST", "missing"), "bin")
    need("newest-rust", (tools / "cargo").exists())
    return {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}


def next_layout():
    """Each library has a folder of its own, and its metadata a file of its own."""
    return nightly() | {
        "CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT": "true",
        # Cargo has had both names for this.
        "CARGO_UNSTABLE_NO_EMBED_METADATA": "true",
        "CARGO_UNSTABLE_EMBED_METADATA": "false",
    }


@pytest.mark.parametrize("toolchain", [newest, nightly, next_layout])
def test_a_campaign_with_proc_macros_and_doctests_gets_every_verdict(crate, toolchain):
    subject = crate(WORKSPACE)
    run = subject.run(*MUL, "--workspace", env=toolchain())
    assert outcomes(run) == EXPECTED
    assert run.tests(run.where("checked")[0]) == ["expansion/test/t"]
    assert run.rebuilt == 1
    assert "warning" not in run.stderr
    if toolchain is not next_layout:
        return
    assert not list(subject.home.glob("cache/**/deps/*.rlib"))
    # The macro expands as before, so only a library of the last run could still kill its mutant.
    constant = WORKSPACE["low/src/lib.rs"].replace("(checked) }", "(checked); 8 }")
    subject.write({"low/src/lib.rs": constant})
    again = subject.run(*MUL, "--workspace", "--re", ": checked:", env=toolchain())
    assert outcomes(again) == {"checked": "survived"}


def test_a_replay_keeps_the_rules_of_stable_rust_and_the_profiles_debug_information(crate):
    subject = crate(
        {
            "Cargo.toml": manifest(extra="[lib]\nproc-macro = true\ntest = false"),
            ".cargo/config.toml": 'build.rustflags = ["-Cdebuginfo=1", "-Cstrip=none"]',
            "src/lib.rs": """
                use proc_macro::TokenStream;
                /// ```compile_fail
                /// #![feature(never_type)]
                /// subject::number!();
                /// ```
                /// ```compile_fail,E0001
                /// let _: () = subject::number!();
                /// ```
                #[proc_macro]
                pub fn number(_: TokenStream) -> TokenStream { (5 + 3).to_string().parse().unwrap() }
            """,
            "tests/t.rs": """
                #[test] fn t() {
                    subject::number!();
                    assert!(std::backtrace::Backtrace::force_capture().to_string().contains("t.rs:"));
                }
            """,
        }
    )
    need("stable-rust", "nightly" not in subject.command("rustc", "-V").stdout)
    run = subject.run(*MUL)
    assert (outcomes(run), run.rebuilt) == ({"number": "survived"}, 0)


@pytest.mark.skipif(os.name != "posix", reason="needs a shell")
def test_a_rustc_without_the_runtimes_unstable_features_gives_the_same_verdicts(crate):
    subject = crate(
        {
            "src/lib.rs": """
                macro_rules! more { ($n:expr) => { $n + 3 }; }
                pub const fn constant(n: u32) -> u32 { n + 3 }
                pub const LIMIT: u32 = 5 + 3;
                pub fn weak(n: u32) -> u32 { n + 3 }
                #[test] fn t() { assert_eq!((more!(5), constant(5), LIMIT), (8, 8, 8)); weak(5); }
            """,
            "../rustc": f"""
                #!/bin/sh
                exec "{shutil.which("rustc")}" "$@" ${{RUSTC_BOOTSTRAP:+-Zallow-features=}}
            """,
        }
    )
    (subject.home / "rustc").chmod(0o755)
    env = {"RUSTC": str(subject.home / "rustc")}
    run = subject.run(*MUL, "--no-doctests", env=env)
    killed = dict.fromkeys(("more!", "constant", "LIMIT"), "killed")
    assert outcomes(run) == {**killed, "weak": "survived"}
    for said in (run.stderr, subject.gamma("doctor", env=env).stdout):
        assert len(re.findall("warning.* lacks an unstable feature", said)) == 2
