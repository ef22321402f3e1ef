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
