"""The words in a suggested test's name, comment and inputs."""

import pytest
from attrs import evolve

from gamma_framework.api import Lines, Mutant, Span, parse_source
from gamma_suggest.assertions import Assertion
from gamma_suggest.drafts import Draft
from gamma_suggest.examples import Examples
from gamma_suggest.familiar import Familiar
from gamma_suggest.joining import joined
from gamma_suggest.naming import NameChooser
from gamma_suggest.operations import Access, Operation, Passed, Role
from gamma_suggest.rust_types import TEXT, UNIT, RustType
from gamma_suggest.sequences import new_step
from gamma_suggest.situations import situation_of

SOURCE = b"""\
fn read_part(host: &str, op: Op, depth: u8) -> Option<u8> {
    if !host.ends_with(']') || depth > 200 { return None; }
    let sign = match op { Op::Tilde => 1, Op::Caret => 2 };
    if host.is_empty() { first() } else { second() }
    if input.skip_blanks().is_err() && input.advance()? { return None; }
    depth.checked_mul(sign)?
}
"""
LITERAL = Operation("", "", (), Passed(TEXT), Role.LITERAL)
PARSE = Operation(
    "parse",
    "",
    (Passed(TEXT),),
    Passed(RustType("a::Url")),
    Role.LIBRARY,
    owner="url",
    parameter_names=("input",),
)
INPUTS = [b"http://example.com/docs", b"http://example.com/", b"ftp://host.org/docs"]


def mutant_of(original, replacement):
    start = SOURCE.index(original.encode())
    span, lines = Span(start, start + len(original)), Lines(SOURCE)
    ends = lines.position(span.start), lines.position(span.end)
    return Mutant("1", "a", "a.rs", "", span, *ends, "m", "parse", original, replacement)


def parsing(text):
    literal = new_step(LITERAL, literal=text)
    return literal, new_step(PARSE, [literal.label])


@pytest.mark.parametrize(
    ("original", "replacement", "words", "sentence"),
    [
        (
            "!host.ends_with(']')",
            "false",
            "when_host_does_not_end_with_closing_bracket",
            "`host.ends_with(']')` is false",
        ),
        (
            "!host.ends_with(']') || depth > 200",
            "!host.ends_with(']')",
            "when_depth_is_above_200",
            "`depth > 200` is true",
        ),
        ("depth > 200", "depth >= 200", "when_depth_is_200", "`depth == 200` is true"),
        ("1", "0", "tilde", "`op` matches `Op::Tilde`"),
        ("second()", "", "when_host_is_not_empty", "`host.is_empty()` is false"),
        (
            "depth.checked_mul(sign)?",
            "depth.checked_mul(sign).unwrap()",
            "on_overflow",
            "a number overflows",
        ),
    ],
)
def test_the_situation_is_what_must_hold_for_a_kill(original, replacement, words, sentence):
    assert situation_of(mutant_of(original, replacement), parse_source(SOURCE)) == (words, sentence)


@pytest.mark.parametrize(
    ("original", "replacement"),
    [
        ("input.skip_blanks().is_err()", "false"),
        ("input.skip_blanks().is_err() && input.advance()?", "input.skip_blanks().is_err()"),
    ],
)
def test_nothing_is_claimed_of_a_dropped_condition_that_may_act(original, replacement):
    assert situation_of(mutant_of(original, replacement), parse_source(SOURCE)) is None


@pytest.mark.parametrize(
    ("text", "shown", "situation", "name"),
    [
        ("~1", '"~1"', "tilde", "url_parse_round_trips_tilde"),
        ("http://a#", '"http://a/#"', "", "url_parse_normalizes_hash"),
        ("", "Err(EmptyHost)", "", "url_parse_reports_empty_host_for_empty_input"),
        ("http://a", "Err(())", "when_port_is_0", "url_parse_rejects_input_when_port_is_0"),
    ],
)
def test_a_name_says_what_happens_and_never_spells_the_input(text, shown, situation, name):
    assert (
        NameChooser(INPUTS).names(parsing(text), shown, mutant_of("1", "0"), situation)[0] == name
    )


