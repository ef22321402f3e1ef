import pytest

from gamma_framework.api import negated, replace
from gamma_framework.testing import Snippet


@pytest.mark.parametrize(
    ("code", "new", "expected"),
    [
        ("x * b", "p + q", "(p + q) * b"),
        ("x - b", "p - q", "p - q - b"),
        ("a - x", "p - q", "a - (p - q)"),
        ("x == b", "p < q", "(p < q) == b"),
        ("x < b", "p as u8", "(p as u8) < b"),
        ("x.abs()", "-1", "(-1).abs()"),
        ("x as u8", "p + q", "(p + q) as u8"),
        ("&x", "p as u8", "&(p as u8)"),
        ("x..b", "p..q", "(p..q)..b"),
        ("g(x)", "p || q", "g(p || q)"),
        ("a[x]", "p + q", "a[p + q]"),
        ("if x {}", "p == S { q }", "if (p == S { q }) {}"),
        ("if g(x) {}", "S { q }", "if g(S { q }) {}"),
        ("if let A = b && x {}", "p || q", "if let A = b && (p || q) {}"),
        ("x", "match p {} - 1", "(match p {} - 1)"),
        ("x", "{ p } - { q }", "({ p } - { q })"),
        ("match a { _ => x }", "{ p } - 1", "match a { _ => ({ p } - 1) }"),
        ("let A = x else { return };", "{ p }", "let A = ({ p }) else { return };"),
        ("let A = x else { return };", "p && q", "let A = (p && q) else { return };"),
    ],
)
def test_a_replacement_gets_the_parentheses_that_its_place_needs(code, new, expected):
    snippet = Snippet(code)
    assert snippet.after(replace(snippet.find("x"), new)) == expected


@pytest.mark.parametrize(
    ("code", "expected"), [("a.b()", "!a.b()"), ("a < b", "!(a < b)"), ("!a", "!(!a)")]
)
def test_a_negation_covers_the_whole_expression(code, expected):
    assert negated(Snippet(code).find(code)) == expected
