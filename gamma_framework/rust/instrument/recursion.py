"""Which functions and macros may call themselves, going by their names alone."""

import re
from collections.abc import Iterable, Iterator, Mapping, Set

from gamma_framework.ground.syntax.tree import parse

ANY_MACRO = "$"
"""Stands for a macro that is called through a `$name`."""

_NAME = re.compile(r"\bfn\s+(?:r#)?(\w+)")
_WORD = re.compile(r"\w+")
_CALL = re.compile(r"(\$?)(\w+)\s*!\s*[(\[{]")


def recursive_functions(texts: Iterable[str]) -> set[str]:
    """The texts of the functions that call themselves, directly or through others of `texts`."""
    names: dict[str, str] = {}
    mentions: dict[str, set[str]] = {}
    for text in texts:
        if found := _NAME.search(text):
            names[text] = found[1]
            mentions.setdefault(found[1], set()).update(_WORD.findall(text, found.end()))
    return {text for text, name in names.items() if name in _reached(name, mentions)}


def recursive_macros(sources: Iterable[bytes]) -> set[str]:
    mentions: dict[str, set[str]] = {}
    for name, text in (found for source in sources for found in macro_definitions(source)):
        mentions.setdefault(name, set()).update(called_macros(text))
    return {name for name in mentions if name in _reached(name, mentions)}


def called_macros(code: str) -> set[str]:
    return {dollar or name for dollar, name in _CALL.findall(code)}


def macro_definitions(source: bytes) -> Iterator[tuple[str, str]]:
    """The name and the text of each."""
    if b"macro_rules" in source:
        root = parse(source.decode(errors="replace").encode())
        for node in root.walk(stop=frozenset({"macro_definition", "token_tree"})):
            if node.type == "macro_definition":
                yield node["name"].text, node.text


def _reached(name: str, mentions: Mapping[str, Set[str]]) -> set[str]:
    seen: set[str] = set()
    waiting = [name]
    while waiting and name not in seen:
        new = (mentions.keys() & mentions[waiting.pop()]) - seen
        seen |= new
        waiting += new
    return seen
