"""Traces say how far a survivor's change got, and change no verdict."""

import pytest

SOURCE = """
    use std::borrow::Cow;
    use std::sync::atomic::{AtomicU32, Ordering};

    pub fn text(a: &str) -> String { a.repeat(2) }
    pub fn cow(a: &str) -> Cow<'_, str> { Cow::Owned(a.repeat(2)) }
    pub fn list(a: u8) -> Vec<(u8, Option<char>)> { vec![(a + 2, None)] }
    pub fn boxed(a: f64) -> Result<Box<f64>, ()> { Ok(Box::new(a * 2.0 + 2 as f64)) }
    pub fn early(a: u8) -> Option<u8> { if a > 0 { return Some(2); } None }
    pub fn masked(a: u8) -> u8 { a.min(2) }
    pub fn long(a: u8) -> Vec<u8> { let mut v = vec![0; 999]; v.push(a + 2); v }
    pub struct Opaque(pub u8);
    pub fn opaque() -> Option<Opaque> { Some(Opaque(2)) }
    pub fn negative(a: i64) -> i64 { (a - 2) / 100 - 7 }
    pub fn random(seed: u128) -> u128 { seed + 2 }

    static DEREFS: AtomicU32 = AtomicU32::new(0);
    pub struct Watched(pub u8);
    impl std::ops::Deref for Watched {
        type Target = u8;
        fn deref(&self) -> &u8 { DEREFS.fetch_add(1, Ordering::SeqCst); &self.0 }
    }
    pub fn watched() -> Watched { Watched(2) }
    pub fn coerced(s: &String, early: bool) -> &str { if early { return s; } &s[2..] }
    pub fn dangling(v: &[u8]) -> &[u8] {
        unsafe { std::slice::from_raw_parts(v.as_ptr().wrapping_add((2 - v.len()) << 45), 1) }
    }

    #[test] fn calls() {
        text("a"); cow("a"); list(1); let _ = boxed(1.0); early(1); masked(1); long(1); opaque();
        negative(5); coerced(&"abcd".to_string(), false); dangling(&[1, 2]);
        watched();
        assert_eq!(DEREFS.load(Ordering::SeqCst), 0);
    }
    #[test] fn varies() { random(std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos()); }
"""
ARGS = ("--mutators", "literal.int_increment", "--no-doctests")


@pytest.fixture(scope="module")
def run(shared_crate):
    return shared_crate(SOURCE).run(*ARGS)


def effects(run, item):
    (mutant,) = run.where(item, replacement="3")
    assert mutant["outcome"] == "survived"
    return mutant.get("effects", {})


@pytest.mark.parametrize("item", ["text", "cow", "list", "boxed", "early", "coerced"])
def test_a_changed_result_is_seen(run, item):
    assert effects(run, item)["result"] is True


def test_a_masked_change_is_seen_not_to_reach_the_result(run):
    assert effects(run, "masked").items() >= {"result": False, "onlyResult": "1"}.items()
    assert effects(run, "negative")["onlyResult"] == "-7"


@pytest.mark.parametrize("item", ["long", "opaque", "watched", "random"])
def test_a_result_that_was_not_read_whole_is_never_called_unchanged(run, item):
    assert "result" not in effects(run, item)


def test_a_bad_pointer_that_no_test_reads_does_not_kill(run):
    assert run.outcomes("dangling", replacement="3") == ["survived"]


def test_traces_cost_no_round_and_change_no_verdict(crate, run):
    plain = crate(SOURCE).run(*ARGS, "--no-infection")
    assert (run.verdicts, run.statistics["rounds"]) == (plain.verdicts, 1)
    assert not any("effects" in mutant for mutant in plain.mutants)
