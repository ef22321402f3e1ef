"""Each cause of a finding, from a real campaign."""

import pytest
from attrs import evolve

from gamma_findings.causes import by_cause
from gamma_framework.api import Outcome
from gamma_framework.ground.model.without_tests import OUT_OF_TIME
from gamma_framework.results.reading import read_report

SOURCE = """
    use std::fmt;
    macro_rules! debug { ($($t:tt)*) => { let _ = format!($($t)*); }; }

    pub fn never(a: u32) -> u32 { helper(a) + 1 }
    fn helper(a: u32) -> u32 { a * 3 }
    pub fn branch(a: u32) -> u32 {
        if a > 100 {
            return a + 7;
        }
        a
    }
    pub fn arm(a: Option<u32>) -> u32 {
        match a {
            Some(9) => 4 + 5,
            _ => 0,
        }
    }
    pub fn parsed(text: &str) -> Result<u8, std::num::ParseIntError> { Ok(text.parse::<u8>()?) }
    pub fn swallowed(text: &str) -> Option<u8> { Some(text.parse::<u8>().ok()?) }
    pub fn job(a: u32) -> u32 { if a == 8 { return a * 5; } if a == 9 { return a * 6; } a }
    pub fn boundary(len: usize) -> bool { len < 10 }
    pub fn scaled(a: u32, b: u32) -> (u32, Name) { (a + b, Name) }
    pub fn label(a: u32) -> String { if a == 1 { return "one".to_string(); } String::new() }
    pub fn items(v: &[u8]) -> &[u8] { v }
    pub fn fast(a: u32) -> u32 { if a == 0 { return 0; } a * a }
    pub struct Counter { pub total: u32, pub calls: u32 }
    impl Counter {
        pub fn add(&mut self, n: u32) { self.total += n; self.calls += 1; }
    }
    pub fn spin(mut n: u32) -> u32 { while n % 4 != 3 { n = n.wrapping_add(1) & 7; } n }
    pub fn logged(a: u32) -> u32 {
        let shown = a + 40;
        if a > 2 { debug!("{}", shown); }
        a
    }
    pub fn roomy(n: usize) -> Vec<u8> { let room = n + 16; Vec::with_capacity(room) }
    impl fmt::Debug for Name { fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result { f.pad("n") } }
    pub struct Name;
    impl fmt::Display for Name {
        fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result { f.write_str("a")?; f.write_str("b") }
    }

    impl Counter {
        pub fn is_new(&self) -> bool { true }
        pub fn is_old(&self) -> bool { false }
    }
    #[derive(Debug)] pub struct Refused;
    impl Refused { fn text(&self) -> &'static str { "refused" } }
    impl fmt::Display for Refused { fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result { f.pad(self.text()) } }
    impl std::error::Error for Refused {}
    pub fn above(a: u8, b: u8) -> bool { if a != b { return a > b; } false }

    #[cfg(test)]
    mod tests {
        use super::*;
        #[test] fn small_branch() { assert_eq!((branch(3), arm(None), arm(Some(1))), (3, 0, 0)); }
        #[test] fn works() { assert_eq!(job(3), 3); }
        #[test] fn parses() { assert_eq!(parsed("7"), Ok(7)); }
        #[test] fn may_panic() { let _ = std::panic::catch_unwind(|| swallowed("x")); }
        #[test] fn limits() { assert!(boundary(3) && !boundary(30)); }
        #[test] fn scales() { assert_eq!(scaled(0, 0).0, 0); assert!(items(&[]).is_empty()); }
        #[test] fn labels() { assert!(!label(1).is_empty()); }
        #[test] fn zero() { assert_eq!(fast(0), 0); }
        #[test] fn one() { assert_eq!(fast(1), 1); }
        #[test] fn three() { assert_eq!(fast(3), 9); }
        #[test] fn counts() {
            let mut counter = Counter { total: 0, calls: 0 };
            counter.add(2);
            assert_eq!(counter.total, 2);
        }
        #[test] fn orders() { assert!(above(2, 1) && !above(1, 2) && !above(1, 1)); }
        #[test] fn spins() { assert_eq!(spin(2), 3); }
        #[test] fn others() {
            assert_eq!((logged(5), roomy(3).len()), (5, 0));
            assert_eq!(Name.to_string(), "ab");
        }
    }
"""


@pytest.fixture(scope="module")
def run(shared_crate):
    return shared_crate(SOURCE).run("--no-doctests")


def finding_of(run, item, replacement):
    (mutant, *_) = [m for m in run.where(item, replacement=replacement) if m["status"] != "Killed"]
    return next(f for f in run.report["gamma"]["findings"] if mutant["id"] in f["mutants"])


