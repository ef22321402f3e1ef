import pytest

from gamma_framework.api import Origin, PackageFacts
from gamma_framework.ground.syntax.tree import parse
from gamma_framework.testing import Snippet


def shown(type_):
    if type_ is None:
        return None
    mark = "" if type_.origin is Origin.STD else f"{type_.origin}:"
    arguments = ", ".join(map(shown, type_.arguments))
    return f"{mark}{type_.name}" + (f"<{arguments}>" if arguments else "")


def returned(code, *other_files):
    """The facts of a package, and the return type of the last function in `code`."""
    root = parse(code.encode())
    facts = PackageFacts([root, *(parse(text.encode()) for text in other_files)])
    functions = [node for node in root.walk() if node.type == "function_item"]
    return facts, facts.return_type(functions[-1])


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("fn f<'a>() -> &'a mut [u8] {}", "&mut<slice<u8>>"),
        ("struct Vec<T>(T); fn f() -> Vec<u8> {}", "local:Vec<u8>"),
        ("mod m { struct Vec<T>(T); } fn f() -> Vec<u8> {}", "Vec<u8>"),
        ("struct String; mod m { fn f() -> String {} }", "String"),
        ("struct String; mod m { use super::*; fn f() -> String {} }", "local:String"),
        ("use heapless::Vec; fn f() -> Vec<u8> {}", "unknown:Vec<u8>"),
        ("fn f() -> HashSet<u8> {}", "unknown:HashSet<u8>"),
        ("use std::collections::{HashSet as Set}; fn f() -> Set<u8> {}", "HashSet<u8>"),
        ("use std::io::{self, Read}; fn f() -> io::Result<u8> {}", "Result<u8, io::Error>"),
        ("use core::fmt::Result; fn f() -> Result {}", "Result<tuple, fmt::Error>"),
        (
            "type Result<T, E = i8> = std::result::Result<T, E>; fn f() -> Result<u8> {}",
            "Result<u8, i8>",
        ),
        ("type A = B; type B = A; fn f() -> A {}", "unknown:_"),
        ("fn f<String>() -> String {}", "generic:String"),
        ("struct S<T>(T); impl S<u8> { fn f() -> Self {} }", "local:S<u8>"),
        ("impl T for S { type Item = u8; fn f() -> Option<Self::Item> {} }", "Option<u8>"),
        ("fn g() { enum Option<T> {} fn f() -> Option<u8> {} }", "local:Option<u8>"),
    ],
)
def test_a_name_means_what_is_in_scope(code, expected):
    assert shown(returned(code)[1]) == expected


def test_an_alias_is_followed_into_another_file():
    alias = "use std::result; pub struct Error; pub type Result<T> = result::Result<T, Error>;"
    _, type_ = returned("use crate::error::Result; fn f() -> Result<u8> {}", alias)
    assert shown(type_) == "Result<u8, local:Error>"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("#[derive(Clone, Default)] struct S; fn f() -> (S, u8) {}", True),
        ("#[derive(Clone)] struct S; fn f() -> (S, u8) {}", False),
        ("struct S; fn f() -> Vec<S> {}", True),
        ("struct S; impl core::default::Default for S {} fn f() -> S {}", True),
        ("struct S; trait Default {} impl Default for S {} fn f() -> S {}", False),
        ("struct S; impl S { fn default() -> S {} }", False),
        ("#[derive(Default)] struct S<T>(T); fn f<T>() -> S<T> {}", False),
        ("struct S<T>(T); impl<T> Default for S<T> {} fn f<T>() -> S<T> {}", True),
        ("struct S<T>(T); impl<T: Default> Default for S<T> {} fn f<T>() -> S<T> {}", False),
        ("fn f<T: Clone + Default>() -> T {}", True),
        ("fn f<T, U>() -> T where T: Default {}", True),
        ("fn f<T, U>() -> T where U: Default {}", False),
        ("trait A: Default { fn f() -> Self {} }", True),
        ("mod a { #[derive(Default)] struct S; } mod b { struct S; } fn f() -> b::S {}", False),
        ("fn f() -> [u8; 32] {}", True),
        ("fn f() -> [u8; 33] {}", False),
        ("fn f() -> Result<u8, u8> {}", False),
        ("fn f() -> other::Thing {}", False),
    ],
)
def test_default_needs_evidence(code, expected):
    facts, type_ = returned(code)
    assert facts.has_default(type_) is expected


ITEMS = """
struct S<T> { n: u16, items: Vec<T> }
impl<T> S<T> { fn get(&self, at: i8) -> Option<u32> {} }
const LIMIT: i64 = 9;
fn g(a: u8, b: i16) -> f32 {}
async fn later() -> u8 {}
"""


