"""Which code in and around macros gets mutants, with no Cargo."""

import random

import pytest
from population import mutants_of

from gamma_framework.ground.syntax.cfg import Cfg
from gamma_framework.ground.syntax.metavariables import as_plain_rust, declared
from gamma_framework.ground.syntax.tree import parse
from gamma_framework.rust.discovery.walk import walk
from gamma_framework.rust.instrument.guard_plan import plan_schema
from gamma_framework.rust.instrument.placement import Placement
from gamma_framework.rust.instrument.render import render


def originals(source, selectors="arith.add_to_sub"):
    return [mutant.original for mutant in mutants_of(source, selectors)]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ('ensure!(a + 1 > b, "a {}", a + 2)', ["a + 1", "a + 2"]),
        ('json!({"k": a + 1, "l": [b + 2, {"m": c + 3}]})', ["a + 1", "b + 2", "c + 3"]),
        (
            "select! { v = f(a + 1), if b + 2 > 0 => { v + 3 } _ = g() => c + 4, else => d + 5 }",
            ["a + 1", "b + 2", "v + 3", "c + 4", "d + 5"],
        ),
        ("run!(|a, b| a + b, f::<A, B>(c + 1))", ["a + b", "c + 1"]),
        ("run! { let a = b + 1; a + 2 }", ["b + 1", "a + 2"]),
        ("outer!(inner!(a + 1), vec![b + 2])", ["a + 1", "b + 2"]),
        ("each!(x in a + 1; width = b + 2)", ["a + 1", "b + 2"]),
        ("assert_eq!(a + 1, 2); log::debug!(a + 1); wrap!(assert!(a + 1 > 0))", []),
    ],
)
def test_the_arguments_of_any_macro_are_mutated(call, expected):
    assert originals(f"fn f() {{ {call} }}") == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("{ $a + $b }", ["$a + $b"]),
        ("($a + 1)", ["$a + 1"]),
        ("{ $v fn $n<$l>(x: &$l $t) -> $t { *x + $a } $i }", ["*x + $a"]),
        ("{ $(#[$m])* fn $n() $k fn g() { for _ in 0..1 + $a $k } }", ["1 + $a"]),
        ("{ f($($r + 1),*) }", ["$r + 1"]),
        ("{ $(let _ = $r + 1;)* $a + 2 }", ["$r + 1", "$a + 2"]),
        ("{ $a $(+ $r)* }", ["$a $(+ $r"]),
        ("{ $a $o ($b + 1) }", ["$b + 1"]),
        ("{ $a $a $a ; $b + 1 }", ["$b + 1"]),
    ],
)
def test_the_body_of_a_macro_is_mutated(body, expected):
    kinds = "$a:expr $b:expr $v:vis $n:ident $l:lifetime $t:ty $i:item $k:block $o:tt"
    source = f"macro_rules! m {{ ({kinds} $($r:expr)* $($m:meta)*) => {body}; }}"
    assert originals(source) == expected


def test_no_edit_leaves_a_repetition_with_nothing_to_repeat():
    rule = "macro_rules! m {{ ($($r:expr),*) => {{ $(if $r {{ {} }})* }}; }}"
    assert originals(rule.format("f();"), "cond.always_true") == []
    assert originals(rule.format("f($r);"), "cond.always_true") == ["$r"]


def test_a_constant_is_told_from_the_code_that_runs():
    source = """
        const A: u8 = 1 + 2;
        static B: Lazy<u8> = Lazy::new(|| 3 + 4);
        const fn c() -> u8 { 5 + 6 }
        flags! { const D = 7 + 8; }
        handler!(name, x + 9);
        macro_rules! e { () => { 10 + 11 }; }
    """
    found = {m.original: m.compile_time for m in mutants_of(source, "arith.add_to_sub")}
    assert [code for code, constant in found.items() if constant] == ["1 + 2", "7 + 8", "10 + 11"]
    assert len(found) == 6


@pytest.mark.parametrize("new", ["m!(a + 1);", "let (#[cfg(all())] b, c) = (a + 1, 2);"])
def test_a_mutant_in_code_that_the_first_release_left_out_moves_no_id(new):
    (old,) = mutants_of("fn f() { a + 1 }", "arith.add_to_sub")
    found = mutants_of(f"fn f() {{ {new} a + 1 }}", "arith.add_to_sub")
    assert [(m.id == old.id, m.kind) for m in found] == [(False, "macro"), (True, "function")]


