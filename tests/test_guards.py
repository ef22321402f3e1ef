"""Guards are invisible: to the type checker, to the borrow checker and to tests."""

import re

import pytest

FAMILIES = "fn_value,relational,arith,shift,logical,cond,unary,literal,stmt"

TYPES = """
    pub fn wide() -> u64 { 4_000_000_000 as u64 + (!0 as u64 >> 63) }
    pub fn least() -> i8 { let x = -128i8; x }
    pub fn byte() -> u8 { let x = [255]; x[0] }
    pub fn unsized_len() -> usize { let s: &[i32] = &[1, 2]; s.len() + s[1] as usize }
    pub fn boxed() -> Box<dyn Fn(i32) -> i32> { Box::new(|x| x + 1) }
    pub fn pointer() -> fn(i32) -> i32 { |x| x * 3 }
    pub fn derefs(s: &String) -> usize { fn n(s: &str) -> usize { s.len() } n(s) + 1 }
    pub fn promoted() -> &'static i32 { &(2 + 3) }
    pub fn promoted_by_method() -> &'static [i32] { [7, 8].as_slice() }
    pub fn borrowed(n: usize) -> usize { let s = &"ab".repeat(n + 1); s.len() }
    pub fn counted(n: u32) -> impl Iterator<Item = u32> { (0..n).map(|x| x + 2) }
    pub fn adder(n: i32) -> impl Fn(i32) -> i32 { move |x| x + n }
    pub struct Odd;
    impl std::ops::Add for Odd { type Output = u8; fn add(self, _: Odd) -> u8 { 9 } }
    impl std::ops::Sub for Odd { type Output = char; fn sub(self, _: Odd) -> char { 'c' } }
    pub fn other_type() -> String { let value = Odd + Odd; value.to_string() }
    pub fn text() -> usize { let s = "a
    b // c"; if s.len() > 3 && r#"x"
    "#.len() == 3 { 1 } else { 2 } }

    #[repr(C, packed)]
    pub struct Packed { pub a: u8, pub b: u32 }
    pub fn packed(p: &Packed) -> u32 { p.b + 1 }

    pub fn assigned(flag: bool) -> i32 {
        let (mut text, mut y) = (String::new(), 0);
        let moved = text;
        text = [moved.repeat(flag as usize), 'x'.into()].concat();
        y += 5;
        text.len() as i32 + y
    }
    pub fn inferred() -> usize { let mut v = Vec::new(); v.push(true); v.len() }
    pub fn array() -> i32 { let a = [4, 5]; a[1] }

    pub struct Outer;
    pub fn holds_an_impl() -> i32 {
        impl Outer { pub fn inner() -> i32 { 6 } }
        static SEEN: i32 = 3;
        let mut all = Vec::new();
        all.push(SEEN + Outer::inner());
        all.into_iter().next().unwrap()
    }

    #[test]
    fn values() {
        assert_eq!(wide(), 4_000_000_001);
        assert_eq!((least(), byte(), unsized_len()), (-128, 255, 4));
        assert_eq!((boxed()(5), pointer()(5), adder(3)(5)), (6, 15, 8));
        assert_eq!((derefs(&"abc".into()), borrowed(3), text()), (4, 8, 1));
        assert_eq!((*promoted(), promoted_by_method()), (5, &[7, 8][..]));
        assert_eq!(counted(4).collect::<Vec<_>>(), [2, 3, 4, 5]);
        assert_eq!(packed(&Packed { a: 0, b: 4 }), 5);
        assert_eq!((assigned(true), assigned(false)), (6, 6));
        assert_eq!((inferred(), array(), holds_an_impl()), (1, 5, 9));
        assert_eq!(other_type(), "9");
    }
"""


@pytest.fixture(scope="module")
def types(shared_crate):
    return shared_crate(TYPES).run("--mutators", FAMILIES, "--prover", "!equivalence")


