"""Constants and statics are judged in the one build, with the verdicts of their plain edits."""

import hashlib

import pytest
from crates import manifest

LITERALS = ("--mutators", "literal.int_increment")

USES = r"""
    use std::sync::atomic::{AtomicU32, Ordering};
    pub mod inner {
        pub const BASE: u32 = 10;
        #[deprecated]
        pub const OLD: u32 = 70;
    }
    use inner::BASE as RENAMED;
    const DERIVED: u32 = RENAMED * 3;
    const NAME: &str = "two
        lines";
    const ROWS: &[(&str, &[u8])] = &[("a", &[1]), ("b", &[2, 3])];
    const PAIR: [u16; 2] = [4, 5];
    const SQUARE: &u32 = &square(6);
    static COUNTER: AtomicU32 = AtomicU32::new(7);
    static STEPS: [(u32, fn(u32) -> u32); 1] = [(8, |x| x + DERIVED)];
    const TAG: u8 = 9;
    const SHOWN: u8 = 20;
    const UNCHECKED: u8 = 30;
    const UNUSED: u8 = 40;
    #[derive(Debug, PartialEq)]
    pub struct Owned(Vec<u8>, u8);
    impl Owned {
        const EMPTY: Self = Owned(Vec::new(), 50);
        fn into_part(self) -> u8 { self.1 }
    }
    const fn square(x: u32) -> u32 { x * x + 0 }
    const fn shifted() -> u32 { inner::BASE }

    pub fn kind(tag: u8) -> bool { match tag { TAG | b'x' => true, _ => false } }
    pub fn shown() -> String { format!("{SHOWN}") }
    pub fn unchecked() -> u8 { UNCHECKED }
    pub fn pair() -> &'static [u16] { &PAIR }

    #[test] fn derived() { assert_eq!((DERIVED, shifted(), NAME.lines().count()), (30, 10, 2)); }
    #[test] fn old() { #[allow(deprecated)] let old = inner::OLD; assert_eq!(old, 70); }
    #[test] fn rows() { assert_eq!((ROWS[0].1, ROWS[1].1, pair()), (&[1][..], &[2, 3][..], &[4, 5][..])); }
    #[test] fn computed() { assert_eq!(*SQUARE, 36); }
    #[test] fn counts() { COUNTER.fetch_add(1, Ordering::SeqCst); assert_eq!(COUNTER.load(Ordering::SeqCst), 8); }
    #[test] fn steps() { assert_eq!(STEPS[0].1(STEPS[0].0), 38); }
    #[test] fn patterns() { assert!(kind(9) && kind(b'x') && !kind(0)); }
    #[test] fn formats() { assert_eq!(shown(), "20"); unchecked(); }
    #[test] fn moves() { let owned = Owned::EMPTY; assert_eq!(owned.1, Owned::EMPTY.into_part()); assert_eq!(owned.1, 50); }
"""


@pytest.mark.parametrize("edition", ["2015", "2024"])
def test_each_kind_of_use_gets_the_mutated_value_with_no_rebuild(crate, edition):
    subject = crate(USES, edition=edition)
    run = subject.run(*LITERALS)
    assert run.rebuilt == 0
    undetected = {m["itemPath"]: m["outcome"] for m in run.mutants if m["outcome"] != "killed"}
    assert undetected == {"UNCHECKED": "survived", "UNUSED": "uncovered"}
    assert len(run.mutants) == 17
    assert run.tests(run.where("TAG")[0], "coveredBy") == ["patterns"]
    if edition == "2024":
        subject.audit_all(run)


def test_a_constant_that_cannot_be_computed_is_unviable_even_if_no_test_uses_it(crate):
    subject = crate("""
        const TOP: u8 = 254;
        pub const NEXT: u8 = TOP + 1;
        const LIMIT: u8 = 3;
        const _: () = assert!(LIMIT < 4);
        const fn count() -> u32 { let mut n = 0u32; while n % 2 != 1 { n = n.wrapping_add(1); } n }
        pub const COUNT: u32 = count();
        #[test] fn t() {}""")
    run = subject.run(*LITERALS)
    assert run.rebuilt == 0
    assert run.outcomes("TOP") + run.outcomes("NEXT") + run.outcomes("LIMIT") == ["unviable"] * 3
    assert run.outcomes("count") == ["uncovered", "uncovered", "unviable", "unviable"]
    subject.audit_all(run)


