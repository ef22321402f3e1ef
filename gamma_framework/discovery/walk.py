"""The one walk over a file: every node that is in scope, and what surrounds it."""

from collections.abc import Collection
from itertools import accumulate

from attrs import define, evolve, field, frozen

from gamma_framework.discovery.conditions import conditions, macro_conditions
from gamma_framework.discovery.excluded_code import is_compile_time, is_left_alone, may_hide_logic
from gamma_framework.discovery.misparses import is_misparsed
from gamma_framework.model.text import Span
from gamma_framework.syntax.attributes import attributes
from gamma_framework.syntax.cfg import Cfg
from gamma_framework.syntax.tokens import tokens
from gamma_framework.syntax.tree import Node

MAX_DEPTH = 500

_TABLE_BYTES = 512
_DATA = frozenset({"const_item", "static_item"})
_NAMED_ITEMS = frozenset({"function_item", "mod_item", "trait_item", "const_item", "static_item"})
_ATTRIBUTE_HOLDERS = _NAMED_ITEMS | {"impl_item", "match_arm", "field_initializer"}
_ATOMS = frozenset({"string_literal", "raw_string_literal", "scoped_identifier", "boolean_literal"})


@frozen
class Surroundings:
    conditions: tuple[str, ...]
    item_path: str = ""
    function: Node | None = None
    traits: tuple[str, ...] = ()
    """The last segment of each trait whose `impl` this is in."""
    compile_time: bool = False
    nested: bool = False
    """Whether it lies in a function, at any depth."""


@define
class Walk:
    nodes: list[tuple[Node, Surroundings]] = field(factory=list)
    """In source order, parents first."""
    unread: list[tuple[Span, Surroundings, str]] = field(factory=list)
    """Where code was left out, and why."""
    inactive: list[Span] = field(factory=list)
    """Code that this build does not compile into the product."""
    tables: list[tuple[Span, Surroundings]] = field(factory=list)
    """Large constants that were not walked. One can hold more mutants than all the code."""
    macros: list[tuple[Span, Surroundings]] = field(factory=list)
    """Macro definitions and arguments that may hold logic, and are only tokens to Gamma."""
    passed_over: list[tuple[Span, str]] = field(factory=list)
    """The outermost functions that are not wanted, with their paths."""


def walk(
    root: Node,
    under: tuple[str, ...],
    cfg: Cfg,
    only: Collection[str] | None = None,
    tables: bool = True,
) -> Walk:
    """`only` has item paths. All items of those names are walked, since ids count occurrences."""
    above = {outer for path in only or () for outer in _enclosing_paths(path)}
    found = Walk()
    too_deep: dict[Node, Surroundings] = {}
    stack = [(root, Surroundings(under), 0)]
    while stack:
        node, scope, depth = stack.pop()
        if is_left_alone(node):
            if may_hide_logic(node) and (own := conditions(attributes(node), cfg)) is not None:
                found.macros.append((node.span, evolve(scope, conditions=scope.conditions + own)))
            continue
        if depth > MAX_DEPTH:
            too_deep[scope.function or node] = scope
            continue
        if (own := _own_conditions(node, cfg)) is None:
            found.inactive.append(node.span)
            continue
        scope = evolve(scope, conditions=scope.conditions + own) if own else scope
        if is_misparsed(node):
            found.unread.append((node.span, scope, "Gamma cannot parse it"))
            continue
        if not tables and node.type in _DATA and _is_table(node):
            found.tables.append((node.span, scope))
            continue
        outer, scope = scope, _inside(node, scope)
        if only is not None and scope.function is node and not outer.nested:
            path = scope.item_path
            if path not in above and _enclosing_paths(path).isdisjoint(only):
                found.passed_over.append((node.span, path))
                continue
        if (scope.function is not None or scope.compile_time) and not _is_named_argument(node):
            found.nodes.append((node, scope))
        if node.type not in _ATOMS and node.raw.named_child_count:
            stack += [(c, scope, depth + 1) for c in reversed(node.children) if c.raw.is_named]
    if too_deep:
        found.nodes = [entry for entry in found.nodes if entry[1].function not in too_deep]
        why = f"it nests more than {MAX_DEPTH} deep"
        found.unread += [(node.span, scope, why) for node, scope in too_deep.items()]
    return found


def _is_table(item: Node) -> bool:
    text = item.source[item.start : item.end]
    return len(text) > _TABLE_BYTES and b"fn " not in text


def _enclosing_paths(path: str) -> set[str]:
    return set(accumulate(path.split("::"), "{}::{}".format))


def _own_conditions(node: Node, cfg: Cfg) -> tuple[str, ...] | None:
    if node.type == "macro_items":
        return macro_conditions(node, cfg)
    follows = node.parent and node.index and node.parent.children[node.index - 1].type
    if node.type in _ATTRIBUTE_HOLDERS or follows == "attribute_item":
        return conditions(attributes(node), cfg)
    return ()


def _is_named_argument(node: Node) -> bool:
    """The `width = 3` of a formatting macro, which only looks like an assignment."""
    in_macro = node.parent is not None and node.parent.type == "macro_arguments"
    return in_macro and node.type == "assignment_expression"


def _inside(node: Node, scope: Surroundings) -> Surroundings:
    traits = scope.traits
    if node.type in _NAMED_ITEMS:
        name = node["name"].text
    elif node.type == "impl_item":
        name = _spelling(node["type"])
        if trait := node.get("trait"):
            name = f"<{name} as {_spelling(trait)}>"
            traits += (_spelling(trait).partition("<")[0].rpartition(":")[2],)
    else:
        return scope
    path = f"{scope.item_path}::{name}".removeprefix("::")
    function = node if node.type == "function_item" else None
    nested = scope.nested or function is not None
    return Surroundings(scope.conditions, path, function, traits, is_compile_time(node), nested)


def _spelling(type_node: Node) -> str:
    """A type, spaced the same way however it is formatted."""
    text = ""
    for word in tokens(type_node.text):
        if word == ">":
            text = text.removesuffix(",")
        joins_words = (text[-1:].isalnum() or text[-1:] == "_") and word[0].isalnum()
        text += " " * (joins_words or text.endswith(",")) + word
    return text
