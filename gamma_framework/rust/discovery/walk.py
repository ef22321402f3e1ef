"""The one walk over a file: every node that is in scope, and what surrounds it."""

from collections.abc import Collection, Iterator, Mapping, Set
from itertools import accumulate

from attrs import define, evolve, field, frozen

from gamma_framework.api import MacroSyntax
from gamma_framework.ground.model.mutant import MacroCode
from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.attributes import Meta, attributes
from gamma_framework.ground.syntax.cfg import ANY_BUILD, Cfg
from gamma_framework.ground.syntax.lines import Lines
from gamma_framework.ground.syntax.macro_code import code_at
from gamma_framework.ground.syntax.tokens import tokens
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.discovery import macro_parts
from gamma_framework.rust.discovery.conditions import (
    conditions,
    is_shipped,
    macro_conditions,
    under_predicate,
)
from gamma_framework.rust.discovery.excluded_code import is_left_alone, is_no_expression
from gamma_framework.rust.discovery.misparses import is_misparsed
from gamma_framework.rust.discovery.tables import SAMPLE, Sampling

MAX_DEPTH = 500

_DATA = frozenset({"const_item", "static_item"})
_WITH_CODE = _DATA | {"function_item"}
_NAMED_ITEMS = _WITH_CODE | {"mod_item", "trait_item", "macro_definition"}
_ATTRIBUTE_HOLDERS = _NAMED_ITEMS | {"impl_item", "match_arm", "field_initializer"}
_ATOMS = frozenset({"string_literal", "raw_string_literal", "scoped_identifier", "boolean_literal"})
_ONLY_ITEMS = frozenset({"impl_item", "function_item", "struct_item", "enum_item", "trait_item"})


@frozen
class Surroundings:
    conditions: tuple[str, ...]
    item_path: str = ""
    function: Node | None = None
    traits: tuple[str, ...] = ()
    """The last segment of each trait whose `impl` this is in."""
    compile_time: bool = False
    """Whether it is the value of a constant or a static."""
    is_macro_constant: bool = False
    """Whether it is a constant among a macro's tokens, so that each mutant needs a build."""
    unsampled: bool = False
    """Whether it is in an entry of a table that is read only to count equal edits, for ids."""
    nested: bool = False
    """Whether it lies in a function, at any depth."""
    outside_functions: bool = False
    """Whether it runs at run time with no function around it, as a closure in a static does."""
    macro_code: tuple[MacroCode, ...] = ()
    macro_body: Node | None = None
    """The nearest body of a `macro_rules!` rule around it."""

    @property
    def is_code(self) -> bool:
        return self.function is not None or self.compile_time or self.outside_functions


@define
class Walk:
    nodes: list[tuple[Node, Surroundings]] = field(factory=list)
    """In source order, parents first."""
    unread: list[tuple[Span, Surroundings, str]] = field(factory=list)
    """Where code was left out, and why."""
    inactive: list[Span] = field(factory=list)
    """Code that this build does not compile into the product."""
    uncompiled: list[Span] = field(factory=list)
    """Those of these that another build would ship."""
    tables: list[tuple[Span, Surroundings]] = field(factory=list)
    """Large tables, of which only a sample was walked."""
    macros: list[tuple[Span, Surroundings]] = field(factory=list)
    """Tokens of macro calls and definitions that do not parse as Rust."""
    assertions: list[Span] = field(factory=list)
    """The tokens of assertions and log statements."""
    passed_over: list[tuple[Span, str]] = field(factory=list)
    """The outermost functions and constants that are not wanted, with their paths."""

    def leave_out(self, node: Node) -> None:
        self.inactive.append(node.span)
        if is_shipped(_own_conditions(node, ANY_BUILD)):
            self.uncompiled.append(node.span)