def in_function(body):
    return Snippet(f"{ITEMS} fn f(a: u8, s: &S<char>) -> u64 {{ {body} }}")


@pytest.mark.parametrize(
    ("body", "expression", "expected"),
    [
        ("s.n + 1", "s.n + 1", "u16"),
        ("s.items[0]", "s.items[0]", "char"),
        ("s.items[1..]", "s.items[1..]", None),
        ("s.items.len()", "s.items.len()", "usize"),
        ("s.get(1)?", "s.get(1)?", "u32"),
        ("LIMIT", "LIMIT", "i64"),
        ("g(1, 2)", "g(1, 2)", "f32"),
        ("let g = h; g(1, 2)", "g(1, 2)", None),
        ("later()", "later()", None),
        ("a * other", "a * other", None),
        ("let a = a as i32; a", "a", "i32"),
        ("let a: i32 = a.into();", "a", "u8"),
        ("{ let a = true; } a", "a", "u8"),
        ("let (a, b) = h(); a", "a", None),
        ("let (_, mut b) = (true, a); b", "b", "u8"),
        ("let (.., b) = (true, 'c', a); b", "b", None),
        ("let ref b = a; b", "b", None),
        ("if let Some(b) = s.get(1) { b }", "b", "u32"),
        ("if let Some(b) = &s.get(1) { b }", "b", None),
        ("match a { b @ 1..=9 => b }", "b", "u8"),
        ("for b in 0..a { b; }", "b", "u8"),
        ("let b = a.checked_add(1).ok_or(())?; b", "b", "u8"),
        ("let b = if c { h() } else { a }; b", "b", "u8"),
        ("let b = if c { &[a; 2] } else { h() }; b", "b", None),
        ("for a in h() { a; }", "a", None),
        ("h(|a| a)", "a", None),
        ("match h() { Some(a) => a }", "a", None),
        ("if let Some(a) = h() { a }", "a", None),
        ("if let Some(a) = h() {} else { a }", "a", "u8"),
    ],
)
def test_an_expression_has_a_type_only_when_the_source_shows_it(body, expression, expected):
    snippet = in_function(body)
    assert shown(snippet.facts.type_of(snippet.find(expression))) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("if a > 1 { 0 } else { 1 }", "u64"),
        ("match a { _ => 0 }", "u64"),
        ("return 0;", "u64"),
        ("h(|| { return 0; })", None),
        ("a == 0", "u8"),
        ("a << 0", None),
        ("g(1, 0)", "i16"),
        ("s.get(0)", "i8"),
        ("s.items[0]", "usize"),
        ("S { n: 0 }", "u16"),
        ("h(0)", None),
    ],
)
def test_the_context_gives_an_expected_type(body, expected):
    snippet = in_function(body)
    assert shown(snippet.facts.expected_type(snippet.find("0"))) == expected


def test_a_long_chain_is_unknown_instead_of_overflowing_the_stack():
    chain = "a" + " + 1" * 3000
    snippet = in_function(f"({chain});")
    node = next(n for n in snippet.root.walk() if n.type == "parenthesized_expression")
    assert snippet.facts.type_of(node) is None


@pytest.mark.parametrize(
    "items",
    [
        "wrap! { #[derive(Default)] struct S; impl S {} }",
        "struct S; wrap!(impl Default for S {});",
        "struct S; cfg_if! { if #[cfg(unix)] { wrap! { impl Default for S {} } } }",
        "wrap! { mod m { #[derive(Default)] pub struct S; } } use m::S;",
    ],
)
def test_items_inside_a_macro_call_are_seen(items):
    facts, type_ = returned(f"{items} fn f() -> S {{}}")
    assert facts.has_default(type_)


def test_a_method_inside_a_macro_call_knows_its_receiver():
    snippet = Snippet("struct S(u8); impl S { wrap! { fn f(&self) { self.0; } } }")
    assert shown(snippet.facts.type_of(snippet.find("self.0"))) == "u8"


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ("fn g() -> u8 {}", "u8::default()"),
        ("fn g<'a>() -> (Option<&'a str>,) {}", "<(Option<&str>,)>::default()"),
        ("fn g() -> String {}", "String::default()"),
        ("#![no_std] fn g() -> alloc::string::String {}", None),
        ("fn g() -> std::time::Duration {}", None),
        ("use std::time::Duration; fn g() -> Duration {}", "Duration::default()"),
        ("mod m { pub struct S; pub fn g() -> Option<S> {} } use m::g;", None),
        ("fn g<T>() -> Option<T> {}", None),
    ],
)
def test_a_default_is_spelled_only_with_names_in_scope(items, expected):
    snippet = Snippet(f"{items} fn f() {{ g(); }}")
    call = snippet.find("g()")
    assert snippet.facts.default_of(snippet.facts.type_of(call), call) == expected
