"""Doctests judge constants and `const fn`, however their text gets into the crate."""

import os
import shutil

import pytest
from crates import manifest

MUL = ("--mutators", "arith.add_to_mul")
WAYS = ("joined", "conditional", "by_macro", "generated", "one_line", "renamed")


def failing(name):
    return f"```compile_fail\nconst N: u32 = subject::{name}(5);\n```"


def refusing(name):
    return f"pub const fn {name}(n: u32) -> u32 {{ if n + 3 == 8 {{ panic!() }} n }}\n"


def outcomes(run):
    return {mutant["itemPath"]: mutant["outcome"] for mutant in run.mutants}


def test_a_doctest_kills_however_it_is_included(crate):
    source = r"""
#![doc = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/README.md"))]
#![cfg_attr(doctest, doc = include_str!("../conditional.txt"))]
#[cfg(doctest)] include_docs::doctest!("../by_macro.md");
#[cfg(doctest)] include!(concat!(env!("OUT_DIR"), "/book.rs"));
#[doc = concat!("```compile", "_fail\nconst N: u32 = subject::one_line(5);\n```")]
pub const LIMIT: u32 = 5 + 3;
pub const UNNAMED: u32 = 5 + 3;
mod unselected;
pub use unselected::outer as alias;
#[test] fn t() { assert!(LIMIT > 0 && UNNAMED > 0) }
"""
    book = "/// " + failing("generated").replace("\n", "\\n/// ") + "\\nmod book {}"
    subject = crate(
        {
            "Cargo.toml": manifest(extra='[dev-dependencies]\ninclude_docs = { path = "macro" }'),
            "macro/Cargo.toml": manifest("include_docs"),
            "macro/src/lib.rs": """
                #[macro_export]
                macro_rules! doctest { ($f:expr) => { #[doc = include_str!($f)] mod included {} }; }
            """,
            "build.rs": f"""fn main() {{
                std::fs::write(std::env::var("OUT_DIR").unwrap() + "/book.rs", "{book}").unwrap()
            }}""",
            "src/lib.rs": source + "".join(map(refusing, (*WAYS, "unnamed"))),
            "src/unselected.rs": "pub const fn outer(n: u32) -> u32 { crate::renamed(n) }",
            "README.md": "\n".join(
                (failing("joined"), failing("alias"), "```\nassert_eq!(subject::LIMIT, 8);\n```\n")
            ),
            "conditional.txt": failing("conditional"),
            "by_macro.md": failing("by_macro"),
        }
    )
    run = subject.run(*MUL, "--file", "src/lib.rs")
    killed = dict.fromkeys((*WAYS, "LIMIT"), "killed")
    assert outcomes(run) == {**killed, "unnamed": "uncovered", "UNNAMED": "survived"}
    assert run.rebuilt == len(killed)
    assert "OUT_DIR/book.rs" in run.report["testFiles"]
    assert str(subject.home) not in str(run.report["testFiles"])


@pytest.mark.skipif(os.name != "posix", reason="needs a shell")
def test_if_rustdoc_does_not_give_their_code_every_such_mutant_is_rebuilt(crate):
    subject = crate(
        {
            "src/lib.rs": '#![doc = include_str!("../README.md")]\n'
            + refusing("named")
            + refusing("unnamed"),
            "README.md": failing("named") + "\n```\nsubject::unnamed(1);\n```",
            "../rustdoc": f'#!/bin/sh\nRUSTC_BOOTSTRAP=-1 exec "{shutil.which("rustdoc")}" "$@"',
        }
    )
    (subject.home / "rustdoc").chmod(0o755)
    subject.env["RUSTDOC"] = str(subject.home / "rustdoc")
    run = subject.run(*MUL)
    assert (outcomes(run), run.rebuilt) == ({"named": "killed", "unnamed": "survived"}, 2)
    assert "does not give the code of the doctests" in run.stderr
