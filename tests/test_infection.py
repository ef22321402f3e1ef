"""Probes say why a mutant survived, spare launches, and change no verdict."""

import json
import shutil

import pytest

SOURCE = """
    use std::cell::Cell;
    pub fn boundary(len: usize, limit: usize) -> bool { len < limit }
    pub fn unchecked(len: usize, limit: usize) -> bool { len < limit }
    pub fn flagged(flag: bool) -> u8 { if flag { 1 } else { 2 } }
    pub fn effect(calls: &Cell<u8>) -> u8 { if calls.replace(1) < 9 { 1 } else { 2 } }
    pub fn panics(v: &[u8]) -> u8 { if v[1] < 9 { 1 } else { 2 } }
    pub fn nan(a: f64) -> bool { a == 1.0 }
    pub fn closure(v: &[u8]) -> usize { v.iter().filter(|x| **x > 4).count() }
    pub fn text(a: &str, b: String) -> bool { a == b && *a < *"z" }
    pub fn inferred() -> bool { let n = 4_000_000_000; n < u64::MAX && n != "7".parse().unwrap() }
    #[repr(C, packed)] pub struct Packed(u8, u32);
    pub fn packed(p: &Packed) -> bool { p.1 < 9 }
    pub struct Odd<'a>(&'a Cell<u8>);
    impl PartialEq for Odd<'_> { fn eq(&self, _: &Self) -> bool { self.0.set(self.0.get() + 1); true } }
    pub fn odd(a: Odd, b: Odd) -> bool { a == b }
    pub fn changes(mut n: u8) -> bool { n < { n += 5; n } }

    #[test] fn below() { assert!(boundary(1, 2)); unchecked(2, 2); }
    #[test] fn above() { assert!(!boundary(3, 2)); unchecked(3, 2); }
    #[test] fn others() {
        let calls = Cell::new(0);
        assert_eq!((flagged(true), effect(&calls), calls.get()), (1, 1, 1));
        assert!(odd(Odd(&calls), Odd(&calls)) && calls.get() == 2);
        assert!(!nan(f64::NAN) && closure(&[1, 9]) == 1 && text("a", "a".into()));
        assert!(inferred() && packed(&Packed(0, 1)) && changes(1));
    }
    #[test] fn in_range() { assert_eq!(panics(&[0, 0]), 1); }
    #[test] #[should_panic] fn out_of_range() { panics(&[]); }
"""
ARGS = ("--mutators", "relational,cond", "--no-doctests")


@pytest.fixture(scope="module")
def subject(shared_crate):
    return shared_crate(SOURCE)


@pytest.fixture(scope="module")
def run(subject):
    return subject.run(*ARGS)


@pytest.mark.parametrize(
    ("item", "replacement", "reason"),
    [
        ("boundary", "len <= limit", "its value never differed: no test has `len == limit` here"),
        ("unchecked", "len <= limit", "its value differed, and `below` did not notice"),
        ("flagged", "true", "its value never differed: no test makes `flag` false here"),
        ("closure", "**x >= 4", "its value never differed: no test has `**x == 4` here"),
        ("text", '*a <= *"z"', "`others` ran it, and did not notice"),
    ],
)
def test_a_survivor_has_a_plain_reason(run, item, replacement, reason):
    assert [m["statusReason"] for m in run.where(item, replacement=replacement)] == [reason]


@pytest.mark.parametrize("item", ["effect", "panics"])
def test_an_edit_that_drops_a_call_or_a_panic_is_run_whatever_its_value(run, item):
    assert run.outcomes(item, replacement="true") == ["killed"]


def test_probes_spare_launches_and_change_no_verdict(crate, run):
    plain = crate(SOURCE).run(*ARGS, "--no-infection")
    assert run.verdicts == plain.verdicts
    assert run.statistics["spared"] > plain.statistics["spared"] == 0


