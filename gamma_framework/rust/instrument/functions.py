"""What instrumentation has to know about a function's body.

Code with no function around it is treated as a function too: the value of a constant, the body of a
macro, a closure in a static, or a macro's argument among the items of a module.
"""

import re
from collections.abc import Iterator

from attrs import frozen

from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.attributes import attribute_nodes
from gamma_framework.ground.syntax.lines import Lines
from gamma_framework.ground.syntax.tokens import tokens
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.discovery.excluded_code import is_const_fn
from gamma_framework.rust.instrument.positions import POSITION_MACRO

_ITEMS = frozenset(
    {"function_item", "impl_item", "trait_item", "mod_item", "const_item", "static_item"}
    | {"struct_item", "enum_item", "union_item", "type_item", "foreign_mod_item"}
    | {"use_declaration", "extern_crate_declaration"}
)
_NOT_RUN_HERE = _ITEMS | {"const_block", "token_tree", "array_type", "type_arguments"}
CONSTANTS = ("const_item", "static_item")
LOOPS = frozenset({"loop_expression", "while_expression", "for_expression"})
_DEFERRED = frozenset({"closure_expression", "async_block", "gen_block"})
_FORWARDED = re.compile(r"impl\s+(\w+::)*(\w*Iterator|Display|Debug)\b")
_LOOPS_OR_POSITION = re.compile(rb"\b(loop|while|line|column)\b")
_STATIC_MACRO = re.compile(rb"[\w:]*\b(thread_local|lazy_static)!")


@frozen(order=True)
class Patch:
    span: Span
    text: str


@frozen
class Runtime:
    """How some code names the runtime."""

    crate: str
    declared: bool
    """Whether the top of its function declares the crate and the gate. If not, it has no gate."""
    constant: bool
    """Whether the compiler may evaluate the code, so that it can call only a `const fn`."""

    def call(self, function: str, number: int | str = "") -> str:
        return f"{self.crate}::{'constant::' * self.constant}{function}({number})"


@frozen
class Body:
    node: Node
    span: Span
    parameters: frozenset[str]
    prologue: int
    """Where the first statement may go."""
    patches: tuple[Patch, ...]
    """Loop ticks and source positions: changes that every version of the code gets."""
    items: tuple[Span, ...]
    """Items and inner attributes that a copy of the body leaves out: the original's apply to it."""
    opaque: bool
    """Whether it returns `impl Trait`, so that every `return` must have one type."""
    either: bool
    """Whether the runtime's `Either` can join the types that its copies return."""
    runtime: Runtime
    in_macro_rule: bool
    copyable: bool
    """Whether it, or a piece of it, may be copied."""


def body_of(holder: Node) -> Node:
    if holder.type in CONSTANTS:
        return holder["value"]
    return holder["body"] if holder.type in ("function_item", "closure_expression") else holder


def analyse(holder: Node, lines: Lines, extern_crate: str, copyable: bool) -> Body:
    """`extern_crate` is the path that reaches the runtime with no declaration."""
    body, is_function = body_of(holder), holder.type == "function_item"
    runtime = Runtime(extern_crate, declared=False, constant=holder.type != "closure_expression")
    if is_function:
        runtime = Runtime("__gamma", declared=True, constant=is_const_fn(holder))
    is_constant = holder.type in CONSTANTS
    # A table may have thousands of entries.
    is_plain = is_constant and not _LOOPS_OR_POSITION.search(body.source, body.start, body.end)
    nodes = [] if is_plain else list(body.walk(stop=_NOT_RUN_HERE))
    returned = holder.get("return_type")
    either = returned is not None and bool(_FORWARDED.match(returned.text))
    if either:
        either = all(n.type != "return_expression" for n in body.walk(stop=_ITEMS | _DEFERRED))
    in_rule = any(above.type == "macro_rule" for above in holder.ancestors())
    # In a macro, `line!()` gives the line of each call.
    patches = [*_ticks(nodes, runtime), *(() if in_rule else _positions(nodes, lines))]
    return Body(
        node=body,
        span=body.span,
        parameters=frozenset(tokens(holder["parameters"].text) if is_function else ()),
        prologue=_first_statement(body) if is_function else body.start,
        patches=tuple(sorted(patches)),
        items=tuple(_shared_items(body, nodes)),
        opaque="impl" in tokens(returned.text if returned else "")
        if is_function
        else not is_constant,
        either=either,
        runtime=runtime,
        in_macro_rule=in_rule,
        copyable=copyable and (is_function or not in_rule),
    )


def is_gated(host: Node, body: Node) -> bool:
    """Whether `host` can see its function's gate without capturing it."""
    for above in () if host is body else host.ancestors():
        if above is body or above.type in _DEFERRED or above.type == "token_tree":
            return above is body
    return True


def _first_statement(block: Node) -> int:
    return max(part.end for part in block.children if part.type in ("{", "inner_attribute_item"))


def _ticks(nodes: list[Node], runtime: Runtime) -> Iterator[Patch]:
    for node in nodes:
        if node.type in LOOPS and not node.raw.has_error and not _in_array_length(node):
            at = _first_statement(node["body"])
            if node.source[node["body"].start] != ord("$"):
                yield Patch(Span(at, at), f"{runtime.call('tick')};")


def _positions(nodes: list[Node], lines: Lines) -> Iterator[Patch]:
    for node in nodes:
        if node.type == "macro_invocation" and (found := POSITION_MACRO.fullmatch(node.text)):
            # rustc counts characters where a `Position` counts UTF-16 units.
            line = lines.position(node.start).line
            column = len(node.source[lines.start(line) : node.start].decode()) + 1
            yield Patch(node.span, f"{line if found[1] == 'line' else column}u32")


def _in_array_length(node: Node) -> bool:
    return any(above.role == "length" for above in node.ancestors())


def _shared_items(body: Node, nodes: list[Node]) -> Iterator[Span]:
    """Top-level items, and deeper impls of outer types, which would conflict with themselves."""
    inner = {
        node["name"].text
        for node in nodes
        if node.type in ("struct_item", "enum_item", "trait_item") and node.parent is not body
    }
    for node in body.children:
        if node.type == "inner_attribute_item":
            yield node.span
        elif _STATIC_MACRO.match(node.source, node.start):
            yield _with_attributes(node)
    for node in nodes:
        if node.type in _ITEMS and (
            node.parent is body
            or (node.type == "impl_item" and inner.isdisjoint(tokens(node.text)))
        ):
            yield _with_attributes(node)


def _with_attributes(node: Node) -> Span:
    return Span(min(part.start for part in (node, *attribute_nodes(node))), node.end)
