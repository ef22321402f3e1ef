"""Which edits of Rust source count as a change, and of what."""

import random

import pytest

from gamma_framework.ground.model.project import Package, Project, Target
from gamma_framework.ground.syntax.tokens import scan
from gamma_framework.rust.reuse.source_index import ALL_BUT_BODIES, SIGNATURES, index_sources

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
ROOTS = {"src/lib.rs": "lib", "tests/x.rs": "test", "tests/y.rs": "test"}
LIBRARY = "items in src/lib.rs"


@pytest.fixture
def index(tmp_path):
    targets = tuple(Target("t", kind, tmp_path / file, "2021") for file, kind in ROOTS.items())
    package = Package("p", "1.0.0", tmp_path / "Cargo.toml", targets, {}, ())
    project = Project(tmp_path, tmp_path / "target", (package,), ("p",), tmp_path)

    def of(files):
        for file, text in files.items():
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).write_bytes(text.encode())
        return index_sources(project, with_doctests=False)

    return of


@pytest.fixture
def changes(index):
    """The names of the old functions that count as changed, and the keys of all else that does."""

    def between(after, before=FILES):
        old, new = index(before), index(after)
        numbers, keys = new.changes_since(old.functions)
        keys |= {key for key, digest in old.digests.items() if new.digests.get(key) != digest}
        names = {function.name for function in old.functions.values() if function.number in numbers}
        return names, keys - {ALL_BUT_BODIES, SIGNATURES}

    return between


def edit(old, new, files=FILES):
    (file,) = (file for file, text in files.items() if old in text)
    return {**files, file: files[file].replace(old, new)}


@pytest.mark.parametrize(
    ("old", "new", "functions", "keys"),
    [
        ("For readers", "For people", set(), set()),
        ("[n, n]", "[n, n,]", set(), set()),
        ("quiet(1)", "quiet(1,)", set(), set()),
        ("{ (self.a,) }", "{ (self.a) }", {"one"}, set()),
        ("[n, n]", "[n]", {"quiet"}, set()),
        ("fn unused() { }", "fn unused() { 1; }", {"unused"}, set()),
        ("fn unused() { }", "fn unused() { } fn added() { }", set(), set()),
        ("Shown by", "Read by", set(), {LIBRARY}),
        ("quiet(1)", "quiet(3)", {"drop"}, set()),
        ("quiet(2)", "quiet(3)", {"in_macro"}, set()),
        ("Plain { a: u8 }", "Plain { a: u16 }", set(), {LIBRARY}),
        ("fn helper() -> u8 { 1 }", "fn helper() -> u8 { 2 }", {"helper"}, set()),
        ("#[test] fn b", "#[test] #[should_panic] fn b", {"b src/tests.rs"}, set()),
        ("N: u8 = 1", "N: u8 = 2", set(), {"items in tests/x.rs"}),
        ("{ 7; }", "{ 8; }", {"shared"}, set()),
    ],
)
def test_an_edit_changes_just_what_it_can(changes, old, new, functions, keys):
    assert changes(edit(old, new)) == (functions, keys)


def test_a_new_function_may_take_over_the_calls_of_its_name(changes):
    before = edit("let _ = [n, n];", "n.count();")
    assert changes(edit("fn unused", "fn count() {} fn unused", before), before)[0] == {"quiet"}


@pytest.mark.parametrize(
    ("sign", "old", "new"),
    [
        ("stringify!(a + b);", "a + b", "a+b"),
        ("Location::caller();", "#[cfg(test)]", "\n#[cfg(test)]"),
    ],
)
def test_layout_counts_where_code_can_see_it(changes, sign, old, new):
    before = edit("let _ = [n, n];", sign)
    assert any(changes(edit(old, new, before), before))


def test_a_file_that_is_also_read_as_text_counts_whole(index):
    included = edit("let _ = [n, n];", 'include_str!("lib.rs");')
    assert index(FILES).markers.keys() - index(included).markers.keys() == {"src/lib.rs"}


@pytest.mark.parametrize("seed", range(20))
def test_comments_and_space_between_tokens_change_nothing(changes, seed):
    rng, after = random.Random(seed), {}
    for file, text in FILES.items():
        gaps = [t.start() for t in scan(text) if t.start() and text[t.start() - 1] == " "]
        after[file] = text
        for at in sorted(rng.sample(gaps, 3), reverse=True):
            gap = rng.choice(["\n", "  ", "/* c */ ", "// c\n", "\r\n\t"])
            after[file] = after[file][:at] + gap + after[file][at:]
    assert changes(after) == (set(), set())
