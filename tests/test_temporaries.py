"""A temporary lives as long under a guard as in the plain edit."""

import pytest

# Every test checks only the order of events, which no arithmetic mutant changes.
ORDER = """
    use std::cell::RefCell;
    thread_local!(static LOG: RefCell<String> = RefCell::default());
    fn log(event: char) { LOG.with(|log| log.borrow_mut().push(event)) }
    #[derive(Default)]
    pub struct Loud(char);
    impl Loud {
        fn n(&self) -> u32 { 6 }
        fn next(&self, _: u32) -> Loud { Loud('n') }
    }
    impl Drop for Loud { fn drop(&mut self) { if self.0 != char::default() { log(self.0) } } }
    fn pair(_: u32, _: ()) { log('c') }

    pub fn scrutinee(a: u32) { match Loud('t').n() + a { _ => log('b') } }
    pub fn if_let(a: u32) { if let 0 = Loud('t').n() + a { log('a') } else { log('b') } }
    pub fn while_let(a: u32) { while let 1.. = Loud('t').n() + a { log('b'); break } }
    pub fn iterator(a: u32) { for _ in [Loud('t').n() + a] { log('b') } }
    pub fn argument(a: u32) { pair(Loud('t').n() + a, log('b')); }
    pub fn tail(a: u32) -> u32 { let _local = Loud('l'); Loud('t').n() + a }
    pub fn in_macro(a: u32) { let _ = format!("{}{:?}", Loud('t').n() + a, log('b')); }
    pub fn extended(a: u32) {
        let _kept = ([&Loud('x'), &Loud('x').next(Loud('t').n() + a)], log('b'));
        log('e');
    }
    pub fn jumps(a: u32, skip: bool) {
        for _ in [()] {
            match Loud('t').n() + if skip { continue } else { a } { _ => log('b') }
        }
    }
    pub fn parameters(first: Loud, second: Loud) -> u32 { first.n().max(second.n()) }
    pub fn reversed() { let _kept = [&Loud('x'), &Loud('x').next(1)]; log('e'); }

    #[cfg(test)]
    fn events<T>(run: impl FnOnce() -> T) -> String { LOG.take(); run(); LOG.take() }
    #[test] fn in_scrutinee() { assert_eq!(events(|| scrutinee(2)), "bt"); }
    #[test] fn in_if_let() { assert_eq!(events(|| if_let(2)), "IF_LET"); }
    #[test] fn in_while_let() { assert_eq!(events(|| while_let(2)), "bt"); }
    #[test] fn in_iterator() { assert_eq!(events(|| iterator(2)), "bt"); }
    #[test] fn in_argument() { assert_eq!(events(|| argument(2)), "bct"); }
    #[test] fn in_tail() { assert_eq!(events(|| tail(2)), "TAIL"); }
    #[test] fn in_a_macro() { assert_eq!(events(|| in_macro(2)), "bt"); }
    #[test] fn in_let() { assert_eq!(events(|| extended(2)), "btxenx"); }
    #[test] fn in_jump() { assert_eq!(events(|| jumps(2, false)), "bt"); }
    #[test] fn of_parameters() { assert_eq!(events(|| parameters(Loud('1'), Loud('2'))), "21"); }
    #[test] fn in_array() { assert!(events(reversed).starts_with("xe")); }
"""


@pytest.mark.parametrize(
    ("edition", "if_let", "tail"), [("2021", "bt", "lt"), ("2024", "tb", "tl")]
)
def test_the_original_and_each_mutant_drop_in_the_plain_order(crate, edition, if_let, tail):
    subject = crate(ORDER.replace("IF_LET", if_let).replace("TAIL", tail), edition=edition)
    mutators = "arith,collection.reverse_array,parameter"
    run = subject.run("--mutators", mutators, "--exclude-re", "Loud::|log:|pair:", "--no-doctests")
    functions = "scrutinee if_let while_let iterator argument tail in_macro extended jumps"
    for item in functions.split():
        assert run.outcomes(item, "arith") == ["survived", "survived"], item
    assert run.outcomes("reversed") == ["survived"]
    assert run.outcomes("parameters") == ["survived", "survived"]
    assert run.statistics["rounds"] == 1


def test_a_mutant_that_meets_a_borrow_or_a_lock_of_the_scrutinee_is_killed(crate):
    run = crate("""
        use std::{cell::RefCell, sync::Mutex};
        pub fn borrowed(cell: &RefCell<u8>, limit: u8) {
            if let true = *cell.borrow() > limit { cell.replace(0); }
        }
        pub fn locked(lock: &Mutex<usize>, limit: usize) {
            for _ in std::iter::repeat(()).take((*lock.lock().unwrap() > limit).into()) {
                drop(lock.try_lock().unwrap());
            }
        }
        #[test] fn cell() { borrowed(&RefCell::new(3), 3) }
        #[test] fn lock() { locked(&Mutex::new(3), 3) }
    """).run("--mutators", "relational.gt_to_ge", "--no-doctests")
    assert run.outcomes() == ["killed", "killed"]


def test_a_jump_that_a_macro_hides_costs_no_mutant(crate):
    run = crate("""
        macro_rules! or_skip { ($e:expr) => { match $e { Some(n) => n, None => continue } } }
        pub fn sum(all: &[Option<u32>]) -> u32 {
            let mut sum = 0;
            for one in all { sum += or_skip!(*one) * 3; }
            sum
        }
        #[test] fn sums() { assert_eq!(sum(&[None, Some(5)]), 15) }
    """).run("--mutators", "arith", "--no-doctests")
    assert run.outcomes() == ["killed", "killed"]
