"""No verdict rests on a line that a guard has moved, or on a body that cannot be copied."""

import pytest

from gamma_framework.rust.instrument.positions import checked_lines

HERE = "#[track_caller] pub fn here() -> u32 { std::panic::Location::caller().line() }"


def test_a_mutant_that_moves_a_checked_line_gets_the_verdict_of_its_plain_edit(crate):
    library = f"""
        {HERE}
        pub fn above(log: &mut Vec<u32>) {{
            log.push(
                4,
            );
        }}
        pub fn spread(a: u32) -> (u32, u32) {{
            let mut line = 0;
            let _unused = std::mem::replace(&mut line, here())
                + a;
            (line, a * 3)
        }}
        pub fn below(log: &mut Vec<u32>) {{
            log.push(
                4,
            );
        }}
    """
    test = "#[test] fn line() { assert_eq!(subject::spread(0).0, 9); }"
    subject = crate({"src/lib.rs": library, "tests/lines.rs": test})
    run = subject.run("--mutators", "arith.add_to_mul,arith.mul_to_add,stmt", "--no-doctests")
    assert run.outcomes("above") == ["killed"]
    assert run.outcomes("spread") == ["survived", "survived"]
    # Only a guard can show that no test reaches it, so it was not rebuilt.
    assert run.outcomes("below") == ["uncovered"]
    assert run.statistics["rounds"] == 1


def test_a_moved_line_kills_nothing_even_if_the_source_does_not_show_the_check(crate):
    library = f"""
        {HERE}
        pub fn spread(a: u32) -> u32 {{
            here()
                + a
        }}
        #[test] fn line() {{ assert_eq!(spread(0).to_string(), include_str!("line.txt")); }}
    """
    subject = crate({"src/lib.rs": library, "src/line.txt": "3"})
    run = subject.run("--mutators", "arith.add_to_sub,fn_value.zero", "--no-doctests")
    assert run.outcomes("spread", "fn_value") == ["killed"]
    assert run.outcomes("spread", "arith") == ["survived"]


def test_a_line_macro_in_a_mutated_arm_keeps_its_value(crate):
    run = crate("""
        pub fn offset(a: u32) -> u32 {
            std::line!()
                + a
        }
        const START: u32 = line!() - 3;
        #[test] fn line() { assert_eq!(offset(0), START); }
    """).run("--mutators", "arith.add_to_sub", "--no-doctests")
    assert run.outcomes("offset") == ["survived"]


def test_a_column_that_even_a_copy_shifts_does_not_stop_the_campaign(crate):
    run = crate("""
        #[track_caller] fn here() -> u32 { std::panic::Location::caller().column() }
        pub fn column(a: u32) -> u32 { here() + a }
        pub fn double(a: u32) -> u32 { a + a }
        #[test] fn checks() { assert_eq!(column(0), 32); }
        #[test] fn doubles() { assert_eq!(double(4), 8); }
    """).run("--mutators", "arith.add_to_sub", "--no-doctests")
    assert run.outcomes("column") == ["survived"]
    assert run.outcomes("double") == ["killed"]


@pytest.mark.parametrize(
    ("line", "test", "checked"),
    [
        ("here()", f"{HERE} assert_eq!(f(), 2);", True),
        ("here()", f"{HERE} assert_eq!(f(), 3);", False),
        ("other()", f"{HERE} assert_eq!(f(), 2);", False),
        ("here()", "#[track_caller] fn here() {} assert_eq!(f(), 2);", False),
        ("g()?", f"{HERE.replace('here', 'from')} assert_eq!(f(), 2);", True),
        (
            "b!()",
            "macro_rules! b {() => {a!()}} macro_rules! a {() => {line!()}} assert!(2);",
            True,
        ),
        ("v[9]", "set_hook(|p| p.location()); assert_eq!(seen, 2);", True),
        ("v[9]", 'assert!(stderr.contains("src/lib.rs:2:"));', True),
        ("v[9]", 'assert!(stderr.contains("src/main.rs:2:"));', False),
        ("v[9]", "// See lib.rs:2", False),
    ],
)
def test_a_line_is_checked_if_it_reports_its_position_and_a_test_has_its_number(
    line, test, checked
):
    found = checked_lines({"src/lib.rs": f"fn f() {{\n{line}\n}}".encode()}, [test.encode()])
    assert found == ({"src/lib.rs": {2}} if checked else {})


# Deleting the first `push` would leave the list's type to the second, so it runs in a copy.
COPIED = "let mut all = Vec::new(); all.push(1u8); all.push(2u8); all.len() + 3"


def test_a_body_that_cannot_be_copied_does_not_make_its_mutants_unviable(crate):
    run = crate(f"""
        pub struct Outer;
        pub trait Marked {{}}
        macro_rules! mark {{ () => {{ impl Marked for Outer {{}} }} }}
        macro_rules! method {{ () => {{ impl Outer {{ pub fn get() {{}} }} }} }}
        macro_rules! kind {{ () => {{ struct Local; }} }}
        pub fn attribute() -> usize {{ #![allow(unused)] {COPIED} }}
        pub fn marks() -> usize {{ mark!(); {COPIED} }}
        pub fn defines() -> usize {{ method!(); {COPIED} }}
        pub fn typed() -> usize {{ kind!(); fn take(_: Local) {{}} let _ = take(Local); {COPIED} }}
        #[test] fn all() {{ Outer::get(); assert_eq!([attribute(), marks(), defines(), typed()], [5; 4]); }}
    """).run("--mutators", "stmt,arith.add_to_sub,fn_value.zero", "--no-doctests")
    for item in ("attribute", "marks", "defines", "typed"):
        assert run.outcomes(item) == ["killed"] * 4, item
