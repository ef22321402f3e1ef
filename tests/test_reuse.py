"""`--incremental verdicts`, through the command line."""

import shutil

import pytest
from crates import GAMMA, Crate, manifest

REUSE = ("--incremental", "verdicts", "--mutators", "arith.add_to_sub,cond.always_true")
LIB = """\
pub const STEP: u32 = 1;

/// ```
/// assert_eq!(subject::documented(2), 3);
/// ```
pub fn documented(a: u32) -> u32 { a + 1 }
pub fn next(a: u32) -> u32 { a + STEP }
pub fn missed(a: u32) -> u32 { a + 2 }
pub fn rare(a: u32) -> u32 { a * 1 }
pub fn pick(a: u32) -> u32 { if a > 9 { rare(a) } else { a } }
fn plain() -> u32 { 5 }
pub fn five(a: u32) -> u32 { a + plain() }

#[cfg(test)]
mod tests {
    use super::*;
    fn three() -> u32 { 3 }
    #[test] fn steps() { assert_eq!(next(2), three()); }
    #[test] fn calls() { missed(4); }
    #[test] fn picks() { assert_eq!(pick(4), 4); }
    #[test] fn fives() { assert!(five(5) < 11); }
}
"""
FILES = {"src/lib.rs": LIB, "data.txt": "1", "README.md": "Text"}
pytestmark = pytest.mark.usefixtures("seccomp")


@pytest.fixture(scope="module")
def first(shared_crate, seccomp):
    subject = shared_crate(FILES)
    run = subject.run(*REUSE)
    return subject, run, (run.artifacts / "gamma-verdicts.bin").read_bytes()


@pytest.fixture
def subject(first):
    """The crate as it was, with the first run's file."""
    subject, run, stored = first
    subject.write({**FILES, "Cargo.toml": manifest()})
    (run.artifacts / "gamma-verdicts.bin").write_bytes(stored)
    return subject


def judged_again(run):
    return {m["itemPath"] for m in run.mutants if "reusedFrom" not in m and m["coveredBy"]}


def edited(subject, old, new, *args, **how):
    assert old in LIB
    subject.write({"src/lib.rs": LIB.replace(old, new)})
    return subject.run(*REUSE, *args, **how)


def test_with_no_change_nothing_is_built_or_launched(first, subject):
    subject.write({"README.md": "Other text", "data.txt": "2", ".DS_Store": "x"})
    run = edited(subject, "{ a + STEP }", "{\n    // Why.\n    a+STEP\n}")
    assert run.verdicts == first[1].verdicts
    assert (run.statistics["launches"], "Building" in run.stderr) == (0, False)
    assert {m["reusedFrom"] for m in run.mutants} == {first[1].report["gamma"]["created"]}
    assert "the network or the clock" in run.stdout


def test_a_test_that_looks_at_the_folders_above_its_temporary_one_is_reused(crate):
    looks = "std::env::temp_dir().canonicalize().unwrap();"
    code = f"pub fn f(a: u8) -> u8 {{ a + 1 }}\n#[test] fn t() {{ {looks} assert_eq!(f(1), 2); }}"
    own = crate({"src/lib.rs": code})
    runs = [own.run("--incremental=verdicts", "--mutators=arith").statistics for _ in range(2)]
    assert [bool(statistics["launches"]) for statistics in runs] == [True, False]


def test_a_doctest_that_has_moved_keeps_its_kill_under_its_new_name(subject):
    run = edited(subject, "pub const", "// Two\n// lines.\npub const")
    assert judged_again(run) == set()
    assert run.tests(run.where("documented")[0]) == ["src/lib.rs - documented (line 5)"]


EVERY = {"documented", "next", "missed", "pick", "five"}


@pytest.mark.parametrize(
    ("old", "new", "again", "changes"),
    [
        ("a + 2 }", "a + 2 * 1 }", {"missed"}, {}),
        # Only the mutant of `pick` runs this function.
        ("{ a * 1 }", "{ a * 2 }", {"pick"}, {"pick": "killed"}),
        ("{ 5 }", "{ 0 }", {"five"}, {}),
        ("missed(4);", "assert_eq!(missed(4), 6);", {"missed"}, {"missed": "killed"}),
        ("assert_eq!(next(2), three());", "next(2);", {"next"}, {"next": "survived"}),
        ("#[test] fn steps() { assert_eq!(next(2), three()); }", "", set(), {"next": "uncovered"}),
        ("{ 3 }", "{ next(2) }", {"next"}, {"next": "survived"}),
        (
            "assert_eq!(subject::documented(2), 3)",
            "subject::documented(2)",
            {"documented"},
            {"documented": "survived"},
        ),
        ("use super::*;", "use super::*; use std::fmt;", EVERY - {"documented"}, {}),
        ("STEP: u32 = 1", "STEP: u32 = 2 - 1", EVERY, {}),
        ("fn plain()", "struct New; fn plain()", EVERY, {}),
    ],
)
def test_an_edit_costs_only_the_verdicts_that_rested_on_it(
    first, subject, old, new, again, changes
):
    run = edited(subject, old, new)
    before = {m["itemPath"]: m["outcome"] for m in first[1].mutants}
    assert {m["itemPath"]: m["outcome"] for m in run.mutants} == before | changes
    assert judged_again(run) == again


