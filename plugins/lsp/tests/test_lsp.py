"""`gamma lsp`, in a real Neovim that is set up as the manual says."""

import json
import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from host import need

HERE = Path(__file__).parent
LIBRARY = """\
pub fn double(n: u32) -> u32 { /* é😀 */ n + n }
pub fn next(n: u32) -> u32 { n + 1 }

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs() {
        double(3);
        next(1);
    }
}
"""


@pytest.fixture(autouse=True)
def _has_pygls():
    need("pygls", find_spec("pygls") is not None)


def test_a_finding_appears_and_its_inserted_test_clears_it(crate):
    need("nvim")
    manual = (HERE.parents[2] / "docs/editor.md").read_text()
    set_up = re.search(r"(?s)```lua\n(.*?)```", manual)[1]
    # The actions run other commands, which need these options too.
    set_up += (
        'vim.lsp.config("gamma", { cmd = { "gamma", "lsp", "--config=own.toml", "--stdio" } })'
    )
    settings = 'mutators = ["arith.add_to_mul"]\nartifact-dir = "target/own"'
    subject = crate({"src/lib.rs": LIBRARY, "own.toml": settings, "../init.lua": set_up})
    env = {f"XDG_{kind}_HOME": str(subject.home / kind) for kind in ("STATE", "DATA", "CONFIG")}
    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    script = ("-l", HERE / "editor.lua", subject.home / "init.lua")
    done = subject.command("nvim", "--headless", "--clean", *script, env=env, cwd="..")
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)

    assert seen["before_asking"] == [0, 0]
    assert seen["after_cancelling"] == 0
    assert seen["first"] == [[1, "n + n"], [2, "n + 1"]]
    assert "+pub fn double(n: u32) -> u32 { /* é😀 */ n * n }" in seen["hover"]
    assert seen["after_the_test"] == [[4, "n + 1"]]
    source = (subject.root / "src/lib.rs").read_text()
    assert re.search(r"next\(1\);\n    }\n\n    #\[test\]\n.*\n +assert_eq!\(double\(", source)
    assert "it is not worth a test" in (subject.root / "gamma-accepted.toml").read_text()
    assert subject.run("--mutators=arith.add_to_mul").outcomes() == ["killed", "ignored"]


@pytest.mark.parametrize(
    ("edited", "start", "text"),
    [
        ("a\nb\nc\n", 2, "new\n"),
        ("x\na\nb\nc\n", 3, "new\n"),
        ("a\nc\n", 1, "new\n"),
        ("a\nb", 2, "\nnew\n"),
    ],
)
def test_a_test_goes_after_its_line_in_the_text_as_it_is_now(edited, start, text):
    from gamma_lsp.places import inserted

    (edit,) = inserted({2: "new\n"}, b"a\nb\nc\n", edited)
    assert (edit.range.start.line, edit.new_text) == (start, text)
