"""Gamma mutates the code that rustc compiles into the product, and says what it leaves out."""

import codecs

import pytest
from crates import manifest
from population import mutants_of

ONE = ("--mutators", "arith.add_to_sub")


def adds(name):
    return f"pub fn {name}(a: i32) -> i32 {{ a + 2 }}\n"


def test_the_files_that_rustc_compiles_are_each_mutated_once(crate):
    subject = crate(
        {
            "Cargo.toml": manifest(extra='[lib]\npath = "code/root.rs"'),
            "code/root.rs": """
                macro_rules! cfg_if { (if #[$a:meta] { $($x:item)* } else { $($y:item)* }) => {
                    $(#[$a] $x)* } }
                macro_rules! keep { ($($i:item)*) => { $($i)* } }
                macro_rules! discard { ($($i:item)*) => {} }
                mod plain;
                #[path = "../common/twice.rs"] mod first;
                #[path = "../common/twice.rs"] mod second;
                #[path = "other"] mod inline { mod nested; #[path = "x.rs"] mod named; }
                #[cfg_attr(any(), path = "absent.rs")] mod r#type;
                cfg_if! { if #[cfg(all())] { mod chosen; } else { mod unchosen; } }
                keep! { pub fn kept(a: i32) -> i32 { a + 2 } }
                discard! { pub fn discarded(a: i32) -> i32 { a + 2 } mod absent; }
                include!("included.rs");
                pub fn quoted() -> &'static str { stringify! { fn data() { 1 + 2; } } }
            """,
            "code/plain.rs": '#[path = "beside.rs"] mod beside; mod below;' + adds("plain"),
            **{
                f"{path}.rs": adds(path.rpartition("/")[2].replace("type", "keyword"))
                for path in "code/beside code/plain/below common/twice code/other/nested "
                "code/other/x code/type code/chosen code/unchosen code/included code/stray".split()
            },
        }
    )
    run = subject.run(*ONE)
    judged = [m["itemPath"] for m in run.mutants if m["outcome"] == "uncovered"]
    names = "below beside chosen included kept keyword nested plain twice x"
    assert sorted(judged) == names.split()
    assert run.outcomes("discarded") == ["notbuilt"]
    assert len(run.mutants) == len(judged) + 1
    assert "module `absent` has no file" in run.stderr


def test_code_is_judged_exactly_when_it_is_compiled(crate):
    gated = {
        "other_os": 'target_os = "none"',
        "off": 'feature = "off"',
        "on": 'feature = "implied"',
        "asked": 'feature = "asked"',
        "scripted": "scripted",
        "unscripted": "unscripted",
        "flagged": "flagged",
        "release": "not(debug_assertions)",
    }
    source = "".join(f"#[cfg({cfg})] {adds(name)}" for name, cfg in gated.items())
    source += "pub fn inner(mut a: i32) -> i32 { #[cfg(unscripted)] { a = a + 2; } a + 3 }"
    features = '[features]\ndefault = ["implied"]\nimplied = []\nasked = []\noff = []'
    subject = crate(
        {
            "Cargo.toml": manifest(extra=features),
            "build.rs": 'fn main() { println!("cargo:rustc-cfg=scripted") }',
            ".cargo/config.toml": '[build]\nrustflags = ["--cfg", "flagged"]',
            "src/lib.rs": source,
        }
    )
    run = subject.run(*ONE, "--features", "asked")
    assert [(m["itemPath"], m["outcome"]) for m in run.mutants] == [
        ("on", "uncovered"),
        ("asked", "uncovered"),
        ("scripted", "uncovered"),
        ("unscripted", "notbuilt"),
        ("flagged", "uncovered"),
        ("release", "notbuilt"),
        ("inner", "notbuilt"),
        ("inner", "uncovered"),
    ]
    for flag, name, expected in [("--all-features", "off", 1), ("--no-default-features", "on", 0)]:
        assert [m["item_path"] for m in subject.listed(*ONE, flag)].count(name) == expected


def test_skips_and_test_markers_are_inherited_by_everything_inside(crate):
    mutants = crate(
        {
            "src/lib.rs": """
                // gamma::skip
                mod skipped;
                mod checks;
                #[cfg(all(test, unix))] mod inline { fn f(a: i32) -> i32 { a + 2 } }
                #[tokio::test] async fn asynchronous() { fn helper() -> i32 { 1 + 2 } }
                #[cfg(test)] impl Thing { fn f(a: i32) -> i32 { a + 2 } }
            """,
            "src/skipped.rs": "mod deeper;" + adds("skipped"),
            "src/skipped/deeper.rs": adds("deeper"),
            "src/checks.rs": "#![cfg(test)]\nmod deeper;" + adds("checks"),
            "src/checks/deeper.rs": adds("never"),
        }
    ).listed("--mutators", "all")
    assert {mutant["item_path"] for mutant in mutants} == {"skipped", "deeper"}
    assert all(mutant["suppression"] for mutant in mutants)


CLEAN = """\
pub fn f(a: usize) -> usize { "é😀".len() + a }
pub fn g() -> &'static str {
    "two
lines"
}
#[test] fn t() { assert_eq!((f(2), g()), (8, "two\\nlines")); }
"""


