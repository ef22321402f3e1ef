"""Finds the mutants that a doctest may notice though no guard shows it.

A guard that the compiler evaluates fails the build, which is just what a `compile_fail` doctest
expects. And a doctest that Gamma cannot rewrite, such as one in a README, sees each constant's
original value. Only a plain edit can show whether such a doctest notices a mutant.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache

from gamma_framework.ground.model.events import Caution
from gamma_framework.ground.syntax.tree import Node, Trees
from gamma_framework.rust.cargo.driver import Driver
from gamma_framework.rust.instrument.builder import Builder
from gamma_framework.rust.instrument.constant_graph import ConstantGraph
from gamma_framework.rust.instrument.constant_items import KEYWORD, ConstItem, items_of
from gamma_framework.rust.instrument.doctests import DoctestCode, doctests, named_in, words_reached
from gamma_framework.rust.instrument.guard_plan import Function, Plan
from gamma_framework.rust.instrument.rustdoc import extracted_doctests

_CONSTANTS = frozenset({"const_item", "static_item", "const_block"})
_NAME = re.compile(r"(?:\bfn|\bmacro_rules!)\s*(\w+)")
_RENAMED = re.compile(rb"(\w+)\s+as\s+(\w+)\s*[,;}]")
_NOT_EXTRACTED = (
    "this rustdoc does not give the code of the doctests, so each undetected mutant of a constant, "
    "a `const fn` or a macro gets a build of its own"
)


def exposed_to_doctests(
    plan: Plan,
    graph: ConstantGraph,
    trees: Trees,
    builder: Builder,
    driver: Driver,
    packages: Collection[str],
) -> frozenset[str]:
    """The ids of those mutants, going by the names in the doctests of `packages`."""
    functions = [
        function
        for function in plan.functions
        if (function.item or function.body.runtime.constant)
        and not plan.wanted.isdisjoint(_ids([function]))
    ]
    if not (functions and packages):
        return frozenset()
    test_args = builder.scope.settings.tests.cargo_test_args
    with_ignored = any(word.endswith("-ignored") for word in test_args)
    if (extracted := extracted_doctests(driver, packages, with_ignored)) is None:
        builder.emit(Caution(_NOT_EXTRACTED))
        return _ids(functions)

    @cache
    def surveyed(file: str) -> set[tuple[bytes, bool]]:
        """Those that the survey has read, as they are now that their constants are rewritten."""
        text = (driver.root / file).read_bytes() if file in trees.texts else b""
        return set(map(_key, doctests({file: text})))

    others = [doctest for file, doctest in extracted if _key(doctest) not in surveyed(file)]
    items = graph.behind(_items_named(others, graph, trees))
    failing = [doctest.text for _, doctest in extracted if doctest.must_fail]
    words = _words_evaluated(failing, trees) if failing else set()
    return _ids(
        function
        for function in functions
        if (function.item and function.item.id in items)
        or (not function.constant and name_of(function) in words)
    )


def _ids(functions: Iterable[Function]) -> frozenset[str]:
    return frozenset(
        name for f in functions for name in (*f.code, *(mutant.id for mutant in f.mutants))
    )


def _key(doctest: DoctestCode) -> tuple[bytes, bool]:
    return b"".join(doctest.code.split()), doctest.must_fail


def _items_named(code: Sequence[DoctestCode], graph: ConstantGraph, trees: Trees) -> set[int]:
    files = {item.file for item in graph.items.values() if item.is_public} if code else set()
    public: dict[str, list[tuple[ConstItem, Node]]] = {}
    for file in files & trees.texts.keys():
        for item, node in items_of(file, trees[file]):
            if item.is_public and item.id in graph.items:
                public.setdefault(item.name, []).append((item, node))
    return {item.id for doctest in code for item, _ in named_in(doctest, public)}


def _words_evaluated(failing: Sequence[str], trees: Trees) -> set[str]:
    """The names of all that the compiler may evaluate for these doctests, among other words."""
    files = (file for file, text in trees.texts.items() if KEYWORD.search(text))
    nodes = [node for file in files for node in trees[file].walk(stop=_CONSTANTS)]
    # A constant of a generic type is evaluated only for the types that the doctest uses.
    evaluated = [*failing, *(node.text for node in nodes if node.type in _CONSTANTS)]
    callable_in_constants = [
        (node["name"].text, node.text)
        for node in nodes
        if node.type == "macro_definition"
        or (node.type == "function_item" and "const" in node.text.partition("fn ")[0])
    ]
    return words_reached(evaluated, [*callable_in_constants, *_renamed(trees)])


def _renamed(trees: Trees) -> Iterator[tuple[str, str]]:
    """The new name and the old one of each `use` that may rename something."""
    for text in trees.texts.values():
        yield from ((new.decode(), old.decode()) for old, new in _RENAMED.findall(text))


def name_of(function: Function) -> str:
    """Of the function, or of the macro whose body it is."""
    source, start = function.body.node.source, function.span.start
    if function.body.in_macro_rule:
        start = source.rfind(b"macro_rules!", 0, start)
    found = _NAME.search(source[start : function.span.end].decode())
    return found[1] if found else ""
