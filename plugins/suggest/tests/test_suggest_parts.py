"""The parts of `gamma suggest` that need no compiler."""

from textwrap import indent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gamma_framework.api import SuggestedTest
from gamma_suggest.assertions import assertion
from gamma_suggest.examples import calls_in
from gamma_suggest.formatting import formatted
from gamma_suggest.literals import expected, quoted
from gamma_suggest.operations import Access, Operation, Passed, Role
from gamma_suggest.placement import additions, functions_in, place_after, with_tests
from gamma_suggest.rust_types import STRING, TEXT, UNIT, USIZE, RustType, of
from gamma_suggest.sequences import needed_for, new_step, usable_after

SET, ITEMS = RustType("subject::Set"), RustType("subject::Items")
NEW = Operation("new", "", (), Passed(SET), Role.LIBRARY)
CLEAR = Operation("clear", "", (Passed(SET, Access.EXCLUSIVE),), Passed(UNIT), Role.LIBRARY)
ITER = Operation(
    "iter", "", (Passed(SET, Access.SHARED),), Passed(ITEMS), Role.LIBRARY, borrows=True
)
NEXT = Operation("next", "", (Passed(ITEMS, Access.EXCLUSIVE),), Passed(USIZE), Role.LIBRARY)
TAKE = Operation("take", "", (Passed(SET),), Passed(USIZE), Role.LIBRARY)


def calls(*steps):
    """Each is an operation, and the places of its arguments."""
    made = []
    for operation, *places in steps:
        made.append(new_step(operation, [made[place].label for place in places]))
    return tuple(made)


@pytest.mark.parametrize(
    ("steps", "is_valid"),
    [
        ([(ITER, 0), (NEXT, 1), (CLEAR, 0)], True),
        ([(ITER, 0), (CLEAR, 0), (NEXT, 1)], False),
        ([(ITER, 0), (TAKE, 0), (NEXT, 1)], False),
        ([(ITER, 0), (ITER, 0), (NEXT, 1)], True),
        ([(TAKE, 0), (CLEAR, 0)], False),
        ([(NEXT, 0)], False),
    ],
)
def test_calls_follow_the_rules_of_borrowing(steps, is_valid):
    assert (usable_after(calls((NEW,), *steps)) is not None) is is_valid


def test_a_check_needs_what_changed_its_value_and_nothing_else():
    every = calls((NEW,), (NEW,), (CLEAR, 0), (CLEAR, 1), (ITER, 0), (TAKE, 0))
    assert needed_for(every, 5) == (every[0], every[2], every[5])


@pytest.mark.parametrize(
    ("kind", "printed", "written"),
    [
        (STRING, '"a\\n\\u{202e}"', '"a\\n\\u{202e}"'),
        (of("Vec", STRING), '["a", "]"]', '["a", "]"]'),
        (of("Option", of("Vec", STRING)), 'Some(["a"])', 'Some(vec!["a".to_string()])'),
        (of("Result", of("&", USIZE), UNIT), "Ok(3)", "Ok(&3)"),
        (of("()", RustType("char"), RustType("f64")), "('\\'', -1e-7)", "('\\'', -1e-7)"),
    ],
)
def test_a_printed_value_becomes_a_literal_of_its_type(kind, printed, written):
    assert expected(kind, printed, None) == written


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(exclude_categories=["Cs"])))
def test_any_text_is_read_back_as_it_was_written(text):
    assert calls_in(f"f({quoted(text)})".encode()) == [("f", (text.encode(),))]
    assert quoted(text).isprintable()


def test_lines_that_are_too_wide_for_rustfmt_still_stand_one_below_another(tmp_path):
    line = "─" * 95
    check = assertion("text", TEXT, False, f'"{line}\\n{line}"', None, None)
    (code,) = formatted([(f"fn t() {{\n{indent(check.code, '    ')}\n}}", 1)], tmp_path, "2021")
    assert code.splitlines()[3:6] == [
        " " * 12 + "concat!(",
        " " * 16 + f'"{line}\\n",',
        " " * 16 + f'"{line}",',
    ]


def test_of_a_long_text_only_the_changed_line_is_checked():
    shown = '"' + "\\n".join(f"line {number}" for number in range(99)) + '"'
    check = assertion("text", TEXT, False, shown, shown.replace("line 7", "other"), None)
    assert check.code == 'assert_eq!(text.lines().nth(7), Some("line 7"));'
    assert check.fails_on(shown.replace("line 7", "")) and not check.fails_on(shown + " ")  # noqa: PT018


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_a_test_goes_after_its_neighbour_however_the_file_was_saved(start, end):
    source = (start + "mod tests {\n    fn a() {\n    }\n}\nfn b() {}").replace("\n", end).encode()
    tests = [
        SuggestedTest(n, "f.rs", after, f"fn {n}() {{}}\n", ()) for n, after in ("xb", "ya", "ab")
    ]
    wanted = "mod tests {\n    fn a() {\n    }\n\nfn y() {}\n}\nfn b() {}\n\nfn x() {}\n"
    assert with_tests(source, tests) == (start + wanted).replace("\n", end).encode()
    assert additions(source, tests)[1] == {"y": range(4, 6), "x": range(8, 10)}


@pytest.mark.parametrize(
    "test",
    [
        "#[test] /* Why. */ #[ignore] fn parse() {}",
        "#[tokio::test] async fn parse() {}",
        'case!(parse, "1");',
        'case! { parse: "1" } // Why.',
    ],
)
@pytest.mark.parametrize("ends", [("mod tests {", "}"), ("", "")])
def test_a_test_goes_after_a_test_and_not_after_a_function_of_the_same_name(test, ends):
    source = f"pub fn parse() {{}}\n{ends[0]}\n    {test}\n{ends[1]}\nfn last() {{}}\n".encode()
    assert place_after(source, functions_in(source), "parse") == (3, "    ")