def test_every_mutant_whose_plain_edit_compiles_is_judged(types):
    judged = ("killed", "survived", "uncovered")
    assert [
        (m["itemPath"], m["replacement"]) for m in types.mutants if m["outcome"] not in judged
    ] == [
        ("wide", "-1"),
        ("wide", "64"),
        ("least", "128i8"),
        ("byte", "256"),
        ("byte", "-1"),
        ("byte", "1"),
        ("counted", "-1"),
        ("other_type", "Odd * Odd"),
        ("assigned", ""),
        ("array", "2"),
    ]


@pytest.mark.parametrize(
    "item", "boxed pointer derefs promoted promoted_by_method borrowed adder packed".split()
)
def test_coercions_promotions_and_closures_do_not_hide_a_kill(types, item):
    assert set(types.outcomes(item)) == {"killed"}


def test_an_untyped_literal_keeps_the_type_of_its_cast(types):
    assert types.outcomes("wide", "literal", "4000000001") == ["killed"]


def test_literals_that_span_lines_survive_being_put_on_one(types):
    assert types.outcomes("text", "logical.and_to_or") == ["survived"]
    assert types.outcomes("text", "relational.eq_to_ne") == ["killed"]


def test_only_the_deletion_that_makes_a_later_read_an_error_is_unviable(types):
    assert types.outcomes("assigned", "stmt") == ["unviable", "killed"]
    assert "unviable" not in types.outcomes("assigned", "literal")
    assert types.where("assigned", "stmt")[0]["statusReason"].startswith("E0382")


def test_a_mutant_of_another_type_than_the_original_is_judged(types):
    assert types.outcomes("other_type", "arith.add_to_sub") == ["killed"]


def test_an_edit_that_a_default_lint_rejects_is_unviable(types):
    assert types.outcomes("array", "literal", "2") == ["unviable"]


def test_a_copied_body_does_not_repeat_an_impl(types):
    assert types.outcomes("holds_an_impl", "stmt") == ["killed"]
    assert set(types.outcomes("holds_an_impl", "arith")) == {"killed"}


def test_convergence_takes_at_most_four_rounds(types):
    assert 2 <= types.statistics["rounds"] <= 4
    assert re.search(r"\(round 2, after \d+ compile errors\)", types.stderr)


OBSERVED = """
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::cell::{Cell, RefCell};
    use std::panic::Location;

    pub fn line_after(n: u32) -> (u32, u32) {
        let _unused = n
            + 2;
        (line!(), 3 + column!())
    }
    #[track_caller]
    pub fn caller(n: u32) -> u32 { let _unused = n + 2; Location::caller().line() }
    pub fn calls() -> u32 {
        caller(7)
    }

    pub struct Noisy<'a>(&'a RefCell<Vec<u8>>, u8);
    impl Noisy<'_> { fn get(&self) -> u8 { self.1 } }
    impl Drop for Noisy<'_> { fn drop(&mut self) { self.0.borrow_mut().push(self.1) } }
    pub fn drops(log: &RefCell<Vec<u8>>, a: u8, b: u8) -> bool {
        let _local = Noisy(log, a);
        let _unused = a + b;
        Noisy(log, b).get() > a
    }

    pub fn sum(values: &[u32]) -> u32 { let mut s = 0; for v in values { s += v; } s }

    #[cfg(test)]
    mod tests {
        use super::*;
        thread_local!(static COUNT: Cell<u32> = const { Cell::new(0) });
        struct Counting;
        unsafe impl GlobalAlloc for Counting {
            unsafe fn alloc(&self, l: Layout) -> *mut u8 {
                COUNT.set(COUNT.get() + 1);
                System.alloc(l)
            }
            unsafe fn dealloc(&self, p: *mut u8, l: Layout) { System.dealloc(p, l) }
        }
        #[global_allocator]
        static ALLOCATOR: Counting = Counting;

        #[test] fn lines() { assert_eq!(line_after(4), (8, 22)); }
        #[test] fn callers() { assert_eq!((caller(4), calls()), (line!(), 13)); }
        #[test] fn order() {
            let log = RefCell::default();
            assert!(drops(&log, 2, 3));
            assert_eq!(*log.borrow(), [2, 3]);
        }
        #[test] fn allocations() {
            let before = COUNT.get();
            assert_eq!(sum(&[1, 2]), 3);
            assert_eq!(COUNT.get(), before);
        }
    }
"""