def walk(
    root: Node,
    under: tuple[str, ...],
    cfg: Cfg,
    only: Collection[str] | None = None,
    sampling: Sampling | None = None,
    syntaxes: Mapping[str, MacroSyntax] | None = None,
) -> Walk:
    """`only` has item paths. All items of those names are walked, since ids count occurrences.

    With no `syntaxes`, the tokens of macros are not read.
    """
    above = {outer for path in only or () for outer in _enclosing_paths(path)}
    found = Walk()
    too_deep: dict[Node, Surroundings] = {}
    stack = [(root, Surroundings(under), 0)]
    while stack:
        node, scope, depth = stack.pop()
        if is_left_alone(node):
            continue
        if depth > MAX_DEPTH:
            too_deep[scope.function or node] = scope
            continue
        if node.type == "token_tree":
            opened = [] if syntaxes is None else list(_in_macro(node, scope, cfg, syntaxes, found))
            opened = _sampled(node, opened, sampling, found)
            stack += [(code, inner, depth + 1) for code, inner in reversed(opened)]
            continue
        if (own := _own_conditions(node, cfg)) is None:
            found.leave_out(node)
            continue
        scope = evolve(scope, conditions=scope.conditions + own) if own else scope
        if is_misparsed(node):
            if scope.macro_code:
                found.macros.append((node.span, scope))
            else:
                found.unread.append((node.span, scope, "Gamma cannot parse it"))
            continue
        outer, scope = scope, _inside(node, scope)
        is_outermost = node.type in _WITH_CODE and not (outer.nested or outer.macro_code)
        if only is not None and is_outermost and not outer.is_code:
            path = scope.item_path
            if path not in above and _enclosing_paths(path).isdisjoint(only):
                found.passed_over.append((node.span, path))
                continue
        is_table = node.type == "array_expression" and scope.compile_time
        entries = [(entry, scope) for entry in node.named] if is_table else []
        if is_table and (sample := _sampled(node, entries, sampling, found)) is not entries:
            stack += [(entry, inner, depth + 1) for entry, inner in reversed(sample)]
            continue
        if scope.is_code and not is_no_expression(node):
            found.nodes.append((node, scope))
        if node.type == "closure_expression" and scope.compile_time:
            scope = evolve(
                scope, compile_time=False, is_macro_constant=False, outside_functions=True
            )
        if node.type not in _ATOMS and node.raw.named_child_count:
            stack += [(c, scope, depth + 1) for c in reversed(node.children) if c.raw.is_named]
    if too_deep:
        found.nodes = [entry for entry in found.nodes if entry[1].function not in too_deep]
        why = f"it nests more than {MAX_DEPTH} deep"
        found.unread += [(node.span, scope, why) for node, scope in too_deep.items()]
    return found


def items_on_lines(root: Node, under: tuple[str, ...], cfg: Cfg, wanted: Set[int]) -> set[str]:
    """The paths of the functions and constants that hold one of these lines."""
    lines, items = Lines(root.source), walk(root, under, cfg, ()).passed_over
    return {path for span, path in items if not wanted.isdisjoint(lines.covered(span))}


def _in_macro(
    tree: Node, scope: Surroundings, cfg: Cfg, syntaxes: Mapping[str, MacroSyntax], found: Walk
) -> Iterator[tuple[Node, Surroundings]]:
    call = tree.parent
    if call is not None and call.type == "macro_rule":
        yield from _in_rule(tree, scope, found)
    elif call is not None and call.type == "macro_invocation":
        if macro_parts.asserts_or_logs(call):
            found.assertions.append(tree.span)
        else:
            yield from _in_call(call, tree, scope, cfg, syntaxes, found)


def _in_rule(tree: Node, scope: Surroundings, found: Walk) -> Iterator[tuple[Node, Surroundings]]:
    if (code := code_at(tree, tree.span)) is None:
        found.macros.append((tree.span, scope))
        return
    constant = macro_parts.looks_constant(code)
    has_items = any(child.type in _ONLY_ITEMS for child in code.children) and all(
        child.type != "let_declaration" and not child.type.endswith("_expression")
        for child in code.children
    )
    yield (
        code,
        evolve(
            scope,
            compile_time=constant,
            is_macro_constant=constant,
            outside_functions=not (constant or has_items),
            macro_code=(*scope.macro_code, MacroCode(tree.span)),
            macro_body=code,
        ),
    )


