"""cargo-gamma's mutants as plain edits of the source's bytes."""

import codecs
import functools
import re

import tree_sitter
import tree_sitter_rust
from attrs import frozen

from bench.errors import BenchError
from bench.listings import Listed

_STEP = "fn h<T: c::ops::Add<Output = T> + From<bool>>(v: T) -> T { v + T::from(true) }"
# Its replacements call its runtime. Each stand-in asks of its argument what the name implies.
_HELPERS = {
    "default_after": "fn h<T: Default>(_: T) -> T { T::default() }",
    "panic_on_failure": "fn h<T>(v: T) -> T { v }",
    "increment": _STEP,
    "decrement": _STEP,
}
_HELPER = re.compile(r"::gamma_rt::(\w+)")
_GUARD = re.compile(rb"\s*if\b")
_PROBE = 'compile_error!("compiled")'


@frozen
class Patch:
    file: str
    start: int
    end: int
    text: bytes
    region: tuple[int, int]
    """An error in these bytes is this patch's. Patches share a build if theirs are apart."""


def edit(mutant: Listed, source: bytes) -> Patch:
    code = _HELPER.sub(_stand_in, mutant.replacement)
    start, end, text = _placed(mutant, source, "false" if mutant.shape == "Arm" else code)
    return Patch(mutant.file, start, end, text, _function(source, start, end))


def probe(mutant: Listed, source: bytes) -> Patch:
    """A patch that breaks the build exactly if the mutant's code is compiled."""
    start, end, text = _placed(mutant, source, _PROBE + ";" * (mutant.shape == "Stmt"))
    return Patch(mutant.file, start, end, text, (start, end))


def _stand_in(call: re.Match[str]) -> str:
    if call[1] not in _HELPERS:
        raise BenchError(f"there is no plain edit for cargo-gamma's `{call[0]}`")
    return f"({{ extern crate core as c; {_HELPERS[call[1]]} h }})"


def _placed(mutant: Listed, source: bytes, code: str) -> tuple[int, int, bytes]:
    start, end, original = mutant.start, mutant.end, mutant.original.encode()
    if source[start:end] != original and source.startswith(codecs.BOM_UTF8):
        start, end = start + len(codecs.BOM_UTF8), end + len(codecs.BOM_UTF8)
    if source[start:end] != original:
        raise BenchError(f"the source does not hold the original of {mutant}")
    if mutant.shape == "Arm":
        guard = _GUARD.match(source, end)
        code = f"{mutant.original} if {code}{' &&' if guard else ''}"
        end = guard.end() if guard else end
    elif mutant.shape.endswith("Block"):
        code = f"{{ {code} }}"
    elif mutant.shape == "Stmt":
        # An empty block keeps an attribute from passing to the next statement.
        code = code or "{}"
    elif not (code.endswith("}") and original.endswith(b"}")):
        code = f"({code})"
    return start, end, code.encode()


@functools.lru_cache(maxsize=16)
def _tree(source: bytes) -> tree_sitter.Tree:
    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_rust.language())).parse(source)


def _function(source: bytes, start: int, end: int) -> tuple[int, int]:
    """The outermost function or macro call around a span, or else the whole file."""
    node, found = _tree(source).root_node.descendant_for_byte_range(start, end), (0, len(source))
    while node is not None:
        if node.type in ("function_item", "macro_invocation"):
            found = node.start_byte, node.end_byte
        node = node.parent
    return found
