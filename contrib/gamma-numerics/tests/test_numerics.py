import pytest

from gamma_framework.api import Confidence
from gamma_framework.testing import Snippet, check_mutators, mutations
from gamma_numerics import PLUGIN, Options, create


def edits(code, **options):
    snippet = Snippet(code)
    found = (edit for each in create(Options(**options)).mutators for edit in snippet.edits(each))
    return [(edit.replacement, edit.confidence) for edit in found]


def test_the_plugin_conforms():
    check_mutators(PLUGIN)


@pytest.mark.parametrize(
    "code",
    [
        "fn f(a: std::time::Duration) { a.saturating_add(a); a.checked_sub(a); }",
        "fn f(a: *const u8) { a.wrapping_add(1); }",
        "fn f(a: std::num::NonZeroU8) { a.saturating_add(1); }",
        "struct Money; fn f(a: Money) { a.checked_add(1); }",
        "enum E { Some } use E::Some; fn f(a: u8) { a.checked_add(1); }",
        "fn f(a: u8) { a.wrapping_shl(1); a.checked_div(2); }",
        "struct Duration; fn f() { Duration::from_secs(1); }",
        "use other::Duration; fn f() { Duration::from_secs(1); }",
        "fn f() { ::from_secs(1); std::time::Duration::from_secs_f32(1.0); }",
    ],
)
def test_an_edit_that_would_not_compile_is_not_made(code):
    assert edits(code) == []


def test_a_receiver_of_unknown_type_is_a_guess():
    assert edits("g().saturating_add(1)") == [("g().wrapping_add(1)", Confidence.OPTIMISTIC)]


def test_a_reference_to_an_integer_is_no_guess():
    code = "fn f(a: &u8) -> u8 { a.wrapping_add(1) }"
    assert edits(code) == [("a.saturating_add(1)", Confidence.PROVEN)]


def test_a_renamed_duration_is_still_one():
    code = "use core::time::Duration as D; fn f() { D::from_micros(1); }"
    assert [text for text, _ in edits(code)] == ["D::from_nanos(1)", "D::from_millis(1)"]


def test_the_option_picks_the_operations():
    code = "fn f(a: u8) { a.wrapping_add(1); a.wrapping_mul(2); }"
    assert [text for text, _ in edits(code, operations=("mul",))] == ["a.saturating_mul(2)"]


def test_an_unknown_operation_is_refused():
    with pytest.raises(ValueError, match="`shl` is not among the operations: add, sub"):
        Options(("shl",))


def test_the_rest_of_a_chain_stays_as_it_was():
    swap = create(Options()).mutators[0]
    code = "a /* é */\n    .saturating_add(1)\n    .min(2)"
    assert mutations(swap, code) == [code.replace("saturating", "wrapping")]
