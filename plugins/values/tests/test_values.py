import pytest

from gamma_framework.api import Confidence
from gamma_framework.testing import Snippet, check_examples, mutations
from gamma_values import assign_value, expr, fn_value, literal, struct_field

MODULES = (assign_value, expr, fn_value, literal, struct_field)
MUTATORS = {m.name: m for module in MODULES for m in module.plugin.create().mutators}


def results(code):
    snippet = Snippet(code)
    family = (each for name, each in MUTATORS.items() if name.startswith("fn_value."))
    return {edit.replacement[2:-2] for each in family for edit in snippet.edits(each)}


@pytest.mark.parametrize("name", MUTATORS)
def test_examples_hold(name):
    check_examples(MUTATORS[name])


@pytest.mark.parametrize(
    ("items", "returned", "expected"),
    [
        ("", "u8", {"0", "1"}),
        ("", "&'static [u8]", {"&[]"}),
        ("", "&'static u8", set()),
        ("", "std::fmt::Result", {"Ok(())"}),
        ("", "anyhow::Result<bool>", {"Ok(true)", "Ok(false)", "Err(7)"}),
        ("", "Box<bool>", {"Box::new(true)", "Box::new(false)"}),
        ("", "(bool,)", {"(true,)", "(false,)"}),
        ("", "impl Iterator<Item = ()> + '_", {"core::iter::empty()", "core::iter::once(())"}),
        ("", "Option<impl Iterator<Item = u8>>", set()),
        (
            "",
            "alloc::string::String",
            {f"alloc::string::String::{c}" for c in ("new()", 'from("xyzzy")')},
        ),
        ("struct S;", "Option<S>", {"None"}),
        ("struct Vec<T>(T);", "Vec<u8>", set()),
        (
            "type Names = Option<String>;",
            "Names",
            {"None", "Some(Default::default())", 'Some("xyzzy".into())'},
        ),
        ("use Level::Default;", "char", {"core::default::Default::default()"}),
    ],
)
def test_results_follow_the_return_type(items, returned, expected):
    assert results(f"{items} fn f() -> {returned} {{ g() }}") == expected


def test_default_is_not_made_to_call_itself():
    assert results("struct S(u8); impl Default for S { fn default() -> Self { S(1) } }") == set()


def test_a_wide_tuple_gives_few_results():
    assert len(results(f"fn f() -> ({'i8, ' * 40}) {{ g() }}")) == 8


@pytest.mark.parametrize(
    ("name", "code", "expected"),
    [
        ("int_increment", "0x7f_u8", ["0x80u8"]),
        ("int_increment", "let a: u8 = 255;", []),
        ("int_increment", "-127i8", ["-128i8"]),
        ("int_increment", "a.0", []),
        ("int_increment", "1f32", []),
        ("int_decrement", "0usize", []),
        ("int_decrement", "0i8.pow(n)", ["(-1i8).pow(n)"]),
        ("int_to_zero", "a / 2", []),
        ("float_negate", "1f32.max(a)", ["(-1f32).max(a)"]),
        ("float_negate", "0.0", []),
        ("str_to_empty", 'b"ab"', []),
        ("str_to_empty", 'r#"a"#', ['""']),
        ("str_to_empty", 'extern "C" fn f() {}', []),
        ("char_to_nul", r"'\u{0}'", []),
        ("byte_to_distinct", r"b'\x78'", ["b'y'"]),
    ],
)
def test_a_literal_keeps_its_type_and_changes_its_value(name, code, expected):
    assert mutations(MUTATORS[f"literal.{name}"], code) == expected


@pytest.mark.parametrize(
    ("code", "confidence"), [("g(0)", Confidence.OPTIMISTIC), ("let a: i8 = 0;", Confidence.PROVEN)]
)
def test_zero_surely_goes_negative_only_when_signed(code, confidence):
    (edit,) = Snippet(code).edits(MUTATORS["literal.int_decrement"])
    assert edit.confidence is confidence


def test_a_stated_value_replaces_the_guesses_for_its_function_alone():
    code = "// gamma::value(Ok(g(3)))\nfn f() -> Result<u8, u8> { h() }\nfn g() -> u8 { 5 }"
    assert results(code) == {"Ok(g(3))", "0", "1"}
    (edit,) = Snippet(code).edits(fn_value.stated)
    assert edit.confidence is Confidence.STATED


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("g(a << 2);", ["(a << 2) + 1"]),
        ("g(a as f32);", ["a as f32 + 1.0"]),
        ("g(v.len());", ["v.len() + 1"]),
        ("for i in 0..9 { g(i); }", ["i + 1"]),
        ("g(wait * 2);", []),
        ("g(pointer.wrapping_add(2));", []),
        ("g(u8::MAX, 3, other);", []),
        ("h(a.into());", []),
    ],
)
def test_only_a_number_is_stepped(body, expected):
    snippet = Snippet(f"fn h(b: u32) {{}} fn f(a: u8) {{ {body} }}")
    assert [edit.replacement for edit in snippet.edits(MUTATORS["expr.increment"])] == expected


def test_an_index_of_unknown_type_is_optimistic():
    (edit,) = Snippet("table[key];").edits(MUTATORS["expr.increment"])
    assert edit.confidence is Confidence.OPTIMISTIC


@pytest.mark.parametrize("code", ["a = g();", "_ = 1u8;", "struct S; let mut a: S; a = S;"])
def test_an_assignment_needs_evidence_of_a_default(code):
    assert mutations(assign_value.default, code) == []