def test_explain_tells_the_whole_story_even_when_the_source_is_gone(subject, run, crate):
    (mutant,) = run.where("boundary", replacement="len <= limit")
    elsewhere = crate("")
    shutil.copy(run.artifacts / "gamma-report.json", elsewhere.home)
    saved = elsewhere.gamma(
        "explain", mutant["id"], "--report", "gamma-report.json", cwd=".."
    ).stdout
    assert saved == subject.gamma("explain", mutant["id"][:8].upper()).stdout
    for part in (
        "2 - pub fn boundary(len: usize, limit: usize) -> bool { len < limit }",
        "2 + pub fn boundary(len: usize, limit: usize) -> bool { len <= limit }",
        "survived: its value never differed",
        "subject lib above",
        f"gamma run --mutant {mutant['id']}",
        "// gamma::skip(relational.lt_to_le",
    ):
        assert part in saved
    assert "no mutant has the id" in subject.gamma("explain", "000000000000", status=1).stderr


def test_explain_finds_a_mutant_that_no_run_has_judged(crate):
    subject = crate("pub fn add(a: i32) -> i32 { a + 3 }")
    name = json.loads(subject.gamma("list", "--json").stdout)[0]["id"]
    assert "no report holds it" in subject.gamma("explain", name).stdout


def test_a_test_that_varies_meets_only_the_mutants_that_some_run_gave_another_value(
    crate, tmp_path
):
    """Each run makes the next free file, so that the test does not do the same each time."""
    source = f"""
        pub fn steady(a: u32) -> bool {{ a < 100 }}
        pub fn varies(a: u32) -> bool {{ a < 2 }}
        #[test] fn turns() {{
            let made = |n| std::fs::create_dir(format!(r"{tmp_path}/{{n}}")).is_ok();
            let turn = (0u32..).find(|n| made(*n)).unwrap() % 4;
            assert_eq!((steady(turn), varies(turn)), (true, turn < 2));
        }}
    """
    run = crate(source).run("--mutators", "relational.lt_to_le", "--no-doctests")
    assert [m["infected"] for m in run.where("steady")] == [False]
    assert run.statistics["spared"] == 1
    # It meets the test once, which may or may not give it the value that differs.
    assert [m.get("infected") for m in run.where("varies")] == [None]


JOINS = """
    use std::cell::Cell;
    pub struct Flags { pub a: bool, pub b: bool }
    pub struct Late(Option<Flags>);
    impl std::ops::Deref for Late {
        type Target = Flags;
        fn deref(&self) -> &Flags { self.0.as_ref().unwrap() }
    }
    pub fn both(a: bool, f: &Flags) -> bool { a && !f.b }
    pub fn any(a: bool, b: bool, c: bool) -> u8 { if a || b || c { 1 } else { 2 } }
    pub fn mixed(a: bool, b: bool, c: bool) -> bool { (a || b) && c || a && b }
    pub fn calls(n: &Cell<u8>, b: bool) -> bool { n.replace(1) < 9 && b }
    pub fn closure(v: &[(bool, bool)]) -> usize { v.iter().filter(|p| p.0
        && p.1).count() }
    pub fn late(ready: bool, late: &Late) -> bool { ready && late.a }

    #[test] fn one() {
        let n = Cell::new(0);
        assert!(both(true, &Flags { a: true, b: false }) && calls(&n, true) && n.get() == 1);
        assert_eq!((any(true, false, false), mixed(true, false, true)), (1, true));
    }
    #[test] fn two() {
        assert!(!both(false, &Flags { a: true, b: false }));
        assert_eq!((any(false, false, false), mixed(false, true, false)), (2, false));
        assert_eq!(closure(&[(true, true), (true, false)]), 1);
    }
    #[test] fn unready() { assert!(!late(false, &Late(None))) }
"""


def test_probes_of_both_operands_spare_launches_and_change_no_verdict(crate):
    args = ("--mutators", "logical,cond", "--no-doctests")
    run, plain = crate(JOINS).run(*args), crate(JOINS).run(*args, "--no-infection")
    assert run.verdicts == plain.verdicts
    assert run.outcomes("calls", replacement="b") == ["killed"]
    assert [m["statusReason"] for m in run.where("both", replacement="a")] == [
        "its value never differed: no test makes `a` true and `!f.b` false here"
    ]
    assert run.statistics["spared"] >= 4
