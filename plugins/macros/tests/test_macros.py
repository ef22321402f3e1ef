import pytest

from gamma_framework.api import parse_source
from gamma_macros import SYNTAXES


def parts(call):
    source = f"fn f() {{ {call}; }}".encode()
    node = next(n for n in parse_source(source).walk() if n.type == "macro_invocation")
    (syntax,) = (s for s in SYNTAXES if node["macro"].text in s.names)
    found = syntax.parts(node.children[-1])
    return [(source[p.span.start : p.span.end].decode(), p.item or p.cfg) for p in found]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("matches!(a + 1, 1 | 2)", [("a + 1", "")]),
        ("matches!(f::<A, B>(), Some(n) if n < 9,)", [("f::<A, B>()", ""), ("n < 9", "")]),
        ("matches!()", []),
        ("stringify!(a + 1)", []),
        (
            "thread_local! { pub static A: u8 = f(); static B: u8 = const { 1 }; static C: u8 = 2 }",
            [("f()", "A"), ("2", "C")],
        ),
        (
            "lazy_static! { static ref A: Box<dyn Iterator<Item = Vec<u8>>> = f(); }",
            [("f()", "A")],
        ),
        (
            "cfg_select! { unix => { 1 } windows => 2, _ => 3 }",
            [
                ("{ 1 }", "all(unix)"),
                ("2", "all(windows, not(unix))"),
                ("3", "all(not(unix), not(windows))"),
            ],
        ),
    ],
)
def test_the_parts_of_a_call(call, expected):
    assert parts(call) == expected
