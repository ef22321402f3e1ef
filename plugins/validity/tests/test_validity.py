import json
import subprocess

import pytest

from gamma_framework.testing import prove
from gamma_validity import Validity

IMPORTS = "use std::time::{Duration, Instant, SystemTime}; use std::collections::HashSet;"
TYPES = "u32 i8 f64 bool char String Duration Instant SystemTime &u32 &str &HashSet<u8>".split()
TYPES.append("*const u8")


def proof(parameters, original, replacement, items=IMPORTS):
    code = f"{items} fn f({parameters}) {{ let _ = {original}; }}"
    return prove(Validity(), code, original, replacement)


@pytest.mark.parametrize(
    ("parameters", "original", "replacement", "reason"),
    [
        ("a: String, b: &str", "a + b", "a - b", "there is no `String - str`"),
        ("mut a: String", 'a += "x"', 'a *= "x"', "there is no `String *= str`"),
        ("a: Instant, b: Instant", "a - b", "a + b", "there is no `Instant + Instant`"),
        ("a: Duration", "a * 2", "a + 2", "there is no `Duration + {integer}`"),
        ("a: Duration", "2 * a", "2 / a", "there is no `{integer} / Duration`"),
        ("p: *const u8", "p", "p + 1", "there is no `*const + {integer}`"),
        ("a: bool, b: bool", "a & b", "a + b", "there is no `bool + bool`"),
        ("a: f64", "a", "(a + 1)", "there is no `f64 + {integer}`"),
        ("a: usize", "a", "-a", "`usize` has no unary `-`"),
        ("", "0u8", "(-1u8)", "`u8` has no unary `-`"),
    ],
)
def test_a_missing_operator_is_proved(parameters, original, replacement, reason):
    assert proof(parameters, original, replacement).reason == reason


@pytest.mark.parametrize(
    ("parameters", "original", "replacement", "items"),
    [
        ("a: String, b: &str", "a + b", "a - b", "struct String;"),
        ("a: String, b: Local", "a + b", "a - b", "struct Local;"),
        ("a: String, b: &Local", "a + b", "a - b", "struct Local;"),
        ("a: String", "a + g()", "a - g()", ""),
        ("a: Duration, b: Duration", "a - b", "a / b", "use time::Duration;"),
        ("a: Duration, b: Duration", "a - b", "a / b", "use super::*;"),
        ("a: Instant, b: Duration", "a + b", "a - b", IMPORTS),
        ("a: f64", "a", "a + 1.0", ""),
        ("a: i32", "a", "-a", ""),
        ("a: u8", "a", "-a", "type u8 = i8;"),
        ("a: Wrapping<u8>", "a", "-a", "use std::num::Wrapping;"),
        ("a: u8", "a", "-(a as i32)", ""),
        ("a: u8", "a > 1", "!(a > 1)", ""),
        ("", "0", "-1", ""),
    ],
)
def test_an_operator_that_may_exist_is_kept(parameters, original, replacement, items):
    assert not proof(parameters, original, replacement, items)


@pytest.mark.parametrize(
    ("body", "invalid"),
    [("a + 0", True), ("a == 0", True), ("a << 0", False), ("0 as u8", False), ("b + 0", False)],
)
def test_a_negative_literal_is_proved_only_where_it_must_be_unsigned(body, invalid):
    code = f"fn f(a: u8, b: i8) {{ g({body}); }}"
    assert bool(prove(Validity(), code, "0", "-1")) == invalid


def test_an_operator_that_another_cfgs_import_may_have_is_kept():
    items = "#[cfg(a)] use time::Duration; #[cfg(not(a))] use std::time::Duration;"
    assert not proof("a: Duration, b: Duration", "a - b", "a / b", items)


def test_an_operator_that_another_cfgs_binding_may_have_is_kept():
    lets = "#[cfg(a)] let t: u64 = g(); #[cfg(not(a))] let t: Instant = g();"
    assert not prove(Validity(), f"{IMPORTS} fn f() {{ {lets} t - t; }}", "t - t", "t + t")


def test_rustc_rejects_every_operator_that_is_proved_missing(tmp_path):
    changes = [f"a {symbol} b" for symbol in "+ - * / % & | ^ << >>".split()]
    pairs = [f"a: {left}, b: {right}" for left in TYPES for right in TYPES]
    cases = [(pair, "a == b", change) for pair in pairs for change in changes]
    cases += [(f"a: {type_}", "a", change) for type_ in TYPES for change in ("-a", "!a")]
    proved = [case for case in cases if proof(*case)]
    assert len(proved) > len(cases) / 2
    lines = [f"fn f{n}({given}) {{ let _ = {new}; }}" for n, (given, _, new) in enumerate(proved)]
    (tmp_path / "all.rs").write_text("\n".join([IMPORTS, *lines]))
    command = ["rustc", "--crate-type=lib", "--emit=metadata", "--error-format=json", "all.rs"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    errors = [m for m in map(json.loads, done.stderr.splitlines()) if m["level"] == "error"]
    rejected = {span["line_start"] for error in errors for span in error["spans"]}
    assert [line for number, line in enumerate(lines, 2) if number not in rejected] == []
