"""What a trial or a build has read or run decides whether its verdict is reused."""

import pytest
from crates import manifest

pytestmark = pytest.mark.usefixtures("seccomp")
ARITH = ("--incremental", "verdicts", "--mutators", "arith.add_to_sub", "--no-doctests")
READERS = {
    "src/lib.rs": """
        pub fn by_file(a: u32) -> u32 { 9 + a }
        pub fn by_folder(a: u32) -> u32 { 9 + a }
        pub fn by_variable(a: u32) -> u32 { 9 + a }
        pub fn by_shell(a: u32) -> u32 { 9 + a }
        pub fn by_module(a: u32) -> u32 { 9 + a }
        pub fn by_included(a: u32) -> u32 { 9 + a }
        pub fn by_mock() -> u32 { 9 + now() }
        pub fn steady(a: u32) -> u32 { 9 + a }
        #[cfg(not(test))] fn now() -> u32 { 0 }
        #[cfg(test)] fn now() -> u32 { 1 }
        #[cfg(test)] fn check(f: fn(u32) -> u32, n: usize) { assert!(f(n as u32) >= 9) }
        #[test] fn file() { check(by_file, std::fs::read("../beside/one.md").unwrap().len()) }
        #[test] fn folder() { check(by_folder, std::fs::read_dir("cases").unwrap().count() - 1) }
        #[test] fn variable() { check(by_variable, std::env::var(["SIZ", "E"].concat()).unwrap().len()) }
        #[test] fn shell() {
            let out = std::process::Command::new("sh").args(["-c", "printf %s $WORD"]).output();
            check(by_shell, out.unwrap().stdout.len())
        }
        #[test] fn mock() { assert!(by_mock() >= 9) }
        #[test] fn always() { check(steady, 1) }
    """,
    "tests/all.rs": '#[path = "suite/maths.rs"] mod maths;',
    "tests/suite/maths.rs": "#[test] fn t() { assert!(subject::by_module(1) >= 9) }",
    "tests/text.rs": '#[test] fn t() { assert!(subject::by_included(include_str!("n").len() as u32) >= 9) }',
    "tests/n": "x",
    "../beside/one.md": "x",
    "cases/a": "",
    "cases/b": "",
}


def test_a_kill_is_judged_again_when_anything_that_its_trial_read_or_ran_changes(crate):
    subject = crate(READERS)
    subject.env |= {"SIZE": "x", "WORD": "x"}
    assert set(subject.run(*ARITH).outcomes()) == {"killed"}
    (subject.root / "cases/b").unlink()
    subject.env |= {"SIZE": "", "WORD": "", "UNREAD": "x"}
    subject.write(
        {
            "../beside/one.md": "",
            "tests/n": "",
            "tests/suite/maths.rs": READERS["tests/suite/maths.rs"].replace("(1)", "(0)"),
            "src/lib.rs": READERS["src/lib.rs"].replace("u32 { 1 }", "u32 { 0 }"),
        }
    )
    run = subject.run(*ARITH)
    assert [m["itemPath"] for m in run.mutants if m["outcome"] != "survived"] == ["steady"]
    assert "reusedFrom" in run.where("steady")[0]
    # The other verdicts still hold, but a test that fails must not go unseen.
    (subject.root / "../beside/one.md").unlink()
    subject.gamma("run", *ARITH, status=3)


def test_what_a_build_script_or_a_proc_macro_runs_and_reads_counts(crate):
    macro = """
        #[proc_macro]
        pub fn size(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
            let length = std::fs::read("for-macro").unwrap().len();
            (length * helper::factor()).to_string().parse().unwrap()
        }
    """
    files = {
        "Cargo.toml": manifest(extra='[dependencies]\nmacros.path = "macros"\n[workspace]'),
        "src/lib.rs": """
            pub fn f(a: usize) -> usize { 9 + a }
            #[test] fn t() { assert!(f(macros::size!() * env!("N").len()) >= 9) }
        """,
        "build.rs": 'fn main() { println!("cargo:rustc-env=N={}", std::fs::read_to_string("for-script").unwrap()) }',
        "macros/Cargo.toml": manifest(
            "macros", extra='[lib]\nproc-macro = true\n[dependencies]\nhelper.path = "../helper"'
        ),
        "macros/src/lib.rs": macro,
        "helper/Cargo.toml": manifest("helper"),
        "helper/src/lib.rs": "pub fn factor() -> usize { 1 }",
        "for-macro": "x",
        "for-script": "x",
    }
    subject = crate(files)
    assert subject.run(*ARITH).outcomes("f") == ["killed"]
    stored = (path := subject.root / "target/cargo-gamma/gamma-verdicts.bin").read_bytes()
    for name, text in (
        ("for-macro", ""),
        ("for-script", ""),
        ("helper/src/lib.rs", "pub fn factor() -> usize { 0 }"),
    ):
        subject.write({**files, name: text})
        path.write_bytes(stored)
        run = subject.run(*ARITH)
        assert run.outcomes("f") == ["survived"]
        assert f"after a change to the file {name}" in run.stderr
