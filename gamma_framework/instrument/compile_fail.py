"""Code that the compiler may evaluate for a `compile_fail` doctest.

A guard there fails the doctest's build, which is just what the doctest expects, so nothing shows
that the guard ran. Only a plain edit can show whether such a doctest notices a mutant.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from gamma_framework.instrument.guard_plan import Function
from gamma_framework.syntax.tree import parse

_DOCTEST = re.compile(r"(```|~~~)[^\n]*\bcompile_fail\b(.*?)\1", re.DOTALL)
_INCLUDED = re.compile(rb'\bdoc\s*=\s*include_str!\s*\(\s*"([^"]+)"')
_CONSTANTS = frozenset({"const_item", "static_item", "const_block"})
_NAME = re.compile(r"(?:\bfn|\bmacro_rules!)\s*(\w+)")
_WORD = re.compile(r"\w+")


def evaluated_by_failing_doctests(
    functions: Sequence[Function], sources: Mapping[str, bytes], root: Path
) -> frozenset[str]:
    """The ids of the mutants in such code, going by names alone."""
    constant = [function for function in functions if function.body.runtime.constant]
    doctests = _failing_doctests(sources, root) if constant else []
    if not doctests:
        return frozenset()
    # A constant of a generic type is evaluated only for the types that the doctest uses.
    trees = [parse(source) for source in sources.values()]
    nodes = [node for tree in trees for node in tree.walk(stop=_CONSTANTS)]
    words = _words([*doctests, *(node.text for node in nodes if node.type in _CONSTANTS)])
    callable_in_constants = [
        (node["name"].text, node.text)
        for node in nodes
        if node.type == "macro_definition"
        or (node.type == "function_item" and "const" in node.text.partition("fn ")[0])
    ]
    while more := _words(text for name, text in callable_in_constants if name in words) - words:
        words |= more
    named = (f for f in constant if _name(f, sources[f.file]) in words)
    return frozenset(mutant.id for function in named for mutant in function.mutants)


def _failing_doctests(sources: Mapping[str, bytes], root: Path) -> list[str]:
    included = [
        (root / file).parent / name.decode()
        for file, source in sources.items()
        for name in _INCLUDED.findall(source)
    ]
    texts = [*sources.values(), *(path.read_bytes() for path in included if path.is_file())]
    holding = (text.decode(errors="replace") for text in texts if b"compile_fail" in text)
    return [code for text in holding for _, code in _DOCTEST.findall(text)]


def _words(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in _WORD.findall(text)}


def _name(function: Function, source: bytes) -> str:
    """Of the function, or of the macro whose body it is."""
    if function.body.in_macro_rule:
        start = source.rfind(b"macro_rules!", 0, function.span.start)
    else:
        start = function.span.start
    found = _NAME.search(source[start : function.span.end].decode())
    return found[1] if found else ""
