"""The attribute crate, as a path dependency under real Cargo."""

import json

import pytest
from crates import manifest

from gamma_framework.ground.host.rust_sources import runtime_sources

ATTRS = (runtime_sources() / "attrs").as_posix()
MANIFEST = manifest(extra=f"[dependencies]\ngamma-attrs = {{ path = '{ATTRS}' }}")

ANNOTATED = """
#![no_std]
#![deny(warnings)]

#[gamma::skip]
#[gamma::skip()] #[gamma::skip(arith, id = "f33ab2a9c454", id = "000000000000")]
#[gamma::skip(arith, relational.lt_to_le, @default, !literal, reason = "a, b", tag = r#"c"#)]
#[gamma::expect_killed(arith, timeout_multiplier = 2)]
#[gamma::expect_survived(reason = "")]
#[gamma::test_timeout_multiplier(3.0)]
#[gamma::timeout_multiplier(arith, 1_0f64, reason = "slow")]
#[gamma::value(Result::<u32, u32>::Ok(1).map_or(0, |n| n))]
#[cfg_attr(test, gamma::skip(stmt))]
pub const fn place() -> (u32, u32) {
    (line!(), column!())
}

#[gamma::skip]
pub trait Sides {
    #[gamma::value(-1)]
    fn sides(&self) -> i32 { 0 }
}

#[gamma::skip]
impl Sides for u8 {
    #[gamma::expect_killed]
    fn sides(&self) -> i32 { 4 }
}

macro_rules! double {
    ($why:literal, $times:expr, $name:ident) => {
        #[gamma::skip(reason = $why)]
        #[gamma::timeout_multiplier($times)]
        pub fn double($name: i32) -> i32 { let n = 2; n * $name }
    };
}
double!("generated", 2.5, n);

#[cfg(test)]
#[gamma::resource("database")]
mod tests {
    use super::*;

    #[gamma::resource("port")]
    #[test]
    fn positions_are_kept() { assert_eq!(place(), (14, 15)); }

    #[test]
    #[gamma::resource(r"port")]
    fn behaviour_and_hygiene_are_kept() { assert_eq!((0u8.sides(), double(5)), (4, 10)); }
}
"""

MALFORMED = {
    "skip(,)": "stray comma",
    "skip(, arith)": "stray comma",
    "skip(arith,)": "stray comma",
    "expect_killed(arith,, stmt)": "stray comma",
    "skip(reason = 3)": "`reason` must be a string",
    "skip(reason = slow)": "`reason` must be a string",
    'skip(reason = b"bytes")': "`reason` must be a string",
    'skip(reason = "a" tag = "b")': "`reason` must be a string",
    "expect_survived(tag = 'a')": "`tag` must be a string",
    "skip(id = 3)": "`id` must be a string",
    'skip(id = "f33a")': "`id` must be 12 hex digits",
    "skip(reason)": "`reason` needs a value",
    "skip(arith, reason =)": "`reason` needs a value",
    'skip(arith reason = "a")': "is a comma missing?",
    'skip(= "a")': "expected one name before `=`",
    "test_timeout_multiplier": "expected a multiplier",
    'timeout_multiplier("3")': "expected a multiplier",
    "timeout_multiplier(0.0)": "must be a positive number",
    "timeout_multiplier(-2)": "must be a positive number",
    "timeout_multiplier(1e999)": "must be a positive number",
    "skip(timeout_multiplier = long)": "must be a positive number",
    "timeout_multiplier(2, test_timeout_multiplier = 3)": "only one multiplier",
    "value": "expected an expression",
    "value(1,)": "stray comma",
    "resource": "expected one name",
    "resource(database)": "expected one name",
    'resource("")': "expected one name",
    'resource("a", "b")': "expected one name",
}


@pytest.fixture(scope="module")
def user(shared_crate):
    return shared_crate({"Cargo.toml": MANIFEST})


def diagnostics(user, source):
    user.write({"src/lib.rs": source})
    done = user.command("cargo", "check", "--offline", "--message-format=json")
    messages = [json.loads(line).get("message") for line in done.stdout.splitlines()]
    return [(m["spans"][0], m["message"]) for m in messages if m and m["spans"]]


@pytest.fixture(scope="module")
def rejections(user):
    items = "".join(f"#[gamma::{text}] fn f{n}() {{}}\n" for n, text in enumerate(MALFORMED))
    uses = "".join(f"f{n}();" for n in range(len(MALFORMED)))
    return diagnostics(user, f"{items}pub fn all() {{ {uses} }}")


def test_annotated_items_behave_as_they_would_bare(user):
    user.write({"src/lib.rs": ANNOTATED})
    done = user.command("cargo", "test", "--offline", "--lib")
    assert "2 passed; 0 failed" in done.stdout, done.stdout + done.stderr


def test_an_error_in_an_item_points_where_it_would_bare(user):
    item = 'pub fn f() -> u8 {\n    "text"\n}\n'
    [annotated] = diagnostics(user, "#[gamma::skip]\n" + item)
    assert [annotated] == diagnostics(user, "// just a note\n" + item)


@pytest.mark.parametrize(("line", "text"), list(enumerate(MALFORMED, 1)))
def test_malformed_arguments_are_an_error_on_their_line(rejections, line, text):
    [message] = [message for span, message in rejections if span["line_start"] == line]
    assert message.startswith(f"gamma::{text.partition('(')[0]}: ")
    assert MALFORMED[text] in message


def test_a_malformed_attribute_causes_no_other_error(rejections):
    assert len(rejections) == len(MALFORMED)