def _in_call(
    call: Node,
    tree: Node,
    scope: Surroundings,
    cfg: Cfg,
    syntaxes: Mapping[str, MacroSyntax],
    found: Walk,
) -> Iterator[tuple[Node, Surroundings]]:
    name = macro_parts.macro_name(call)
    syntax, parts = syntaxes.get(name), macro_parts.parts_of(tree, name, syntaxes)
    is_known = syntax is not None and syntax.parts is not None
    if not is_known:
        rest = macro_parts.between(tree.span, (part.span for part in parts))
        found.macros += [(span, scope) for span in rest]
    for part in parts:
        if (own := under_predicate(part.cfg, cfg) if part.cfg else ()) is None:
            found.inactive.append(part.span)
            continue
        if (code := code_at(tree, part.span)) is None:
            found.macros.append((part.span, scope))
            continue
        around = scope.is_code and not part.item and macro_parts.needs_plain_tokens(tree, syntax)
        # Copies of a table's numbers make rustc's inference take time that grows with their square.
        around = around and not (scope.compile_time and len(parts) > SAMPLE)
        inner = evolve(
            scope,
            conditions=scope.conditions + own,
            macro_code=(*scope.macro_code, MacroCode(part.span, around)),
        )
        if part.item or not scope.is_code:
            is_data = macro_parts.looks_constant(code) or macro_parts.follows_const(code)
            constant = is_data and not is_known
            inner = evolve(
                inner,
                item_path=f"{scope.item_path}::{part.item or f'{name}!'}".removeprefix("::"),
                function=None,
                compile_time=constant,
                is_macro_constant=constant,
                outside_functions=not constant,
            )
        yield code, inner


def _sampled(
    table: Node, entries: list[tuple[Node, Surroundings]], sampling: Sampling | None, found: Walk
) -> list[tuple[Node, Surroundings]]:
    """The entries of an array or of a macro call that are to be read."""
    if sampling is None or not entries or not (scope := entries[0][1]).compile_time:
        return entries
    if scope.unsampled or (sample := sampling.of([entry for entry, _ in entries])) is None:
        return entries
    found.tables.append((table.span, scope))
    scopes = dict(entries)
    return [(e, scopes[e] if is_in else evolve(scopes[e], unsampled=True)) for e, is_in in sample]


def _enclosing_paths(path: str) -> set[str]:
    return set(accumulate(path.split("::"), "{}::{}".format))


def _own_conditions(node: Node, cfg: Cfg) -> tuple[str, ...] | None:
    if node.type == "macro_items":
        return macro_conditions(node, cfg)
    follows = node.parent and node.index and node.parent.children[node.index - 1].type
    if node.type in _ATTRIBUTE_HOLDERS or follows == "attribute_item":
        # Each call of a macro may fill in another predicate.
        return conditions([meta for meta in attributes(node) if not _has_variable(meta)], cfg)
    return ()


def _has_variable(meta: Meta) -> bool:
    return "$" in tokens(str(meta))


def _inside(node: Node, scope: Surroundings) -> Surroundings:
    traits = scope.traits
    if node.type in _NAMED_ITEMS:
        name = node["name"].text + "!" * (node.type == "macro_definition")
    elif node.type == "impl_item":
        name = _spelling(node["type"])
        if trait := node.get("trait"):
            name = f"<{name} as {_spelling(trait)}>"
            traits += (_spelling(trait).partition("<")[0].rpartition(":")[2],)
    else:
        return scope
    function = node if node.type == "function_item" else None
    return evolve(
        scope,
        item_path=f"{scope.item_path}::{name}".removeprefix("::"),
        function=function,
        traits=traits,
        compile_time=node.type in _DATA,
        is_macro_constant=node.type in _DATA and bool(scope.macro_code),
        nested=scope.nested or function is not None,
        outside_functions=False,
    )


def _spelling(type_node: Node) -> str:
    """A type, spaced the same way however it is formatted."""
    text = ""
    for word in tokens(type_node.text):
        if word == ">":
            text = text.removesuffix(",")
        joins_words = (text[-1:].isalnum() or text[-1:] == "_") and word[0].isalnum()
        text += " " * (joins_words or text.endswith(",")) + word
    return text