def test_a_survivor_meets_only_the_new_test(subject):
    run = edited(subject, "#[test] fn calls", "#[test] fn more() { missed(5); }\n#[test] fn calls")
    assert trials_by_test(run) == {"tests::more"}
    assert sorted(run.tests(run.where("missed")[0], "coveredBy")) == ["tests::calls", "tests::more"]


@pytest.mark.parametrize(
    ("files", "args", "env", "what"),
    [
        (
            {"Cargo.toml": manifest(extra="[profile.test]\noverflow-checks = false")},
            (),
            {},
            "a manifest",
        ),
        ({}, ("--no-doctests",), {}, "the settings"),
        ({}, (), {"RUSTDOCFLAGS": "--cfg=x"}, "the environment"),
    ],
)
def test_another_input_costs_every_verdict(subject, files, args, env, what):
    subject.write(files)
    run = subject.run(*REUSE, *args, env=env)
    assert f"no verdict, after a change to {what}" in run.stderr
    assert not any("reusedFrom" in mutant for mutant in run.mutants)


def test_the_file_serves_a_checkout_at_another_path(first, tmp_path):
    other = Crate(tmp_path, FILES, folder="elsewhere")
    other.write({"target/cargo-gamma/gamma-verdicts.bin": first[2]})
    run = other.run(*REUSE)
    assert (run.verdicts, run.statistics["launches"]) == (first[1].verdicts, 0)


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b.replace(b"verdicts 2", b"verdicts 3"), lambda _: b""]
)
def test_a_damaged_file_costs_only_time(first, subject, damage):
    (first[1].artifacts / "gamma-verdicts.bin").write_bytes(damage(first[2]))
    run = subject.run(*REUSE)
    assert "so every mutant is judged" in run.stderr
    assert (run.verdicts, judged_again(run)) == (first[1].verdicts, EVERY)


def test_the_default_reuses_no_verdict(subject):
    assert judged_again(subject.run(*REUSE[2:])) == EVERY


def test_a_dependency_outside_the_workspace_counts(crate):
    subject = crate(
        {
            "Cargo.toml": manifest(extra='[dependencies]\nother = { path = "../other" }'),
            "src/lib.rs": "pub fn f() -> u32 { 5 + other::n() }\n#[test] fn t() { assert!(f() >= 5) }",
            "../other/Cargo.toml": manifest("other"),
            "../other/src/lib.rs": "pub fn n() -> u32 { 0 }",
        }
    )
    assert subject.run(*REUSE).outcomes() == ["survived"]
    assert subject.run(*REUSE).statistics["launches"] == 0
    subject.write({"../other/src/lib.rs": "pub fn n() -> u32 { 1 }"})
    assert subject.run(*REUSE).outcomes() == ["killed"]


def test_a_moved_line_counts_if_a_test_can_see_it(crate):
    source = "pub fn f() -> u32 { 9 + (line!() - 1) }\n#[test] fn t() { assert!(f() >= 9) }"
    subject, args = crate(source), ("--incremental", "verdicts", "--mutators", "arith.add_to_sub")
    assert subject.run(*args).outcomes() == ["survived"]
    subject.write({"src/lib.rs": f"// A comment.\n{source}"})
    assert subject.run(*args).outcomes() == ["killed"]


def test_a_rebuilt_verdict_is_reused_until_any_code_changes(crate):
    source = """
        const fn f(a: u32) -> u32 { a + 1 }
        pub const N: usize = [0; f(3) as usize].len();
        pub fn g(a: u32) -> u32 { a + 1 }
        #[test] fn t() { assert_eq!(N, 4) }
    """
    subject = crate(source)
    assert subject.run(*REUSE).outcomes("f") == ["killed"]
    subject.write({"src/lib.rs": source + "    #[test] fn u() { g(1); }"})
    assert "reusedFrom" in subject.run(*REUSE).where("f")[0]
    subject.write({"src/lib.rs": source.replace("assert_eq!(N, 4)", "")})
    assert subject.run(*REUSE).outcomes("f") == ["survived"]


def test_a_hang_meets_only_the_tests_whose_trial_is_gone(crate, tmp_path):
    source = """
        pub fn other(a: u32) -> u32 { if a > 9 { 0 } else { 1 } }
        pub fn double(mut n: u32) -> u32 { while n < 4 { n = n + n } n }
        #[cfg(test)]
        fn log(letter: &[u8]) {
            let mut file = std::fs::File::options().append(true).open(env!("LOG")).unwrap();
            std::io::Write::write_all(&mut file, letter).unwrap();
        }
        #[test] fn hangs() { log(b"<"); double(1); log(b">"); }
        #[test] fn checks() { other(1); assert!(double(3) > 0); }
    """
    args = (*REUSE[:3], "arith.add_to_mul,cond.always_false", "--no-doctests")
    subject, log = crate(source), tmp_path / "log"
    subject.env["LOG"] = str(log)

    def after(old, new):
        """The verdict, and whether any test hung."""
        subject.write({"src/lib.rs": source.replace(old, new), "../log": ""})
        (outcome,) = subject.run(*args).outcomes("double", "arith")
        return outcome, log.read_text().count("<") > log.read_text().count(">")

    assert after("", "") == ("timeout", True)
    assert after("{ 0 }", "{ 2 }") == ("timeout", False)
    assert after("double(3) > 0", "double(3) == 6") == ("killed", False)
    assert after("", "") == ("timeout", True)
    assert after("double(1)", "double(2)") == ("survived", False)