def test_only_a_constant_that_a_type_needs_is_rebuilt_and_only_if_it_changes(crate):
    subject = crate("""
        const RAW: usize = 8;
        const SIZE: usize = RAW / 4;
        const fn width() -> usize { 3 }
        pub fn buffer() -> [u8; SIZE] { [0; SIZE] }
        pub fn wide() -> usize { [true; width()].len() }
        #[test] fn t() { assert_eq!((buffer().len(), wide()), (2, 3)); }
        #[test] fn raw() { assert_eq!(RAW, 8); }""")
    run = subject.run(*LITERALS, "--re", "RAW|SIZE|width")
    assert run.outcomes() == ["killed"] * 3
    assert (run.rebuilt, run.tests(run.where("RAW")[0])) == (2, ["raw"])


def test_uses_in_other_packages_and_in_integration_tests_get_the_value(crate):
    subject = crate(
        {
            "Cargo.toml": manifest(extra='[dependencies]\npart = { path = "part" }\n[workspace]'),
            "src/lib.rs": "const TWICE: u32 = part::double(part::ONE); pub fn get() -> u32 { TWICE }",
            "tests/all.rs": """
                const OWN: u32 = part::TWO;
                #[test] fn t() { assert_eq!((subject::get(), OWN), (22, 5)); }""",
            "part/Cargo.toml": manifest("part"),
            "part/src/lib.rs": """
                pub const ONE: u32 = 11;
                pub const TWO: u32 = 5;
                pub const fn double(x: u32) -> u32 { x * 2 }""",
        }
    )
    run = subject.run(*LITERALS, "--workspace")
    assert (run.outcomes(), run.rebuilt) == (["killed"] * 3, 0)
    executables = {path: path.stat().st_mtime_ns for path in subject.home.rglob("deps/all-*")}
    again = subject.run(*LITERALS, "--workspace")
    assert (again.verdicts, again.statistics["rounds"]) == (run.verdicts, 1)
    assert executables == {path: path.stat().st_mtime_ns for path in executables}
    (one,) = run.where("TWO")
    assert subject.run("--workspace", "--mutant", one["id"]).outcomes() == ["killed"]


def test_a_doctest_that_names_a_constant_judges_as_under_cargo(crate):
    run = crate("""
        /// ```
        /// assert_eq!(subject::CHECKED, 1);
        /// ```
        pub const CHECKED: u32 = 1;
        pub const MIRRORED: u32 = 2;
        /// ```
        /// assert_eq!(subject::mirror(), subject::MIRRORED);
        /// ```
        pub fn mirror() -> u32 { MIRRORED }
        /// ```
        /// const OWN: u32 = subject::COMPILED;
        /// assert_eq!(subject::compiled(), OWN);
        /// ```
        pub const COMPILED: u32 = 3;
        pub fn compiled() -> u32 { COMPILED }
        /// ```
        /// # use std::u32::MAX;
        /// assert!(MAX > 9 && u32::MAX > 9);
        /// ```
        pub const MAX: u32 = 4;""").run(*LITERALS)
    assert (run.outcomes(), run.rebuilt) == (["killed", "survived", "survived", "survived"], 2)


def test_what_cannot_be_computed_again_is_rebuilt(crate):
    subject = crate("""
        pub trait Id { const ID: u32; }
        impl Id for u8 { const ID: u32 = 1; }
        static mut LEVEL: u32 = 2;
        pub struct Ring(&'static Ring, u32);
        static RING: Ring = Ring(&OTHER, 3);
        static OTHER: Ring = Ring(&RING, 4);
        const SAID: u32 = 5;
        const MATCHED: u32 = 6;
        const PROMOTED: u32 = 7;
        pub fn check(x: u32) { assert!(x < SAID); }
        pub fn promoted() -> &'static [u32] { &[PROMOTED] }
        #[test] fn t() {
            assert_eq!((u8::ID, unsafe { LEVEL }, RING.1, RING.0.1), (1, 2, 3, 4));
            assert!(matches!(6, MATCHED) && promoted() == [7]);
        }
        #[test] #[should_panic(expected = "x < SAID")] fn says() { check(5); }""")
    assert subject.run(*LITERALS).outcomes() == ["killed"] * 7


