"""Mutants that run during the build: in proc macros, their helpers and build scripts."""

import pytest
from crates import manifest
from host import need

MUL = ("--mutators", "arith.add_to_mul")
MACRO = """
    use proc_macro::TokenStream;
    fn checked(n: usize) -> usize { n + 3 }
    fn unchecked(n: usize) -> usize { n + 3 }
    fn same_value(n: usize) -> usize { n + 2 }
    fn length(n: usize) -> usize { n + 3 }
    fn refuses(n: usize) -> usize { n + 3 }
    fn in_doctest(n: usize) -> usize { n + 3 }
    fn unused(n: usize) -> usize { n + 3 }
    fn hangs(n: usize) -> usize { n + 3 }
    /// ```
    /// assert_eq!(subject::number!(in_doctest), 8);
    /// ```
    #[proc_macro]
    pub fn number(input: TokenStream) -> TokenStream {
        let value = match input.to_string().as_str() {
            "checked" => checked(5),
            "unchecked" => unchecked(5),
            "same_value" => same_value(2),
            "length" => length(5),
            "in_doctest" => in_doctest(5),
            "helper" => helper::helper(5),
            "shared" => helper::shared(5),
            "hangs" => { while hangs(5) != 8 {} 0 }
            _ if refuses(5) == 8 => return "0".parse().unwrap(),
            _ => panic!("refused"),
        };
        value.to_string().parse().unwrap()
    }
    #[test] fn checks_nothing() { checked(5); }
"""
WORKSPACE = {
    "Cargo.toml": manifest(
        extra='[lib]\nproc-macro = true\n[dependencies]\nhelper = { path = "helper" }\n[workspace]'
    ),
    "src/lib.rs": MACRO,
    "helper/Cargo.toml": manifest("helper"),
    "helper/src/lib.rs": """
        pub fn helper(n: usize) -> usize { n + 3 }
        pub fn shared(n: usize) -> usize { n + 3 }
    """,
    "tests/values.rs": """
        use subject::number;
        #[test] fn t() {
            let _ = (number!(unchecked), number!(hangs), number!(other));
            assert_eq!((number!(checked), number!(same_value), number!(helper)), (8, 4, 8));
            assert_eq!(number!(shared), helper::shared(5));
        }
    """,
    "tests/no_tests.rs": "pub const A: [u8; subject::number!(length)] = [0; 8];",
}
EXPECTED = {
    **dict.fromkeys(("checked", "length", "refuses", "in_doctest", "helper"), "killed"),
    **dict.fromkeys(("unchecked", "same_value", "shared"), "survived"),
    "unused": "uncovered",
    "hangs": "timeout",
}


def outcomes(run):
    return {mutant["itemPath"]: mutant["outcome"] for mutant in run.mutants}


@pytest.fixture(scope="module")
def judged(shared_crate):
    subject = shared_crate(WORKSPACE)
    return subject, subject.run(*MUL, "--workspace")


def test_a_proc_macro_and_its_helper_are_judged_with_no_flag(judged):
    _, run = judged
    assert outcomes(run) == EXPECTED
    assert run.tests(run.where("length")[0]) == ["expansion/test/no_tests"]
    assert run.tests(run.where("in_doctest")[0]) == ["expansion/doc"]


def test_only_what_runs_on_both_sides_of_a_test_is_rebuilt(judged):
    _, run = judged
    assert "Tried 1 mutant as plain edits" in run.stderr


def test_an_unchanged_expansion_is_not_compiled(judged):
    subject, _ = judged
    name = subject.last_run().where("same_value")[0]["id"]
    assert outcomes(subject.run("--mutant", name)) == {"same_value": "survived"}
    built = [p for p in (subject.home / "cache").rglob("gamma-expanded-values-*") if not p.suffix]
    assert len(built) == 1


def test_a_harness_that_cannot_run_another_executable_has_the_mutants_rebuilt(crate):
    need("cargo-nextest")
    run = crate(WORKSPACE).run(*MUL, "--nextest", "--no-doctests", "--re", r": (un)?checked:")
    assert outcomes(run) == {"checked": "killed", "unchecked": "survived"}


MACRO_AND_LIBRARIES = {
    "Cargo.toml": manifest(extra='[dependencies]\nlow = { path = "low" }\n[workspace]'),
    "src/lib.rs": """
        /// ```
        /// assert_eq!(subject::documented(), 4);
        /// ```
        pub fn documented() -> usize { low::OTHER }
        pub fn number() -> usize { low::number() }
    """,
    "tests/t.rs": "#[test] fn t() { assert_eq!(subject::number(), 8) }",
    "low/Cargo.toml": manifest("low", extra='[dependencies]\nmac = { path = "../mac" }'),
    "low/src/lib.rs": """
        pub fn number() -> usize { mac::number!() }
        pub const OTHER: usize = mac::other!();
    """,
    "mac/Cargo.toml": manifest("mac", extra="[lib]\nproc-macro = true"),
    "mac/src/lib.rs": """
        use proc_macro::TokenStream;
        #[proc_macro]
        pub fn number(_: TokenStream) -> TokenStream { (5 + same(3)).to_string().parse().unwrap() }
        fn same(n: u8) -> u8 { (n + 4).min(3) }
        macro_rules! entry { ($name:ident, $value:ident) => {
            #[proc_macro]
            pub fn $name(_: TokenStream) -> TokenStream { $value(1).to_string().parse().unwrap() }
        }; }
        fn value(n: u8) -> u8 { n + 3 }
        entry!(other, value);
    """,
}
THROUGH_LIBRARIES = {"number": "killed", "same": "survived", "value": "killed"}


