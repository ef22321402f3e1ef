"""`gamma suggest`, through the command line and the real compiler."""

import json

import pytest
from crates import snapshot

LIBRARY = """\
#![deny(warnings)]

pub struct Stack { items: Vec<u8>, limit: usize }

#[derive(Debug, PartialEq)]
pub enum Refusal { Full }

impl Stack {
    pub fn new(limit: usize) -> Stack { Stack { items: Vec::new(), limit } }
    pub fn push(&mut self, item: u8) -> Result<(), Refusal> {
        if self.items.len() >= self.limit { return Err(Refusal::Full); }
        self.items.push(item);
        Ok(())
    }
    pub fn total(&self) -> u32 { self.items.iter().fold(0, |sum, item| sum + u32::from(*item)) }
}

pub fn grade(text: &str) -> usize { helper(text) }

fn helper(text: &str) -> usize { if text.starts_with("magic:") { text.len() + 7 } else { 0 } }

pub fn first(text: &str) -> u8 { text.as_bytes()[0] } #[track_caller] pub fn must(ok: bool) { assert!(ok) }

/// Only the order of the two matters, so no caller can see the addition.
pub fn order(a: u8, b: u8) -> bool {
    let wide = |n: u8| u32::from(n) + 3;
    wide(a).cmp(&wide(b)).is_lt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pushes() {
        let mut stack = Stack::new(3);
        stack.push(4).unwrap();
    }

    #[test]
    fn grades() { assert_eq!(grade("plain"), 0); assert!(order(1, 2)); }
}
"""
MUTATORS = ("--mutators", "arith.add_to_mul,relational.ge_to_gt")


@pytest.fixture(scope="module")
def searched(shared_crate):
    subject = shared_crate(LIBRARY)
    before, files = subject.run(*MUTATORS), snapshot(subject.root)
    said = subject.gamma("suggest", *MUTATORS, "--time-budget", "6s")
    assert {**snapshot(subject.root), **files} == snapshot(subject.root)
    return subject, before, said, subject.last_run().report["gamma"]


def finding_of(searched, item):
    (name,) = (mutant["id"] for mutant in searched[1].where(item))
    return next(finding for finding in searched[3]["findings"] if name in finding["mutants"])


def test_the_patch_applies_cleanly_and_its_tests_kill_what_they_claim(searched, crate):
    fresh, claimed = (
        crate(LIBRARY),
        {n for test in searched[3]["suggestions"] for n in test["mutants"]},
    )
    assert fresh.command("git", "apply", stdin=searched[2].stdout).returncode == 0
    assert fresh.command("cargo", "test", "--offline").returncode == 0
    outcomes = {mutant["id"]: mutant["outcome"] for mutant in fresh.run(*MUTATORS).mutants}
    assert {name for name, outcome in outcomes.items() if outcome == "killed"} == claimed
    assert len(claimed) == len(outcomes) - 1 == 3
    assert "check that its expected value is right" in searched[2].stderr


def test_a_test_is_small_and_follows_the_nearest_one(searched):
    (test,) = (own for own in searched[3]["suggestions"] if "grade(" in own["code"])
    assert (test["file"], test["after"]) == ("src/lib.rs", "grades")
    assert test["code"].endswith('        assert_eq!(grade("magic:"), 13);\n    }\n')


def test_a_panic_of_the_original_is_a_likely_bug(searched):
    assert "Likely bug: the code as it is panics at src/lib.rs:22" in searched[2].stderr
    assert '    first("")' in searched[2].stderr
    assert "must(" not in searched[2].stderr


def test_a_change_that_no_caller_sees_is_likely_equivalent_and_keeps_its_verdict(searched):
    finding = finding_of(searched, "order")
    changes = searched[3]["searches"][finding["mutants"][0]]["changes"]
    assert (finding["cause"], finding["minor"]) == ("likely-equivalent", True)
    assert f"for {changes:,} inputs" in finding["advice"]
    assert searched[3]["counts"] == searched[1].report["gamma"]["counts"]


