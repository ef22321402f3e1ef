"""Code that the compiler may evaluate for a `compile_fail` doctest.

A guard there fails the doctest's build, which is just what the doctest expects, so nothing shows
that the guard ran. Only a plain edit can show whether such a doctest notices a mutant.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from gamma_framework.instrument.doctests import doctests, words_reached
from gamma_framework.instrument.guard_plan import Function
from gamma_framework.syntax.tree import parse

_CONSTANTS = frozenset({"const_item", "static_item", "const_block"})
_NAME = re.compile(r"(?:\bfn|\bmacro_rules!)\s*(\w+)")


def evaluated_by_failing_doctests(
    functions: Sequence[Function], sources: Mapping[str, bytes], root: Path
) -> frozenset[str]:
    """The ids of the mutants in such code, going by names alone."""
    constant = [function for function in functions if function.body.runtime.constant]
    constant = [function for function in constant if not function.constant]
    failing = [d.text for d in (doctests(sources, root) if constant else ()) if d.must_fail]
    if not failing:
        return frozenset()
    # A constant of a generic type is evaluated only for the types that the doctest uses.
    trees = [parse(source) for source in sources.values()]
    nodes = [node for tree in trees for node in tree.walk(stop=_CONSTANTS)]
    evaluated = [*failing, *(node.text for node in nodes if node.type in _CONSTANTS)]
    callable_in_constants = [
        (node["name"].text, node.text)
        for node in nodes
        if node.type == "macro_definition"
        or (node.type == "function_item" and "const" in node.text.partition("fn ")[0])
    ]
    words = words_reached(evaluated, callable_in_constants)
    named = (f for f in constant if name_of(f) in words)
    return frozenset(mutant.id for function in named for mutant in function.mutants)


def name_of(function: Function) -> str:
    """Of the function, or of the macro whose body it is."""
    source, start = function.body.node.source, function.span.start
    if function.body.in_macro_rule:
        start = source.rfind(b"macro_rules!", 0, start)
    found = _NAME.search(source[start : function.span.end].decode())
    return found[1] if found else ""