def test_tests_that_observe_positions_drops_and_allocations_judge_as_usual(crate):
    run = crate(OBSERVED).run("--mutators", "arith,relational,literal.int_increment,assign")
    assert run.outcomes("line_after", "arith.add_to_mul") == ["survived", "killed"]
    assert run.outcomes("caller", "arith.add_to_mul") == ["survived"]
    assert run.outcomes("calls", "literal") == ["survived"]
    assert run.outcomes("drops", "arith.add_to_mul") == ["survived"]
    assert run.outcomes("drops", "relational") == ["survived", "killed"]
    assert set(run.outcomes("sum")) == {"killed"}


def test_a_copy_that_moves_a_checked_position_is_not_counted_as_killed(crate):
    run = crate("""
        #[track_caller]
        fn here() -> u32 { std::panic::Location::caller().column() }
        pub fn column(n: u32) -> u32 {
            let _unused = n + 2; here()
        }
        #[test] fn checks() { assert_eq!(column(4), 26); }
    """).run("--mutators", "arith")
    assert set(run.outcomes("column")) == {"survived"}


def test_an_error_that_shows_only_in_another_function_is_found_by_bisection(crate):
    run = crate("""
        pub fn first(a: i32) -> i32 { a + 2 }
        pub fn last(a: i32) -> i32 { a + 2 }
        pub async fn wait(n: u8) -> u8 { n }
        pub async fn sized(n: u8) -> u8 { wait(n).await + wait(n).await }
        async fn twin(n: u8) -> u8 { wait(n).await ^ wait(n).await }
        const fn size<T>(_: &impl Fn(u8) -> T) -> usize { std::mem::size_of::<T>() }
        const _: () = assert!(size(&sized) == size(&twin));
        #[test] fn adds() { assert_eq!((first(3), last(3)), (5, 5)); }
    """).run("--mutators", "arith.add_to_sub")
    assert set(run.outcomes("sized")) == {"survived"}
    assert set(run.outcomes("first") + run.outcomes("last")) == {"killed"}


def test_copies_share_statics_and_guards_leave_room_on_the_stack(crate):
    run = crate("""
        pub fn shared() -> u8 {
            thread_local!(static SEEN: std::cell::Cell<u8> = const { std::cell::Cell::new(0) });
            fn read() -> u8 { SEEN.get() }
            let mut all = Vec::new();
            all.push(1u8);
            all.push(2u8);
            SEEN.set(7);
            read()
        }
        pub fn depth(n: u32) -> u32 { if n == 0 { 0 } else { depth(n - 1) + 1 } }
        #[test] fn shares() { assert_eq!(shared(), 7); }
        #[test] fn deep() { assert_eq!(depth(30_000), 30_000); }
        #[test] fn writes() { std::fs::write("target/out.txt", "").unwrap(); }
    """).run("--mutators", "stmt,arith,relational,cond,literal")
    assert run.outcomes("shared", "stmt") == ["survived", "survived", "killed"]


def test_an_edit_that_changes_an_iterators_type_costs_no_round(crate):
    run = crate(
        """
        fn total(all: impl Iterator<Item = u8>) -> u8 { all.sum() }
        pub fn tail(v: &[u8]) -> u8 { total(v.iter().skip(1).copied()) }
        pub fn back(v: &[u8]) -> u8 { if v.is_empty() { total(v.iter().copied().rev()) } else { 0 } }
        #[test] fn sums() { assert_eq!(tail(&[1, 2]) + back(&[1]), 2) }
        """
    ).run("--mutators", "iter")
    assert (run.outcomes("tail"), run.outcomes("back")) == (["killed"], ["uncovered"])
    assert run.statistics["rounds"] == 1