def test_the_libraries_that_use_a_macro_are_compiled_again_for_their_users_tests(crate):
    run = crate(MACRO_AND_LIBRARIES).run(*MUL, "--workspace")
    assert outcomes(run) == THROUGH_LIBRARIES
    assert "lane" not in run.statistics["phases"]


def test_a_macro_that_goes_into_a_program_has_its_mutants_rebuilt(crate):
    program = {
        "src/main.rs": 'fn main() { print!("{}", subject::number()) }',
        "tests/t.rs": """
            #[test] fn t() {
                let done = std::process::Command::new(env!("CARGO_BIN_EXE_subject")).output();
                assert_eq!(done.unwrap().stdout, b"8");
            }
        """,
    }
    assert (
        outcomes(crate(MACRO_AND_LIBRARIES | program).run(*MUL, "--workspace")) == THROUGH_LIBRARIES
    )


def test_what_a_build_script_runs_changes_its_output_too(crate):
    subject = crate(
        {
            "build.rs": """
                #[path = "src/shared.rs"] mod shared;
                fn main() {
                    assert_eq!(shared::asserted(5), 8);
                    println!("cargo:rustc-env=BOTH={}", shared::both_sides(5));
                    println!("cargo:rustc-env=BUILT={}", shared::only_built(5));
                }
            """,
            "src/shared.rs": """
                pub fn both_sides(n: u32) -> u32 { n + 3 }
                pub fn only_built(n: u32) -> u32 { n + 3 }
                pub fn asserted(n: u32) -> u32 { n + 3 }
                pub fn only_tested(n: u32) -> u32 { n + 3 }
            """,
            "src/lib.rs": """
                pub mod shared;
                #[test] fn t() {
                    assert_eq!(env!("BOTH"), shared::both_sides(5).to_string());
                    assert_eq!((env!("BUILT"), shared::only_tested(5)), ("8", 8));
                }
            """,
        }
    )
    expected = dict.fromkeys(("only_built", "asserted", "only_tested"), "killed")
    for run in (subject.run(*MUL), subject.run(*MUL)):
        assert outcomes(run) == {**expected, "both_sides": "survived"}
        assert "Tried 3 mutants as plain edits" in run.stderr


def test_a_test_that_runs_cargo_never_gets_what_another_mutant_built(crate):
    subject = crate(
        {
            "Cargo.toml": manifest(extra="[lib]\nproc-macro = true\ndoctest = false"),
            "src/lib.rs": """
                use proc_macro::TokenStream;
                fn limit(n: u8) -> u8 { n + 3 }
                fn unchecked(n: u8) -> u8 { n + 3 }
                fn value(n: u8) -> u8 { n + 3 }
                #[proc_macro]
                pub fn number(input: TokenStream) -> TokenStream {
                    assert!(input.to_string().parse::<u8>().unwrap() < limit(5));
                    format!("({}, {})", value(5), unchecked(5)).parse().unwrap()
                }
            """,
            "tests/ui.rs": """
                fn runs(name: &str) -> bool {
                    std::process::Command::new(env!("CARGO"))
                        .args(["run", "--manifest-path=ui/Cargo.toml", "--bin", name])
                        .status().unwrap().success()
                }
                #[test] fn ui() { assert!(runs("accepted") && !runs("refused")) }
            """,
            "ui/Cargo.toml": manifest("ui", extra='[dependencies]\nsubject = { path = ".." }'),
            "ui/src/bin/accepted.rs": "fn main() { assert_eq!(subject::number!(1).0, 8) }",
            "ui/src/bin/refused.rs": "fn main() { subject::number!(9); }",
        }
    )
    subject.command("cargo", "generate-lockfile", cwd="ui")
    assert outcomes(subject.run(*MUL)) == {
        "limit": "killed",
        "unchecked": "survived",
        "value": "killed",
    }


def test_an_edit_that_breaks_a_helper_itself_is_unviable(crate):
    helper = {
        "helper/src/lib.rs": "mod n; pub static T: [u8; n::n(1)] = [1, 2, 3, 4];",
        "helper/src/n.rs": "pub const fn n(a: usize) -> usize { a + 3 }",
        "src/lib.rs": "fn f(a: u8) -> u8 { a + 3 }\n#[test] fn t() { assert_eq!(f(5), 8) }",
    }
    files = {name: WORKSPACE[name] for name in ("Cargo.toml", "helper/Cargo.toml")}
    assert outcomes(crate(files | helper).run(*MUL, "--workspace")) == {
        "f": "killed",
        "n": "unviable",
    }
