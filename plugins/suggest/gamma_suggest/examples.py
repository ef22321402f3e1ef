"""Inputs from the text of the project's tests and code. They only guide the search."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from attrs import Factory, define

from gamma_framework.api import Mutant

_TOKEN = re.compile(
    rb"""//[^\n]*|b?r(?P<hashes>\#*)"(?P<raw>.*?)"(?P=hashes)|b?"(?P<text>(?:\\.|[^"\\])*+)"
    |b?'(?P<char>\\[^'\n]+|\\'|[\x20-\x7e]|[\xc0-\xff][\x80-\xbf]+)'
    |(?P<number>0x[\da-fA-F_]+|\d[\d_]*)\w*|(?P<name>\w+)\s*(?:::<[^()]{0,80}>)?(?P<call>\()?|[()]""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(rb"\\(?:x(\w\w)|u\{(\w+)\}|u(\w{4})|\r?\n\s*|(.))", re.DOTALL)
_ESCAPED = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"0": b"\0"}
_DOCUMENTATION = re.compile(rb"(?:^[ \t]*//[/!].*\n)+", re.MULTILINE)
_FENCED = re.compile(rb"```[^\n]*\n(.*?)```", re.DOTALL)
_LONGEST_INPUT, _LONGEST_PIECE, _MOST_INPUTS = 300, 24, 5000
_LARGEST_DATA_FILE, _MOST_DATA_FILES = 1 << 20, 200
_NEARBY_BYTES = 150


class WrittenCall(NamedTuple):
    name: str
    literals: tuple[bytes | int, ...]


@define
class Examples:
    pieces: list[bytes] = Factory(list)
    """Literals of the code under test. Those near a mutant are there more often."""
    inputs: list[bytes] = Factory(list)
    numbers: list[int] = Factory(list)
    by_function: defaultdict[str, list[bytes]] = Factory(lambda: defaultdict(list))
    tests: list[tuple[str, list[WrittenCall]]] = Factory(list)
    """Each one's name, and its calls in the order in which they run."""


def _unescaped(found: re.Match[bytes]) -> bytes:
    with contextlib.suppress(ValueError):
        if found[1]:
            return bytes([int(found[1], 16)])
        if code := found[2] or found[3]:
            return chr(int(code, 16)).encode()
    return _ESCAPED.get(found[4], found[4] or b"")


def _value(token: re.Match[bytes]) -> bytes | int | None:
    if number := token["number"]:
        with contextlib.suppress(ValueError):
            return int(number.replace(b"_", b""), 16 if number.startswith(b"0x") else 10)
    if token["name"] in (b"true", b"false"):
        return int(token["name"] == b"true")
    escaped = token["text"] if token["char"] is None else token["char"]
    return token["raw"] if escaped is None else _ESCAPE.sub(_unescaped, escaped)


def literals_in(code: bytes) -> Iterator[bytes | int]:
    return (value for value in map(_value, _TOKEN.finditer(code)) if value is not None)


def calls_in(code: bytes, known: Iterable[str] | None = None) -> list[WrittenCall]:
    """A call takes the literals in its parentheses, but for those of a `known` call inside."""
    names, found = None if known is None else set(known), []
    opened: list[tuple[str, list[bytes | int]]] = [("", [])]
    for token in _TOKEN.finditer(code):
        if token["call"] or token[0] == b"(":
            opened.append(((token["name"] or b"").decode(), []))
        elif token[0] == b")" and len(opened) > 1:
            name, literals = opened.pop()
            if name and (names is None or name in names):
                found.append(WrittenCall(name, tuple(literals)))
            else:
                opened[-1][1].extend(literals)
        elif (value := _value(token)) is not None:
            opened[-1][1].append(value)
    return found


def _doctests(sources: Mapping[str, bytes]) -> Iterator[tuple[str, bytes]]:
    for file, source in sources.items():
        for comment in _DOCUMENTATION.findall(source):
            text = re.sub(rb"(?m)^[ \t]*//[/!] ?(# )?", b"", comment)
            yield from ((f"a doctest of {file}", code) for code in _FENCED.findall(text))


def _data(folders: Iterable[Path]) -> Iterator[bytes]:
    """The quoted texts of each file, or else its lines."""
    files = sorted(path for folder in folders for path in folder.rglob("*") if path.is_file())
    for path in files[:_MOST_DATA_FILES]:
        if path.stat().st_size <= _LARGEST_DATA_FILE:
            content = path.read_bytes()
            quoted = [own for own in literals_in(content) if isinstance(own, bytes)]
            yield from (
                quoted if quoted or path.suffix == ".rs" else [content, *content.splitlines()]
            )


def read_examples(
    tests: Sequence[tuple[str, bytes]],
    folders: Iterable[Path],
    sources: Mapping[str, bytes],
    mutants: Iterable[Mutant],
    functions: Iterable[str],
) -> Examples:
    """`tests` has the name and the code of each, and `folders` hold their data."""
    found, known, every = Examples(), set(functions), [*tests, *_doctests(sources)]
    found.tests = [(name, calls) for name, code in every if (calls := calls_in(code, known))]
    for call in (call for _, calls in found.tests for call in calls):
        found.by_function[call.name] += filter(_is_input, call.literals)  # type: ignore[arg-type]
    given = [literal for _, code in every for literal in literals_in(code)]
    inputs = dict.fromkeys(filter(_is_input, (*given, *_data(folders))))
    found.inputs = [own for own in inputs if isinstance(own, bytes)][:_MOST_INPUTS]
    own = [
        *dict.fromkeys(literal for source in sources.values() for literal in literals_in(source))
    ]
    for file, line in {(mutant.file, mutant.span.start // _NEARBY_BYTES) for mutant in mutants}:
        start = sources[file].rfind(b"\n", 0, max(0, line - 1) * _NEARBY_BYTES) + 1
        own += literals_in(sources[file][start : (line + 2) * _NEARBY_BYTES])
    found.pieces = sorted(p for p in own if isinstance(p, bytes) and 0 < len(p) <= _LONGEST_PIECE)
    found.numbers = sorted(n for n in (*own, *set(given)) if isinstance(n, int) and n < 1 << 64)
    return found


def _is_input(literal: bytes | int) -> bool:
    return isinstance(literal, bytes) and len(literal) <= _LONGEST_INPUT
