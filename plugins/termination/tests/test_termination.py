import pytest

from gamma_framework.testing import prove
from gamma_termination import Termination

PARAMETERS = "n: usize, mut x: u32, mut y: f64, v: &[u8], out: &mut Vec<u32>, mut own: Own"


def proof(code, original, replacement):
    source = f"struct Own {{ at: usize }} fn f({PARAMETERS}) {{ let mut i = 0; {code} }}"
    return prove(Termination(), source, original, replacement)


@pytest.mark.parametrize(
    ("code", "original", "replacement"),
    [
        ("while i < n { i += 1; }", "i += 1;", ""),
        ("while i < n { i += 1; }", "1", "0"),
        ("while i < n { i += 1; }", "i += 1", "i *= 1"),
        ("while i < n { i = i + 1; }", "i + 1", "i * 1"),
        ("while x > 0 { x /= 10; }", "10", "1"),
        ("while own.at < n { own.at += 1; }", "own.at += 1;", ""),
        ("while i + 1 < v.len() && v[i] == b' ' { i += 1; }", "i += 1;", ""),
        ("while i < n { x = x.wrapping_mul(3) ^ 1; y *= 2.0; i += 1; }", "i += 1;", ""),
        ("while i < n { if x > 2 { i += 1; } }", "x > 2", "false"),
        ("while x > 9 { x >>= 1; }", "x > 9", "true"),
        ("loop { x /= 2; if x == 0 { break; } }", "break;", ""),
        ("loop { x /= 2; if x == 0 { break; } }", "break", "continue"),
        ("loop { x /= 2; if x == 0 { return; } }", "x == 0", "false"),
    ],
)
def test_a_stalled_loop_is_proved(code, original, replacement):
    assert "never ends" in proof(code, original, replacement).reason


def test_a_stalled_loop_that_appends_fills_memory():
    assert "fills memory" in proof("while i < n { out.push(x); i += 1; }", "i += 1;", "").reason


@pytest.mark.parametrize(
    "statement",
    [
        "if x > 2 { break; }",
        "if x > 2 { return; }",
        "let ZERO = x else { break };",
        "if x > 2 { continue 'outer; }",
        "g()?;",
        "g();",
        "g().await;",
        "assert!(x > 0);",
        "x += 1;",
        "x = x * 2;",
        "x /= x;",
        "x %= 0;",
        "x <<= x;",
        "let byte = v[i];",
        "let z = -(x as i32);",
        "let z = -(if x > 2 { continue } else { x as i32 });",
        "own += 1;",
        "let z = own == own;",
        "let z = own.len();",
        "own.push(1);",
        "i ^= 1;",
        "if x > 2 { i = n; }",
        "let p = &mut i; *p = n;",
        "while x > 0 { return; }",
        "#[cfg(unix)] let z = 1;",
    ],
)
def test_a_body_with_another_way_out_is_kept(statement):
    assert not proof(f"'outer: while i < n {{ {statement} i += 1; }}", "i += 1;", "")


@pytest.mark.parametrize(
    "condition",
    ["more()", "own < n", "let Some(_) = g()", "out.len() < n", "{ x /= 2; x > 0 }", "UNSEEN > i"],
)
def test_a_condition_that_may_change_is_kept(condition):
    assert not proof(f"while {condition} {{ out.push(1); i += 1; }}", "i += 1;", "")


@pytest.mark.parametrize(
    ("code", "original", "replacement"),
    [
        ("while i < n { i += 1; }", "i < n", "true"),
        ("while i < n { i += 1; }", "i += 1", "i -= 1"),
        ("while x > 0 { x /= 10; }", "x /= 10", "x %= 10"),
        ("while x > 0 { x /= 10; }", "10", "0"),
        ("while x > 0 { x /= 10; }", "x > 0", "false"),
        ("while x > 0 && n > 0 { x /= 10; }", "x > 0 && n > 0", "n > 0"),
        ("let mut i = own; while i < n { i += 1; }", "1", "0"),
        ("while i < n { let i = 5; x = 1; }", "x = 1;", ""),
        ("loop { x = 1; }", "1", "0"),
        ("for _ in 0..n { i += 1; }", "i += 1;", ""),
        ("while i < n { g(|| { i += 1; }); }", "i += 1;", ""),
        ("let mut j = 1; while j < n { j += 1; }", "let mut j = 1;", "let mut j = 0;"),
    ],
)
def test_an_edit_that_a_test_could_see_or_that_stalls_nothing_is_kept(code, original, replacement):
    assert not proof(code, original, replacement)
