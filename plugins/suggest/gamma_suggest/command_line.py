"""A program as something to call: its arguments and its input go in, and its output comes out."""

import json
import os
import re

from attrs import evolve

from gamma_framework.api import GuardedBuild, Launch, Limits
from gamma_suggest.examples import Examples
from gamma_suggest.operations import Access, Operation, Passed, Role
from gamma_suggest.rust_types import BYTES, COW, REFERENCE, SLICE, TEXT, RustType, of

OUTPUT = RustType("gamma_search::Output")
_HELPER = """\
fn FUNCTION(args: &[&str], input: &[u8]) -> std::process::Output {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let mut child = Command::new(env!("CARGO_BIN_EXE_PROGRAM"))
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // The program may end before it has read its input.
    let _ = child.stdin.take().unwrap().write_all(input);
    child.wait_with_output().unwrap()
}
"""
_WITH_ASSERT_CMD = (
    'assert_cmd::Command::new(env!("CARGO_BIN_EXE_PROGRAM")).args(@0).write_stdin(@1)'
    ".output().unwrap()"
)
_OPTION = re.compile(
    r"^\s*(?:(-\w),? *)?(--\w[\w-]*)?((?: |\[?=)(?:<|[A-Z_]{2,}\b))?", re.MULTILINE
)
_CHOICE = re.compile(r"^\s+- ([\w-]+)|possible values: ([^\]]*)|^  ([a-z][\w-]*)  ", re.MULTILINE)
_NUMBERS = ("0", "1", "2", "3", "4", "8", "16", "-1", "0x10")


def running(name: str, executable: str, has_assert_cmd: bool) -> list[Operation]:
    function = "run_" + re.sub(r"\W", "_", name)
    parameters = Passed(of(REFERENCE, of(SLICE, TEXT))), Passed(BYTES)
    # A path may hold anything, and these escapes mean the same in Rust.
    path = re.sub(
        r"[@#«»]", lambda c: f"\\u{{{ord(c[0]):x}}}", json.dumps(executable, ensure_ascii=False)
    )
    code = f"gamma_search::run_program({path}, @0, @1)?"
    helper = _HELPER.replace("FUNCTION", function).replace("PROGRAM", name)
    output, text = (Passed(OUTPUT, Access.SHARED),), Passed(of(COW, RustType("str")))
    status = Passed(of("Option", RustType("i32")))
    form = f"{function}(@0, @1)"
    if has_assert_cmd:
        form, helper = _WITH_ASSERT_CMD.replace("PROGRAM", name), ""
    run = Operation(name, form, parameters, Passed(OUTPUT), Role.LIBRARY, code, helper=helper)
    return [
        evolve(run, is_program=True),
        *(
            Operation(
                own, f"String::from_utf8_lossy(&@0.{own})", output, text, borrows=True, looks=True
            )
            for own in ("stdout", "stderr")
        ),
        Operation("status", "@0.status.code()", output, status, code="@0.code", looks=True),
    ]


def arguments_of(name: str, executable: str, build: GuardedBuild, examples: Examples) -> Examples:
    """The options that its `--help` lists, each with values that it may take."""
    launch = Launch((executable, "--help"), str(build.folder), dict(os.environ))
    text = build.run(launch, Limits(wall=10, memory=2 << 30)).output.decode(errors="replace")
    options = [found for found in _OPTION.finditer(text) if found[1] or found[2]]
    given = [
        own.decode(errors="ignore") for own in examples.inputs if len(own) < 30 and b"\n" not in own
    ]
    words = [own for own in given if own.startswith("-")]
    for found, following in zip(options, [*options[1:], None], strict=True):
        option, about = found[2] or found[1], text[found.end() : following and following.start()]
        choices = [
            word for own in _CHOICE.findall(about) for word in re.findall(r"[\w-]+", " ".join(own))
        ]
        quoted = re.findall(r"[=\s`'\"]([+-]?\d\w*)", about)
        values = choices or [*_NUMBERS, *quoted]
        if option not in ("--help", "--version"):
            words += [f"{option}={own}" for own in values] if found[3] else [option] * 4
    words += [own[2] for own in _CHOICE.findall(text) if own[2]]
    pool = [word.encode() for word in words or given]
    found_examples = Examples(
        examples.pieces, [*examples.inputs, bytes(range(256))], examples.numbers
    )
    found_examples.by_function[name] = pool
    return found_examples
