"""What becomes of source positions in an arm, which is written on one line.

`line!()` and `column!()` are spelled out. `Location::caller()` and a panic's location cannot be, so
a mutant is rebuilt if the source shows that a test checks a line that it moves.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import PurePosixPath

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.tokens import token_starts, tokens
from gamma_framework.rust.instrument.recursion import macro_definitions

POSITION_MACRO = re.compile(r"(?:(?:std|core)::)?(line|column)!\(\)")
# A call, a macro, an index, a `?` or arithmetic: each can panic or reach `#[track_caller]` code.
_HAS_LOCATION = re.compile(r"[\w>)\]!]\s*[(\[]|\w!|[?+*/%]|[\w)\]]\s*-[^>]|<<|>>")
_COMMENT = re.compile(rb"^\s*//.*", re.MULTILINE)
_FILE_AND_LINE = re.compile(rb"\.rs:(\d{1,7})\b")
_ASSERTION = re.compile(rb"assert\w*!\s*[(\[{][^;]*")
_NUMBER = re.compile(rb"(?<![\w.])(\d{1,7})(?:_?u32)?\b")
_TRACKED = re.compile(rb"\btrack_caller\b[^{;]*?\bfn\s+(\w+)")
_READS_POSITION = re.compile(rb"line!|Location::caller")


def can_report_position(code: str) -> bool:
    return bool(_HAS_LOCATION.search(code))


def spelled_replacement(mutant: Mutant, source: bytes) -> str:
    """The replacement, with the values that `line!()` and `column!()` have in the plain edit."""
    code = mutant.replacement
    if "line!()" not in code and "column!()" not in code:
        return code
    head = source[source.rfind(b"\n", 0, mutant.span.start) + 1 : mutant.span.start].decode()
    for start in reversed(token_starts(code)):
        if found := POSITION_MACRO.match(code, start):
            before = head + code[:start]
            if before.endswith("::"):
                continue
            line = mutant.start.line + before.count("\n")
            value = line if found[1] == "line" else len(before.rpartition("\n")[2]) + 1
            code = f"{code[:start]}{value}u32{code[found.end() :]}"
    return code


def moves_a_line(mutant: Mutant, host: Span, source: bytes, lines: Collection[int]) -> bool:
    """Whether one of `lines` has another number in the mutant's arm than in its plain edit."""
    # The plain edit may move the rest of the file, which a guard never does.
    resizes = mutant.replacement.count("\n") != mutant.original.count("\n")
    if resizes and max(lines) >= mutant.end.line:
        return True
    first, last = (source.count(b"\n", 0, at) + 1 for at in (host.start, host.end))
    if first == last or not any(first <= line <= last for line in lines):
        return False
    return can_report_position(edited(mutant, host, source))


def edited(mutant: Mutant, host: Span, source: bytes) -> str:
    before, after = source[host.start : mutant.span.start], source[mutant.span.end : host.end]
    return before.decode() + mutant.replacement + after.decode()


def checked_lines(sources: Mapping[str, bytes], tests: Iterable[bytes]) -> dict[str, set[int]]:
    """By file of `sources`, the lines whose number a test seems to check.

    Such a line reports its position, and an assertion has its number. Or a string has its file's
    name and its number. `tests` is the rest of the workspace's Rust.
    """
    texts = [*sources.values(), *tests]
    named = [_COMMENT.sub(b"", text) for text in texts if _FILE_AND_LINE.search(text)]
    reporter = _reporter(texts)
    asserted = _asserted(texts) if reporter else set()
    in_panics = _asserted(text for text in texts if b"set_hook" in text and b".location()" in text)
    found: dict[str, set[int]] = {}
    for file, source in sources.items() if named or asserted or in_panics else ():
        name = re.compile(rb"\b%s:(\d{1,7})\b" % re.escape(PurePosixPath(file).name.encode()))
        located = in_panics | {int(number) for text in named for number in name.findall(text)}
        lines = {
            number
            for number, line in enumerate(source.split(b"\n"), 1)
            if (number in located and can_report_position(line.decode()))
            or (number in asserted and reporter and reporter.search(line))
        }
        found |= {file: lines} if lines else {}
    return found


def _asserted(texts: Iterable[bytes]) -> set[int]:
    assertions = (found for text in texts for found in _ASSERTION.findall(text))
    return {int(number) for assertion in assertions for number in _NUMBER.findall(assertion)}


def _reporter(texts: Collection[bytes]) -> re.Pattern[bytes] | None:
    """Matches a use of anything that reads the position at which it is used."""
    if not any(map(_READS_POSITION.search, texts)):
        return None
    names = {"line!", "caller"}
    if any(b"Location::caller" in text for text in texts):
        names |= {name.decode() for text in texts for name in _TRACKED.findall(text)}
    macros = [macro for text in texts for macro in _macros(text)]
    while more := {name for name, used in macros if used & names} - names:
        names |= more
    uses = [rf"\b{name}" if name.endswith("!") else rf"\b{name}\s*(\(|::<)" for name in names]
    # These two call `From::from` without naming it.
    uses += [r"\?", r"\binto\("] * ("from" in names)
    return re.compile("|".join(uses).encode())


def _macros(text: bytes) -> Iterator[tuple[str, set[str]]]:
    """Each macro that `text` defines, and the names in it. A macro's name ends in `!`."""
    for name, definition in macro_definitions(text):
        words = pairwise(tokens(definition))
        yield f"{name}!", {word + "!" * (after == "!") for word, after in words}