def test_explain_and_the_page_show_the_call_and_the_test(searched):
    subject, name = searched[0], finding_of(searched, "helper")["id"]
    said = subject.gamma("explain", name).stdout
    assert "Path:      grade > helper\nGives:     13\nMutated:   42\n" in said
    assert 'assert_eq!(grade("magic:"), 13);' in said
    (finding,) = json.loads(subject.gamma("explain", name, "--json").stdout)["findings"]
    assert finding["closest_call"]["code"] == 'grade("magic:")'
    page = (searched[1].artifacts / "gamma-report.html").read_text()
    assert finding["suggestions"][0]["name"] in page


def test_an_assertion_is_missing_only_where_an_existing_test_could_see_the_change(searched):
    assert finding_of(searched, "Stack::total")["missing"] == "assertion"
    assert finding_of(searched, "helper")["missing"] == "input"


def test_a_second_call_repeats_the_answer_with_no_search(searched):
    subject, name = searched[0], finding_of(searched, "helper")["id"]
    again = subject.gamma("suggest", *MUTATORS)
    assert (again.stdout, "Building" in again.stderr) == (searched[2].stdout, False)
    answer = json.loads(subject.gamma("suggest", name, "--json").stdout)
    assert (answer["format"], len(answer["tests"]), answer["remaining"]) == (1, 1, [])
    assert answer["tests"][0]["mutants"] >= len(finding_of(searched, "helper")["mutants"])


def test_a_change_with_no_test_remains_with_its_column(searched):
    finding = finding_of(searched, "order")
    said = searched[0].gamma("suggest", finding["id"], "--json", "--time-budget", "1s")
    (left,) = json.loads(said.stdout)["remaining"]
    assert left["changes"][finding["mutants"][0]].startswith("src/lib.rs:26:24: ")


def test_a_program_gets_arguments_from_its_help_and_cannot_write_outside(crate, tmp_path):
    program = """
        fn main() {
            let words: Vec<String> = std::env::args().skip(1).collect();
            match words.first().map(String::as_str) {
                Some("--help") => println!("Options:\\n  --double  Doubles\\n  --erase  Erases"),
                Some("--double") => println!("{}", words.len() + 5),
                Some("--erase") => println!("{}", std::fs::write(env!("PRECIOUS"), "").map_or(7, |_| 8) + 3),
                _ => {}
            }
        }
    """
    test = '#[test]\r\nfn starts() { std::process::Command::new(env!("CARGO_BIN_EXE_subject")).status().unwrap(); }'
    subject = crate({"src/main.rs": program, "tests/it.rs": test.encode()})
    (precious := tmp_path / "precious").write_text("kept")
    subject.env["PRECIOUS"] = str(precious)
    subject.run("--mutators", "arith.add_to_mul")
    subject.gamma("suggest", "--mutators", "arith.add_to_mul", "--apply", "--time-budget", "10s")
    written = (subject.root / "tests/it.rs").read_bytes()
    assert b'run_subject(&["--double"], b"")' in written
    assert b"--erase" not in written
    assert b"\n" not in written.replace(b"\r\n", b"")
    assert precious.read_text() == "kept"
    assert sorted(subject.run("--mutators", "arith.add_to_mul").outcomes("main")) == [
        "killed",
        "uncovered",
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["f-00000000"], "no finding has the id"),
        (["--time-budget", "soon"], "`--time-budget` must"),
    ],
)
def test_bad_arguments_get_a_clear_error(searched, words, message):
    assert message in searched[0].gamma("suggest", *words, status=1).stderr


def test_with_no_report_it_says_what_to_run(crate):
    assert "run `gamma run` first" in crate(LIBRARY).gamma("suggest", status=1).stderr


def test_the_fields_of_a_struct_of_options_are_varied(crate):
    subject = crate("""
        #[derive(Default)] #[non_exhaustive] pub struct Options { pub wide: bool }
        pub fn size(options: &Options) -> u32 { if options.wide { 2 + 3 } else { 0 } }
        #[test] fn narrow() { assert_eq!(size(&Options::default()), 0); }
    """)
    subject.run(*MUTATORS)
    answer = json.loads(subject.gamma("suggest", *MUTATORS, "--json").stdout)
    assert "options.wide = true;" in answer["tests"][0]["code"]
