import pytest

from gamma_equivalence import Equivalence
from gamma_framework.testing import prove


def proved(original, replacement):
    code = f"fn f() {original}" if original[0] == "{" else f"let x = {original};"
    return prove(Equivalence(), code, original, replacement) is not None


@pytest.mark.parametrize(
    ("original", "replacement"),
    [
        ("{\n    // Nothing yet.\n    None\n}", "{ None }"),
        ("{}", "{ () }"),
        ("{ (true) }", "{ true }"),
        ("{ Ok(0x0) }", "{ Ok(0) }"),
        ("{ Some(\n1,\n) }", "{ Some(1) }"),
        ("((a) + b)", "a + b"),
        ("1_000u32", "1000_u32"),
        ("1.", "1.0"),
        (r"'\x00'", r"'\0'"),
        ('r#"xyzzy"#', '"xyzzy"'),
    ],
)
def test_another_spelling_is_equivalent(original, replacement):
    assert proved(original, replacement)


@pytest.mark.parametrize(
    ("original", "replacement"),
    [
        ("(a + b) * c", "a + b * c"),
        ("(a,)", "(a)"),
        ("(a.b)()", "a.b()"),
        ("a.0", "a.1"),
        ("{ g(); }", "{ () }"),
        ("{ g(); 0 }", "{ 0 }"),
        ("0u8", "0"),
        ("1", "1.0"),
        ("0.0", "-0.0"),
        ("b'a'", "'a'"),
        (r'r"\n"', r'"\n"'),
        ('"a b"', '"a  b"'),
        ("stringify!(0x10)", "stringify!(16)"),
    ],
)
def test_a_lookalike_is_kept(original, replacement):
    assert not proved(original, replacement)


def body_proved(signature, original, replacement, items=""):
    old, new = f"{{ {original} }}", f"{{ {replacement} }}"
    return prove(Equivalence(), f"{items} fn f{signature} {old}", old, new) is not None


DERIVED = "#[derive(Default)] struct S(u8);"
WRITTEN = "struct S(u8); impl Default for S { fn default() -> S { S(1) } }"
INHERENT = "impl S { fn default() -> S { S(2) } fn new() -> S { S(3) } }"


@pytest.mark.parametrize(
    ("returns", "original", "replacement", "items"),
    [
        ("u8", "0", "Default::default()", ""),
        ("f64", "0.0", "<f64>::default()", ""),
        ("bool", "false", "::core::default::Default::default()", ""),
        ("&'static str", '""', "<&str>::default()", ""),
        ("Option<u8>", "None", "<Option<u8>>::default()", ""),
        ("String", "String::default()", "String::new()", ""),
        ("String", '"".to_string()', "String::new()", ""),
        ("Vec<u8>", "vec![]", "Vec::new()", ""),
        ("Vec<u8>", "Vec::<u8>::new()", "Default::default()", ""),
        ("Bytes", "Vec::new()", "<Bytes>::default()", "type Bytes = Vec<u8>;"),
        ("(u8, bool)", "(0, false)", "Default::default()", ""),
        ("Result<(), u8>", "Ok(())", "Ok(Default::default())", ""),
        ("Option<(u8, u8)>", "Some((7, 0))", "Some((7, u8::default()))", ""),
        ("S", "S::default()", "Default::default()", DERIVED),
        ("S", "S::default()", "Default::default()", WRITTEN),
        ("S", "S::default()", "<S>::default()", DERIVED + INHERENT),
    ],
)
def test_another_spelling_of_the_default_is_equivalent(returns, original, replacement, items):
    assert body_proved(f"() -> {returns}", original, replacement, items)


@pytest.mark.parametrize(
    ("returns", "original", "replacement", "items"),
    [
        ("u8", "10", "Default::default()", ""),
        ("f64", "-0.0", "Default::default()", ""),
        ("char", "'0'", "Default::default()", ""),
        ("u8", "g(); 0", "Default::default()", ""),
        ("u8", "S::default()", "0", "struct S; impl S { fn default() -> u8 { 1 } }"),
        ("u8", "Default::default()", "0", "use other::Default;"),
        ("Option<u8>", "Some(0)", "Default::default()", ""),
        ("Option<u8>", "None", "Default::default()", "const None: Option<u8> = Some(1);"),
        ("Result<u8, u8>", "Err(0)", "Ok(Default::default())", ""),
        ("Vec<u8>", "Vec::with_capacity(0x10)", "Vec::new()", ""),
        ("Vec<u8>", "vec![]", "Vec::new()", "macro_rules! vec { () => { [1].to_vec() } }"),
        ("Vec<u8>", "Vec::new()", "Default::default()", "use other::Vec;"),
        ("String", "String::new()", "Default::default()", "struct String(u8);"),
        ("String", '" ".to_string()', "String::new()", ""),
        ("S", "S::new()", "Default::default()", DERIVED + INHERENT),
        ("S", "S::default()", "Default::default()", DERIVED + INHERENT),
        ("S", "S::default()", "Default::default()", WRITTEN + INHERENT),
        ("S", "Default::default()", "<S>::default()", DERIVED + INHERENT),
        ("other::S", "other::S::default()", "Default::default()", ""),
    ],
)
def test_a_lookalike_of_the_default_is_kept(returns, original, replacement, items):
    assert not body_proved(f"() -> {returns}", original, replacement, items)