@pytest.mark.parametrize(
    ("item", "replacement", "cause", "words"),
    [
        ("never", "helper(a) - 1", "function-never-called", "no test calls `never`"),
        ("helper", "a + 3", "function-never-called", "Only this code calls `helper`"),
        (
            "Counter::is_old",
            "true",
            "function-never-called",
            "`Counter::is_new`, `Counter::is_old`",
        ),
        ("Refused::text", '"xyzzy"', "message-wording", "only a message"),
        ("branch", "a - 7", "branch-never-taken", "no test makes `a > 100` true in `branch`"),
        ("branch", "false", "branch-never-taken", "check the outcome of lines 7-9"),
        ("arm", "4 * 5", "branch-never-taken", "no test makes `a` match `Some(9)`"),
        (
            "parsed",
            "text.parse::<u8>().unwrap()",
            "error-never-provoked",
            "`text.parse::<u8>()` fail",
        ),
        ("swallowed", "text.parse::<u8>().ok().unwrap()", "error-never-checked", "panics instead"),
        ("boundary", "len <= 10", "boundary-never-met", "no test has `len == 10`"),
        ("boundary", "11", "boundary-never-met", "`len == 10`"),
        ("scaled", "a * b", "value-never-varied", "`a + b` in `scaled` was always `0`"),
        ("items", "{ &[] }", "value-never-varied", "`items` only ever returned empty"),
        ("label", '"xyzzy"', "result-never-checked", "`label` returns something else"),
        ("above", "a >= b", "likely-equivalent", "cannot be equal here"),
        ("fast", "false", "likely-equivalent", "the same in all 3 tests"),
        ("Counter::add", "", "value-never-checked", "`self.calls += 1;`"),
        ("spin", "0", "test-never-ends", "`tests::spins`"),
        ("logged", "a * 40", "logging", "only logs"),
        ("logged", "a >= 2", "logging", "only logs"),
        ("roomy", "n * 16", "capacity-hint", "memory"),
        ("<Name as fmt::Debug>::fmt", '"xyzzy"', "message-wording", "only a message"),
        ("<Name as fmt::Display>::fmt", 'f.write_str("a").unwrap()', "formatting-error", "`?`"),
    ],
)
def test_a_mutant_has_its_cause(run, item, replacement, cause, words):
    finding = finding_of(run, item, replacement)
    assert (finding["cause"], words in finding["advice"]) == (cause, True), finding["advice"]


def test_each_undetected_mutant_is_in_one_finding_and_minor_ones_come_last(run):
    findings = run.report["gamma"]["findings"]
    undetected = [m["id"] for m in run.mutants if m["status"] in ("Survived", "NoCoverage")]
    assert sorted(name for f in findings for name in f["mutants"]) == sorted(undetected)
    minor = [f["minor"] for f in findings]
    assert minor == sorted(minor)
    assert {*minor} == {True, False}


def test_advice_opens_with_what_is_missing(run):
    for finding in run.report["gamma"]["findings"]:
        opens = finding["advice"].startswith(f"An {finding['missing']} is missing: ")
        assert opens == bool(finding["missing"])


def test_an_unreached_branch_names_the_test_that_comes_closest(run):
    test = finding_of(run, "branch", "a - 7")["test"]
    assert (test["name"], test["file"], test["line"]) == ("tests::small_branch", "src/lib.rs", 56)


@pytest.mark.parametrize("missing", ["pending", "in other shards"])
def test_only_the_uncovered_mutants_of_a_function_do_not_show_that_it_is_never_called(run, missing):
    whole = read_report(run.artifacts / "gamma-report.json")
    results = [r for r in whole.results if r.verdict.outcome is Outcome.UNCOVERED]
    if missing == "pending":
        results += [evolve(r, verdict=OUT_OF_TIME) for r in whole.results if r not in results]
    report = evolve(whole, results=tuple(results), shard=None if missing == "pending" else (0, 2))
    advice = " ".join(finding.advice for finding in by_cause(report))
    assert "no test calls `never`" in advice
    assert "no test calls `job`" not in advice
    assert "no test makes `a == 8` true in `job`" in advice


def test_a_question_mark_that_never_fails_costs_no_launch(crate):
    run = crate(SOURCE).run("--no-doctests", "--mutators", "try", "--re", "parsed")
    assert (run.outcomes(), run.statistics["spared"]) == (["survived"], 1)


def test_a_const_fn_joins_the_unreached_code_that_reads_its_constant(crate):
    run = crate("""
        const fn inner(a: u32) -> u32 { a + 2 }
        const fn outer(a: u32) -> u32 { inner(a) }
        const fn used(a: u32) -> u32 { a + 2 }
        const RARE: u32 = outer(5);
        const USUAL: u32 = used(5);
        pub fn f(a: u32) -> u32 { if a > 9 { RARE + a } else { USUAL } }
        #[test] fn t() { f(1); }
    """).run("--no-doctests", "--mutators", "arith.add_to_mul")
    assert finding_of(run, "inner", "a * 2") == finding_of(run, "f", "RARE * a")
    assert "`a > 9` true" in finding_of(run, "inner", "a * 2")["advice"]
    assert finding_of(run, "used", "a * 2")["cause"] == "unknown"


def test_many_constants_of_one_file_are_one_finding(crate):
    constants = "".join(f"pub const C{n}: u8 = 7;\npub const U{n}: u8 = 7;\n" for n in range(5))
    source = constants + "#[test] fn t() { assert!(C0 + C1 + C2 + C3 + C4 > 0); }"
    run = crate(source).run("--no-doctests", "--mutators", "literal.int_increment")
    assert sorted(finding["advice"] for finding in run.report["gamma"]["findings"]) == [
        "An input is missing: no test uses `U0`. Run the code that does, and check the outcome. Nor is there one that uses 4 other constants here.",
        "No test fails with these other values of `C0`. Check a result that depends on it. Nor is there one that checks 4 other constants here.",
    ]


def test_a_narrow_run_claims_no_more_than_its_mutants_show(crate):
    run = crate("""
        pub fn late(a: Option<u32>) -> Option<u32> { let b = a?; Some(b + 2) }
        pub enum Style { Plain, Bold }
        impl Style {
            pub fn open(&self) -> u8 { match self { Style::Plain => 0, Style::Bold => self.close() + 3 } }
            pub fn close(&self) -> u8 { match self { Style::Plain => 0, Style::Bold => Style::Plain.open() + 4 } }
        }
        #[test] fn t() { late(None); Style::Plain.open(); Style::Plain.close(); }
    """).run("--no-doctests", "--mutators", "arith.add_to_mul")
    arms, late = (finding["advice"] for finding in run.report["gamma"]["findings"])
    assert "no test gets as far as line 1 of `late`" in late
    assert "match `Style::Bold` in `Style::open`" in arms
    assert arms.endswith("The same holds in `Style::close`.")