@pytest.mark.parametrize(
    ("shrunk", "familiar"),
    [("ws://a/", "ws://example.com/"), ("1.1", "1.2"), ("_ZN1aE", "_ZN3fooE"), ("%1b", None)],
)
def test_a_filler_gives_way_to_a_word_that_the_tests_use_there(shrunk, familiar):
    forms = Familiar(Examples(inputs=INPUTS)).forms(parsing(shrunk))
    assert next((form[0].literal for form in forms), None) == familiar


SET = RustType("a::BitSet")


def method(name, result, *accesses, looks=False):
    parameters = tuple(Passed(SET, own) for own in accesses)
    return Operation(name, "", parameters, Passed(result), Role.LIBRARY, looks=looks, owner="set")


def name_of(calls, shown, before=None):
    return NameChooser(INPUTS).names(tuple(calls), shown, mutant_of("1", "0"), "", before)[0]


def test_a_name_says_how_two_arguments_are_related():
    default, grow = method("default", SET), method("grow", UNIT, Access.EXCLUSIVE)
    compare = method("is_subset", RustType("bool"), Access.SHARED, Access.SHARED)
    sets = [new_step(default), new_step(default)]
    last = new_step(compare, [own.label for own in sets])
    grown = [new_step(grow, [own.label]) for own in sets]
    assert name_of([*sets, last], "true") == "is_subset_returns_true_for_default_sets"
    assert name_of([*sets, *grown, last], "true") == "is_subset_returns_true_for_equal_sets"
    assert name_of([*sets, grown[0], last], "true") == "is_subset_returns_true"
    both = evolve(method("union", RustType("a::Union"), *[Access.SHARED] * 2), borrows=True)
    union = new_step(both, [own.label for own in sets])
    step = new_step(evolve(grow, name="skip", parameters=(both.result,)), [union.label])
    assert name_of([*sets, union, step], "true") == "skip_returns_true"
    texts = [new_step(LITERAL, literal=text) for text in ("ab", "abc")]
    distance = evolve(PARSE, name="distance", parameters=PARSE.parameters * 2, parameter_names=())
    calls = [*texts, new_step(distance, [own.label for own in texts])]
    assert name_of(calls, "1") == "distance_returns_1_for_longer_second_input"


@pytest.mark.parametrize(
    ("before", "name"), [('"ab"', "clear_keeps_label"), ('"cd"', "clear_updates_label")]
)
def test_a_name_says_whether_the_call_changed_what_is_checked(before, name):
    made = new_step(method("default", SET))
    clear = new_step(method("clear", UNIT, Access.EXCLUSIVE), [made.label])
    label = new_step(method("label", TEXT, Access.SHARED, looks=True), [made.label])
    assert name_of([made, clear, label], '"ab"', before) == f"{name}_for_default_set"


def test_the_call_that_fails_is_the_subject():
    convert = evolve(method("to_path", RustType("Result"), looks=True), parameters=(PARSE.result,))
    calls = parsing("http://example.com/")
    assert name_of([*calls, new_step(convert, [calls[-1].label])], "Err(())").startswith(
        "to_path_rejects_"
    )


def draft(name, *statements, panic=None, calls=()):
    kills = (statements[-1],)
    return Draft(statements, frozenset(), calls, kills, "a", Assertion(""), panic, "", names=[name])


def test_drafts_of_one_name_become_one_test():
    own = [draft("a", "one;"), draft("b", "other;"), draft("a", "two;"), draft("a", "let x;", "x;")]
    first, second = joined(own)
    assert first.statements == ("one;", "two;", "", "let x;", "x;")
    assert (first.mutants, second) == (("one;", "two;", "x;"), own[1])
    assert len(joined([draft("a", f"{number};") for number in range(11)])) == 2


def test_a_panic_would_hide_what_follows_so_it_stays_apart():
    panics = [draft("a", code, panic="") for code in ("one;", "one;", "two;")]
    assert [own.statements for own in joined(panics)] == [("one;",), ("two;",)]


def test_one_run_of_a_program_serves_each_assertion_once():
    calls = (new_step(evolve(PARSE, is_program=True)),)
    checks = "assert!(a);", "assert!(b);", "assert!(a);"
    (both,) = joined(draft("a", "let output;", own, calls=calls) for own in checks)
    assert both.statements == ("let output;", *checks[:2])