def test_a_default_that_could_change_an_inferred_type_is_kept():
    assert proved("0u8", "<u8>::default()")
    assert not proved("0u8", "Default::default()")
    assert not proved("0", "<u8>::default()")


@pytest.mark.parametrize(
    ("type_", "original", "replacement", "equivalent"),
    [
        ("i32", "x * 1", "x / 1", True),
        ("u8", "x - 0", "x + 0", True),
        ("u8", "x <<= 0", "x >>= 0", True),
        ("f64", "x / 1.0", "x * 1.0", True),
        ("f64", "x + 0.0", "x - 0.0", False),
        ("i32", "1 * x", "1 / x", False),
        ("i32", "0 + x", "0 - x", False),
        ("i32", "x * 1", "x + 1", False),
        ("i32", "x * 1", "x / 2", False),
        ("i32", "x + 0", "x * 0", False),
        ("Matrix", "x * 1", "x / 1", False),
        ("u16", "x * 1", "x / 1", False),
    ],
)
def test_opposite_operators_are_equivalent_only_on_primitives(
    type_, original, replacement, equivalent
):
    code = f"struct u16; fn f(mut x: {type_}) {{ g({original}); }}"
    assert bool(prove(Equivalence(), code, original, replacement)) == equivalent


@pytest.mark.parametrize(
    ("code", "replacement", "equivalent"),
    [
        ("fn g(a: u8) {} fn f() { g(1); }", "{ g(1); Default::default() }", True),
        ("fn g(a: u8) {} fn f() { g(1) }", "{ let _ = g(1); <()>::default() }", True),
        ("fn g(a: u8) {} fn f() { g(1); }", "{ Default::default() }", False),
        ("fn g(a: u8) {} fn f() { g(1); }", "{ g(2); Default::default() }", False),
        ("fn g(a: u8) -> u8 { a } fn f() -> u8 { g(1) }", "{ g(1); Default::default() }", False),
        ("fn g(a: u8) {} fn f(g: fn(u8) -> u8) { h(g(1)) }", "{ g(1); Default::default() }", False),
        ("async fn g(a: u8) {} fn f() { h(g(1)) }", "{ g(1); Default::default() }", False),
    ],
)
def test_defaulting_a_result_is_equivalent_only_for_unit(code, replacement, equivalent):
    assert bool(prove(Equivalence(), code, "g(1)", replacement)) == equivalent


def test_a_unit_call_whose_temporary_would_drop_sooner_is_kept():
    code = "fn g(a: &Guard) {} fn f() { h(g(&lock()), 2); }"
    assert not prove(Equivalence(), code, "g(&lock())", "{ g(&lock()); () }")


NEW = "impl S { #[inline] fn new() -> Self { Self::default() } }"
OWN_NEW = "struct S(u8); impl S { fn new() -> S { S(3) } }"
BY_NEW = "impl Default for S { fn default() -> Self { Self::new() } }"


@pytest.mark.parametrize(
    ("items", "equivalent"),
    [
        (DERIVED + NEW, True),
        (WRITTEN + NEW.replace("Self::", "Default::"), True),
        (OWN_NEW + BY_NEW, True),
        ("#[derive(Default)]" + OWN_NEW, False),
        (OWN_NEW + BY_NEW.replace("Self::new()", "g(); Self::new()"), False),
        (OWN_NEW + BY_NEW + "impl S { fn default() -> S { S(2) } }", False),
        (OWN_NEW + "#[cfg(unix)]" + BY_NEW, False),
        (DERIVED + NEW.replace("inline", "traced"), False),
        (DERIVED + NEW.replace("fn new", "async fn new"), False),
        (DERIVED + NEW.replace("Self::", "Default::") + "impl S { fn default() -> S { S(2) } }", False),
        ("#[derive(Default)] struct S<T>(T);" + NEW.replace("impl S", "impl S<u8>"), False),
    ],
)  # fmt: skip
def test_new_is_the_default_only_where_one_just_calls_the_other(items, equivalent):
    code = f"fn f() {{ S::new().go(); }} {items}"
    assert bool(prove(Equivalence(), code, "S::new()", "S::default()")) == equivalent


def test_the_call_by_which_default_forwards_is_kept_since_the_edit_would_recurse():
    assert not prove(Equivalence(), OWN_NEW + BY_NEW, "Self::new()", "S::default()")
