"""Which edits of Rust source count as a change, and for which tests."""

import random

import pytest

from gamma_framework.api import CaseId
from gamma_framework.ground.syntax.tokens import scan
from gamma_framework.rust.reuse.changes import changes_since
from gamma_framework.rust.reuse.source_index import index_sources
from gamma_framework.rust.reuse.still_valid import known_functions

FILES = {
    "src/lib.rs": """
        #[cfg(test)] mod tests;
        /// Shown by a derive.
        #[derive(Parser)] pub struct Options { a: u8 }
        /// For readers.
        #[derive(Debug)] pub struct Plain { a: u8 }
        impl Drop for Plain { fn drop(&mut self) { quiet(1); } }
        impl Plain { pub fn one(&self) -> (u8,) { (self.a,) } }
        macro_rules! call { () => { in_macro() }; }
        fn in_macro() { quiet(2); }
        fn quiet(n: u8) { let _ = [n, n]; }
        fn unused() { }
    """,
    "src/tests.rs": "fn helper() -> u8 { 1 }\n#[test] fn a() { helper(); }\n#[test] fn b() { }",
    "tests/x.rs": "mod common;\nconst N: u8 = 1;\n#[test] fn a() { common::shared(); }",
    "tests/y.rs": "#[test] fn a() { }",
    "tests/common/mod.rs": "pub fn shared() { 7; }",
}
CASES = {
    "lib a": (CaseId("p", "lib", "tests::a"), "src/lib.rs"),
    "lib b": (CaseId("p", "lib", "tests::b"), "src/lib.rs"),
    "x": (CaseId("p", "test/x", "a"), "tests/x.rs"),
    "y": (CaseId("p", "test/y", "a"), "tests/y.rs"),
}


def index(files):
    roots = {"src/lib.rs", "tests/x.rs", "tests/y.rs"}
    return index_sources(
        {f: t.encode() for f, t in files.items()}, {"": "p"}, {"src/lib.rs"}, roots
    )


def changes(after, before=FILES, reporting=("one", "quiet")):
    old = index(before)
    known = known_functions(old, {})
    bits = sum(1 << f.bit for f in known.values() if f.name in reporting)
    found = changes_since(known, old.scopes, index(after), bits)
    functions = {f.name for f in known.values() if found.functions >> f.bit & 1}
    return functions, {name for name, case in CASES.items() if found.touches(*case)}


def edit(old, new, files=FILES):
    (file,) = (file for file, text in files.items() if old in text)
    return {**files, file: files[file].replace(old, new)}


@pytest.mark.parametrize(
    ("old", "new", "functions", "tests"),
    [
        ("For readers", "For people", set(), set()),
        ("[n, n]", "[n, n,]", set(), set()),
        ("quiet(1)", "quiet(1,)", set(), set()),
        ("{ (self.a,) }", "{ (self.a) }", {"one"}, set()),
        ("[n, n]", "[n]", {"quiet"}, set()),
        ("fn unused() { }", "fn unused() { 1; }", {"unused"}, set()),
        ("fn unused() { }", "fn unused() { } fn added() { }", set(), set()),
        ("Shown by", "Read by", set(), {*CASES}),
        ("quiet(1)", "quiet(3)", {"drop"}, {*CASES}),
        ("quiet(2)", "quiet(3)", {"in_macro"}, {*CASES}),
        ("Plain { a: u8 }", "Plain { a: u16 }", set(), {*CASES}),
        ("fn helper() -> u8 { 1 }", "fn helper() -> u8 { 2 }", set(), {"lib a"}),
        ("#[test] fn b", "#[test] #[should_panic] fn b", set(), {"lib b"}),
        ("N: u8 = 1", "N: u8 = 2", set(), {"x"}),
        ("{ 7; }", "{ 8; }", set(), {"x"}),
    ],
)
def test_an_edit_changes_just_what_it_can(old, new, functions, tests):
    assert changes(edit(old, new)) == (functions, tests)


def test_a_macro_that_builds_names_may_call_any_function():
    before = edit("{ in_macro() }", "{ paste! { [<un used>]() } }")
    assert changes(edit("fn unused() { }", "fn unused() { 1; }", before), before)[1] == {*CASES}


def test_a_new_function_may_take_over_the_calls_of_its_name():
    before = edit("let _ = [n, n];", "n.count();")
    assert changes(edit("fn unused", "fn count() {} fn unused", before), before)[0] == {"quiet"}


@pytest.mark.parametrize(
    ("sign", "old", "new"),
    [
        ('include_str!("lib.rs");', "For readers", "For people"),
        ("stringify!(a + b);", "a + b", "a+b"),
        ("Location::caller();", "#[cfg(test)]", "\n#[cfg(test)]"),
    ],
)
def test_layout_counts_where_code_can_see_it(sign, old, new):
    before = edit("let _ = [n, n];", sign)
    assert any(changes(edit(old, new, before), before))


@pytest.mark.parametrize("seed", range(20))
def test_comments_and_space_between_tokens_change_nothing(seed):
    rng, after = random.Random(seed), {}
    for file, text in FILES.items():
        gaps = [t.start() for t in scan(text) if t.start() and text[t.start() - 1] == " "]
        after[file] = text
        for at in sorted(rng.sample(gaps, 3), reverse=True):
            gap = rng.choice(["\n", "  ", "/* c */ ", "// c\n", "\r\n\t"])
            after[file] = after[file][:at] + gap + after[file][at:]
    assert changes(after) == (set(), set())