def test_how_a_file_is_saved_changes_no_id_column_or_verdict(crate):
    subject = crate(CLEAN)
    chosen = ("--mutators", "arith,literal,fn_value")
    clean = subject.run(*chosen)
    assert clean.where("f", "arith")[0]["location"]["end"] == {"line": 1, "column": 46}
    windows = codecs.BOM_UTF8 + CLEAN.rstrip().replace("\n", "\r\n").encode()
    for content, offset in [(windows, 0), (b"#!/usr/bin/env run\n" + CLEAN.encode(), 1)]:
        subject.write({"src/lib.rs": content})
        run = subject.run(*chosen)
        assert run.verdicts == clean.verdicts
        for ours, theirs in zip(run.mutants, clean.mutants, strict=True):
            start = theirs["location"]["start"]
            assert ours["location"]["start"] == {**start, "line": start["line"] + offset}


@pytest.mark.parametrize(
    ("body", "edits"),
    [
        ("v[..=i];", []),
        ("*a..*b;", []),
        ("0..-1;", []),
        ("r#try!(); try!(a); a + b;", ["a - b"]),
        ("str![a]; a + b;", ["a - b"]),
        ("m! {} *b = 1; a + b;", ["a - b"]),
        ("match s { S { 0: x } => x + y, _ => a + b };", ["x - y", "a - b"]),
        ("let v: Vec::<u8> = x + y; a + b;", ["a - b"]),
    ],
)
def test_what_the_grammar_misreads_gets_no_wrong_edit(body, edits):
    selectors = "arith.add_to_sub,arith.mul_to_div,arith.sub_to_add,assign_value"
    assert [m.replacement for m in mutants_of(f"fn f() {{ {body} }}", selectors)] == edits


def test_an_operand_after_a_range_is_still_mutated():
    assert [m.replacement for m in mutants_of("fn f() { 0..-n; }", "unary")] == ["n"]


def test_what_cannot_be_read_is_reported_and_the_campaign_goes_on(crate):
    deep = "pub fn deep(a: i32) -> i32 { a" + " + 1" * 600 + " }\n"
    odd = "pub fn odd(a: u8) -> usize {\n let v: Vec::<u8> = vec![a + 2];\n v.len() + 2 }\n"
    run = crate(deep + odd + adds("fine")).run(*ONE)
    assert [mutant["itemPath"] for mutant in run.mutants] == ["odd", "fine"]
    assert "src/lib.rs:1: code here is not mutated: it nests more than 500 deep" in run.stderr
    assert "src/lib.rs:3: code here is not mutated: Gamma cannot parse it" in run.stderr


def test_macro_arguments_are_mutated_but_not_format_strings_or_messages():
    source = """fn f(out: &mut String, a: usize) {
        vec![a + 1; a + 2];
        write!(out, "x {} {w}", a + 3, w = a + 4);
        format!("y {}", "z");
        assert!(a + 5 > 0, "message");
        panic!("{}", a + 6);
        debug!("{}", a + 7);
        Some(a).expect("message");
        Vec::<u8>::with_capacity(a + 8);
    }"""
    edits = mutants_of(source, "arith.add_to_sub,literal.str_to_xyzzy,assign_value")
    assert [mutant.original for mutant in edits] == ["a + 1", "a + 2", "a + 3", "a + 4", '"z"']


BODY = """
    pub struct Vec; pub enum Option { None } pub struct Result<T>(pub T);
    pub fn own() -> Option { Option::None }
    pub fn wrapped(a: u8) -> Result<u8> { Result(a + 2) }
    pub fn add(a: i32, n: u8) -> i32 {
        match n { 0 => return 9, 1 => return 8, _ => {} }
        let mut sum = a;
        while sum < 7 { sum += 2; }
        sum
    }
"""
CHECK = "assert_eq!((subject::add(4, 2), subject::wrapped(3).0, subject::add(4, 0)), (8, 5, 9));"


@pytest.mark.parametrize(
    ("edition", "header"),
    [
        ("2015", "#![deny(warnings)]\n#![forbid(unsafe_code)]"),
        ("2018", "#![no_std]\n#![deny(missing_docs)]\n#![allow(missing_docs)]"),
        ("2021", "#![no_implicit_prelude]"),
        ("2024", "pub fn c(a: &[u8]) -> bool { if let [b] = a && *b > 2 { true } else { false } }"),
    ],
)
def test_every_edition_and_prelude_builds_and_lints_cost_no_mutant(crate, edition, header):
    test = f"extern crate subject; #[test] fn t() {{ {CHECK} }}"
    subject = crate({"src/lib.rs": header + BODY, "tests/t.rs": test}, edition=edition)
    mutators = "arith,relational,literal,fn_value,match_arm,cond.always_false"
    run = subject.run("--mutators", mutators, env={"RUSTFLAGS": "-D warnings"})
    assert set(run.outcomes()) <= {"killed", "survived", "uncovered", "timeout"}
    assert run.outcomes("add", "match_arm") == ["killed", "uncovered"]
    assert set(run.outcomes("add", "fn_value") + run.outcomes("wrapped", "arith")) == {"killed"}


def test_a_large_package_gives_the_same_mutants_as_its_files_one_by_one(crate):
    files = {f"src/{name}.rs": "".join(adds(f"f{n}") for n in range(300)) for name in "ab"}
    subject = crate({"src/lib.rs": "mod a;\n// gamma::skip\nmod b;", **files})
    apart = [mutant for name in files for mutant in subject.listed(*ONE, "--file", name)]
    assert subject.listed(*ONE) == apart
    assert len(apart) == 600
    assert not subject.gamma("list").stderr