def test_a_large_table_gets_an_even_sample_with_the_ids_of_the_whole(crate):
    entries = ", ".join(str(n % 50) for n in range(200))
    subject = crate(f"""
        const TABLE: [u32; 200] = [{entries}];
        #[test] fn t() {{ assert_eq!(TABLE[..100].iter().sum::<u32>(), 2450); }}""")
    run = subject.run(*LITERALS)
    assert (run.outcomes(), run.rebuilt) == (["killed"] * 4 + ["survived"] * 4, 0)
    assert "only an even sample of 1 large table is mutated" in run.stdout + run.stderr
    whole = subject.run(*LITERALS, "--rebuild-lane")
    assert (len(whole.mutants), whole.rebuilt) == (200, 0)
    places = {m["id"]: (m["span"], m["outcome"]) for m in whole.mutants}
    assert all(places[m["id"]] == (m["span"], m["outcome"]) for m in run.mutants)


def test_a_diff_that_adds_a_table_needs_one_build(crate):
    subject = crate("#[test] fn t() {}\n")
    subject.commit()
    entries = ",\n".join(str(n) for n in range(256))
    subject.write(
        {
            "src/lib.rs": f"pub const T: [u16; 256] = [{entries}];\n#[test] fn t() {{ assert_eq!(T[3], 3); }}\n"
        }
    )
    run = subject.run(*LITERALS, "--since", "HEAD")
    assert (len(run.mutants), run.outcomes().count("killed"), run.rebuilt) == (256, 1, 0)


def test_an_edit_of_a_constant_that_rustc_would_lint_is_reproduced_with_the_lint_allowed(crate):
    subject = crate("""
        const PARTS: u32 = 4;
        pub fn part(x: u32) -> u32 { x / PARTS }
        #[test] fn t() { assert_eq!(part(8), 2); }""")
    run = subject.run("--mutators", "literal.int_to_zero")
    assert run.outcomes() == ["killed"]
    assert "only as `gamma reproduce` spells it" in subject.audit_all(run)
    patch = subject.gamma("reproduce", run.mutants[0]["id"], "--diff").stdout
    assert subject.command("git", "apply", stdin=patch).returncode == 0
    assert "test result: FAILED" in subject.command("cargo", "test", "--offline").stdout


def test_a_constant_of_an_impl_fails_a_build_only_if_it_is_used(crate):
    subject = crate("""
        pub struct Byte;
        impl Byte {
            pub const IDLE: u8 = next(254);
            pub const USED: u8 = next(254);
        }
        const fn next(a: u8) -> u8 { a + 1 }
        #[test] fn t() { assert_eq!(Byte::USED, 255); }""")
    run = subject.run(*LITERALS)
    assert (run.outcomes(), run.rebuilt) == (["uncovered", "unviable", "unviable"], 0)
    subject.audit_all(run)


def test_a_vendored_dependency_is_left_as_it_is(crate):
    text = "pub const THEIRS: u8 = 1;\n"
    checksum = hashlib.sha256(text.encode()).hexdigest()
    run = crate(
        {
            "Cargo.toml": manifest(extra='[dependencies]\ntheirs = "0.1"'),
            ".cargo/config.toml": '[source.crates-io]\nreplace-with = "v"\n[source.v]\ndirectory = "vendor"',
            "vendor/theirs/Cargo.toml": manifest("theirs"),
            "vendor/theirs/src/lib.rs": text,
            "vendor/theirs/.cargo-checksum.json": f'{{"files": {{"src/lib.rs": "{checksum}"}}, "package": null}}',
            "src/lib.rs": "const OURS: u8 = theirs::THEIRS + 2; #[test] fn t() { assert_eq!(OURS, 3); }",
        }
    ).run(*LITERALS)
    assert (run.outcomes(), run.rebuilt) == (["killed"], 0)