def trials_by_test(run):
    tests = (test for file in run.report["testFiles"].values() for test in file["tests"])
    return {test["name"] for test in tests if test["gamma"]["cost"]["trials"]}


def test_a_hang_meets_only_the_new_test(crate, tmp_path):
    source = """
        pub fn double(mut n: u32) -> u32 { while n < 4 { n = n + n } n }
        #[cfg(test)]
        fn logged(letter: &str) {
            let mut file = std::fs::File::options().append(true).open(env!("LOG")).unwrap();
            std::io::Write::write_all(&mut file, letter.as_bytes()).unwrap();
            double(1);
            std::io::Write::write_all(&mut file, letter.to_uppercase().as_bytes()).unwrap();
        }
    """
    tests = [f'#[test] fn {letter}() {{ logged("{letter}"); }}\n' for letter in "abcde"]
    subject, log = crate(source), tmp_path / "log"
    subject.env["LOG"] = str(log)

    def hanging(count):
        subject.write({"src/lib.rs": source + "".join(tests[:count]), "../log": ""})
        run = subject.run(*REUSE[:3], "arith.add_to_mul", "--no-doctests")
        assert run.outcomes("double", "arith") == ["timeout"]
        return {c for c in "abcde" if log.read_text().count(c) > log.read_text().count(c.upper())}

    assert hanging(4) == set("abcd")
    assert hanging(5) == {"e"}


def test_a_new_test_of_a_program_meets_the_state_that_its_suite_leaves(crate):
    """Only after `a_sets` does the program get a number for which the mutant differs."""
    tests = """
        fn run() -> Vec<u8> {
            std::process::Command::new(env!("CARGO_BIN_EXE_subject")).output().unwrap().stdout
        }
        #[test] fn a_sets() { std::env::set_var("NUMBER", "3"); }
    """ + "".join(f"#[test] fn runs_{number}() {{ run(); }}\n" for number in range(6))
    program = """
        fn main() { print!("{}", std::env::var("NUMBER").map_or(2, |n| n.parse().unwrap()) + 2); }
    """
    subject = crate({"src/main.rs": program, "tests/it.rs": tests})
    subject.env["RUST_TEST_THREADS"] = "1"

    def after(test):
        subject.write({"tests/it.rs": tests + test})
        return subject.run(*REUSE[:3], "arith.add_to_mul")

    assert after("").outcomes("main", "arith") == ["survived"]
    run = after("#[test] fn z() { run(); }")
    assert (run.outcomes("main", "arith"), trials_by_test(run)) == (["survived"], {"a_sets", "z"})
    assert after('#[test] fn z() { assert_ne!(run(), b"6"); }').outcomes("main", "arith") == [
        "killed"
    ]


def test_nothing_that_rested_on_a_flaky_test_is_reused(crate, tmp_path):
    subject = crate(f"""
        pub fn f(a: u32) -> u32 {{ a + 1 }}
        #[test] fn t() {{
            f(2);
            let path = "{tmp_path / "seen"}";
            assert!(std::fs::create_dir(path).is_err());
        }}
    """)
    for _ in range(2):
        shutil.rmtree(tmp_path / "seen", ignore_errors=True)
        run = subject.run(*REUSE)
        assert ("is flaky" in run.stderr, judged_again(run)) == (True, {"f"})


def test_an_edit_of_a_function_that_a_pattern_needs_is_judged_again(crate):
    source = """
        const fn f() -> u32 { 3 }
        const N: u32 = f();
        pub fn g(a: u32) -> u32 { match Some(a) { Some(N) => a + 1, _ => 0 } }
        #[test] fn t() { assert!(g(3) == 4 || g(4) == 5 || g(5) > 0) }
    """
    subject = crate(source)
    assert subject.run(*REUSE).outcomes("g", "arith.add_to_sub") == ["killed"]
    subject.write({"src/lib.rs": source.replace("{ 3 }", "{ 5 }")})
    assert subject.run(*REUSE).outcomes("g", "arith.add_to_sub") == ["survived"]


def test_a_run_that_its_budget_ends_before_the_build_loses_no_kill(first, subject):
    subject.write({"src/lib.rs": LIB + "#[test] fn appended() { rare(1); }"})
    subject.command(*GAMMA, "run", *REUSE, "--time-budget=0.01s")
    kills = [m for m in subject.run(*REUSE).mutants if m["outcome"] == "killed"]
    assert len(kills) == first[1].outcomes().count("killed")
    assert all("reusedFrom" in mutant for mutant in kills)
