"""The words in a suggested test's name, comment and inputs."""

import pytest

from gamma_framework.api import Lines, Mutant, Span, parse_source
from gamma_suggest.examples import Examples
from gamma_suggest.familiar import Familiar
from gamma_suggest.naming import NameChooser
from gamma_suggest.operations import Operation, Passed, Role
from gamma_suggest.rust_types import TEXT, RustType
from gamma_suggest.sequences import new_step
from gamma_suggest.situations import situation_of

SOURCE = b"""\
fn read_part(host: &str, op: Op, depth: u8) -> Option<u8> {
    if !host.ends_with(']') || depth > 200 { return None; }
    let sign = match op { Op::Tilde => 1, Op::Caret => 2 };
    if host.is_empty() { first() } else { second() }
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
            "when_host_does_not_end_with_bracket",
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
