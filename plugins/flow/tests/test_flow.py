import pytest

from gamma_flow import calls, loop, match_arm, parameter, return_value
from gamma_framework.api import Confidence
from gamma_framework.testing import Snippet, check_examples, mutations

PLUGINS = [calls.call, calls.call_result, loop.plugin, match_arm.plugin]
PLUGINS += [parameter.plugin, return_value.plugin]
MUTATORS = {each.name: each for plugin in PLUGINS for each in plugin.create().mutators}


@pytest.mark.parametrize("name", MUTATORS)
def test_examples_hold(name):
    check_examples(MUTATORS[name])


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("loop.break_to_continue", "'a: { break 'a; }"),
        ("loop.continue_to_break", "let a = loop { if b { continue; } break 1; };"),
        ("loop.continue_to_break", "fn f() -> u8 { loop { if b { continue; } return 1; } }"),
        ("loop.delete_break", "loop { let Some(a) = b else { break; }; }"),
        ("loop.delete_break", "loop { let a = if b { 1 } else { break; }; }"),
        ("loop.delete_continue", "for a in b { if a { g(); continue; } }"),
        ("match_arm.never_matches", "match a { 1 => 1, _ if b => 2, LIMIT => 3 }"),
        ("match_arm.never_matches", "match a { 1 if b => 1, _ => 2 }"),
        ("call.replace_with_default", "struct S; fn g() -> S { S } fn f() { g(); }"),
        ("call_result.default", "fn g() -> u8 { 1 } fn f() { g(); }"),
        ("parameter.default_shadow", "fn f(a: Option<impl Copy>, b: &u8, c: u8) { g(a, b) }"),
        ("return_value.default", "fn f() -> u8 { g(|| { return h(); }) }"),
    ],
)
def test_an_edit_that_could_not_compile_or_matter_is_not_made(name, code):
    assert mutations(MUTATORS[name], code) == []


def test_a_jump_keeps_its_label():
    assert mutations(loop.break_to_continue, "'a: loop { loop { break 'a; } }") == [
        "'a: loop { loop { continue 'a; } }"
    ]


def test_a_shadow_is_mutable_if_the_parameter_is():
    (edit,) = Snippet("fn f(mut a: u8) { a += 1; }").edits(parameter.default_shadow)
    assert edit.replacement.strip() == "let mut a: u8 = Default::default();"


def test_dropping_a_method_call_is_optimistic():
    code = "struct S; impl S { fn g(&self) -> u8 { self.g() + S::g(self) } }"
    edits = Snippet(code).edits(calls.replace_with_default)
    assert [edit.confidence for edit in edits] == [Confidence.OPTIMISTIC, Confidence.PROVEN]