@pytest.mark.parametrize(
    "code",
    [
        "let P { #[cfg(all())] x, y } = g(a + 1);",
        "let t = (#[cfg(all())] a + 1, 2);",
        "let c = |#[allow(unused)] x: u8| a + 1;",
        "match a + 1 { ..0 => (), _ => () }",
        "let b: Box<dyn 'static + Fn()> = g(a + 1);",
        "struct N<const K: i32 = -1>; g(a + 1);",
        "P { x, .. } = g(a + 1);",
        "let T { 0: x } = g(a + 1);",
        "fn g() where (): Sized { a + 1; }",
        'g("\\u{1_0}", a + 1);',
        "g::<>(a + 1);",
        "macro_rules! m { (~ $a:expr) => { a + 1 }; }",
    ],
)
def test_valid_rust_that_the_grammar_rejects_is_mutated(code):
    source = f"fn f() {{ b + 2;\n{code}\nc + 3 }}"
    assert originals(source) == ["b + 2", "a + 1", "c + 3"]
    assert not walk(parse(source.encode()), (), Cfg()).unread


@pytest.mark.parametrize(
    "skipped",
    [
        "// gamma::skip\n let x = f(a + 1, b);",
        "let x = a + 1; // gamma::skip\n",
        "#[cfg_attr(test, mutants::skip)]\n fn g<A, B>() { a + 1; }",
        "// gamma::skip\n if b { 0 } else { a + 1 }",
    ],
)
@pytest.mark.parametrize(
    "around", ["macro_rules! m {{ () => {{ {} }}; }}", "fn f() {{ m! {{ {} }} }}"]
)
def test_a_directive_inside_a_macro_governs_its_statement(around, skipped):
    found = mutants_of(around.format(f"b + 2;\n{skipped}\nlet y = c + 3;\n"), "arith.add_to_sub")
    assert [(m.original, bool(m.suppression)) for m in found] == [
        ("b + 2", False),
        ("a + 1", True),
        ("c + 3", False),
    ]


WORDS = (
    *("$a", "$r", "$k", "$o", "$v", "x", "1", "+", "-", "<", "=", "=>", ",", ";", ":", "if", "let"),
    *("|", "&&", "return", "fn g()", "'é'", '"$s"', "// $c\n", "#", "match", "loop", "const"),
)
BRACKETS = ("({})", "{{{}}}", "[{}]", "$({})*", "$({}),+", "$({})&&*", "n!({})", "f({})")


def token_soup(chance, depth=0):
    def one():
        if depth < 3 and chance.random() < 0.3:
            return chance.choice(BRACKETS).format(token_soup(chance, depth + 1))
        return chance.choice(WORDS)

    return " ".join(one() for _ in range(chance.randrange(6)))


@pytest.mark.parametrize("seed", [0, 1, 9, 10, 14])
def test_any_tokens_can_be_read_and_guarded(seed):
    chance, matcher, found = random.Random(seed), "($a:expr $($r:expr)* $k:block $o:tt $v:vis)", 0
    for _ in range(300):
        body = token_soup(chance)
        assert len(as_plain_rust(body, declared(matcher)).encode()) == len(body.encode())
        call = body.replace("$", "")
        source = (
            f"macro_rules! m {{ {matcher} => {{ {body} }}; }} fn f() {{ k!({call}) }} k!({call});"
        )
        mutants = [mutant for mutant in mutants_of(source) if not mutant.compile_time]
        assert len({mutant.id for mutant in mutants}) == len(mutants)
        plan = plan_schema(mutants, {"src/lib.rs": source.encode()})
        text = render(source.encode(), plan.functions, Placement()).text
        assert text.count(b"\n") == source.count("\n")
        found += sum(bool(mutant.macro_code) for mutant in mutants)
    assert found > 100


@pytest.mark.parametrize("predicate", ["feature = $f", "$m", "all($($m)*)"])
def test_a_cfg_that_each_call_fills_in_hides_nothing(predicate):
    source = (
        f"macro_rules! m {{ ($f:literal $m:meta) => {{ #[cfg({predicate})] fn f() {{ a + 1 }} }} }}"
    )
    assert [m.conditions for m in mutants_of(source, "arith.add_to_sub")] == [()]


def test_a_skip_above_an_argument_ends_at_its_comma():
    source = "fn f() { m!(\n// gamma::skip\ng(|| { let b = a; b + 1 }),\na + 2) }"
    assert [bool(m.suppression) for m in mutants_of(source, "arith.add_to_sub")] == [True, False]
