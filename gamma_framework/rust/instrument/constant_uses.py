"""Decides, for each use that the compiler reported of an item, when that use is evaluated."""

import re
from collections.abc import Iterable, Mapping
from enum import StrEnum
from functools import cached_property
from itertools import pairwise

from attrs import define, evolve, frozen

from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.macro_code import innermost_code
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.discovery.excluded_code import is_const_fn
from gamma_framework.rust.discovery.macro_parts import macro_name
from gamma_framework.rust.instrument.constant_items import ConstItem, ItemKind
from gamma_framework.rust.instrument.functions import CONSTANTS
from gamma_framework.rust.instrument.recursion import called_macros, macro_definitions

_COMPILE_TIME_ROLES = frozenset(
    {"length", "type", "return_type", "type_arguments", "type_parameters", "parameters", "trait"}
)
_COMPILE_TIME = frozenset({"const_block", "type_arguments", "where_clause"})
_RUN_TIME = frozenset({"closure_expression", "async_block"})
_PATH_BEFORE = re.compile(rb"(?:(?:\$?\w+)?::)*\Z")
_PATH = re.compile(rb"[\w:#$]+")
_ANY_VALUE = re.compile(r"[_a-z][_a-z0-9]*")
_USED_AS_PLACE = re.compile(rb"\s*(\[|\.(?!\.))")
_STANDARD_MACRO = re.compile(
    r"(debug_)?assert(_eq|_ne)?|panic|unreachable|unimplemented|todo|e?print(ln)?|write(ln)?|dbg"
    r"|format(_args)?|vec|matches|concat|stringify|cfg|line|column|file|env|macro_rules|try"
)
# A constant, an enum's discriminant, an array's length or a generic argument.
_EVALUATES = re.compile(r"(?<![\w'*])(const|static|enum)\b|;\s*\$?\w[^;{}]*\]|::<")


class Form(StrEnum):
    """How a use gets the value under a mutant."""

    VALUE = "value"
    PLACE = "place"
    CAPTURE = "capture"
    """It is named in a format string."""
    PATTERN = "pattern"
    """It is all of a match arm's pattern, or one alternative, and becomes a comparison."""
    FIXED = "fixed"
    """It cannot, since the compiler needs the value."""


@frozen
class Use:
    item: int
    file: str
    span: Span
    """Of the whole path."""
    form: Form
    owner: int | None = None
    """The item whose code it is in. The compiler evaluates it only if it evaluates that."""
    is_retried: bool = False
    """Whether it has failed to compile in another form."""

    def fixed(self) -> "Use":
        return evolve(self, form=Form.FIXED)


@define(slots=False)
class UseReader:
    _items: Mapping[tuple[str, Span], ConstItem]
    _texts: Iterable[bytes]

    def read(self, item: ConstItem, file: str, root: Node, span: Span) -> Use | None:
        """`None` for an import."""
        node = innermost_code(root, span)
        if any(above.type == "use_declaration" for above in node.ancestors()):
            return None
        form = Form.VALUE
        if item.is_value:
            span, form = _spelling(item, node, span)
            if arm := _comparable_arm(innermost_code(root, span)):
                node, form = arm, Form.PATTERN
        is_fixed, owner, in_unknown_macro = self._surroundings(file, node)
        # Elsewhere a constant's new spelling is no `const fn`, so rustc rejects a wrong guess.
        is_checked = item.is_value and (owner is None or owner.kind is ItemKind.MACRO)
        if is_fixed or (in_unknown_macro and not is_checked):
            form = Form.FIXED
        return Use(item.id, file, span, form, owner.id if owner else None)

    def _surroundings(self, file: str, node: Node) -> tuple[bool, ConstItem | None, bool]:
        """Whether the compiler needs it, its owner, and whether a macro may make it need it."""
        in_tokens = in_unknown_macro = False
        for inner, outer in pairwise((node, *node.ancestors())):
            if outer.type == "attribute_item":
                return False, None, True
            if _is_evaluated(inner, outer):
                return True, None, False
            if outer.type in _RUN_TIME:
                return False, None, in_unknown_macro
            if outer.type == "macro_invocation" and inner.role != "macro":
                in_tokens = True
                in_unknown_macro |= inner.type != "macro_items" and self._may_evaluate(outer)
            elif outer.type == "macro_rule" and not node.parsed.shift:
                # The macro's body does not parse as Rust.
                in_unknown_macro |= bool(_EVALUATES.search(inner.text))
            elif owner := self._items.get((file, outer.span)):
                return False, owner, in_unknown_macro
            elif outer.type == "function_item":
                return is_const_fn(outer), None, in_unknown_macro
            elif outer.type in CONSTANTS:
                in_macro = outer.parent is not None and outer.parent.type == "macro_items"
                return not (in_macro and outer.type == "static_item"), None, True
        return not in_tokens, None, in_unknown_macro

    def _may_evaluate(self, call: Node) -> bool:
        name = macro_name(call)
        is_plain = name in self._plain_macros or bool(_STANDARD_MACRO.fullmatch(name))
        return not is_plain or bool(_EVALUATES.search(call.text))

    @cached_property
    def _plain_macros(self) -> set[str]:
        """The workspace's macros that put their arguments nowhere that the compiler evaluates."""
        texts: dict[str, str] = {}
        for name, text in (found for source in self._texts for found in macro_definitions(source)):
            texts[name] = texts.get(name, "") + text
        calls = {
            name: {
                called for called in called_macros(text) if not _STANDARD_MACRO.fullmatch(called)
            }
            for name, text in texts.items()
            if not _EVALUATES.search(text)
        }
        while others := [name for name in calls if not calls[name] <= calls.keys()]:
            calls = {name: called for name, called in calls.items() if name not in others}
        return set(calls)


def _is_evaluated(inner: Node, outer: Node) -> bool:
    if outer.type == "match_pattern":
        return inner.role != "condition"
    if inner.role == "pattern":
        return inner.type != "match_pattern"
    is_discriminant = outer.type == "enum_variant" and inner.role == "value"
    return is_discriminant or outer.type in _COMPILE_TIME or inner.role in _COMPILE_TIME_ROLES


def alternatives(pattern: Node) -> list[Node]:
    if pattern.type not in ("match_pattern", "or_pattern"):
        return [pattern]
    return [one for part in pattern.named for one in alternatives(part)]


def _comparable_arm(path: Node) -> Node | None:
    """The match arm of which it is an alternative, if a comparison can take its place there."""
    pattern = next((above for above in path.ancestors() if above.type != "or_pattern"), None)
    if pattern is None or pattern.type != "match_pattern" or pattern.get("condition"):
        return None
    if (arm := pattern.parent) is None or arm.parent is None or "$" in pattern.text:
        return None
    # Unless the last arm takes any value, the match would no longer be exhaustive.
    last = arm.parent.named[-1].get("pattern")
    return arm if last is not None and _ANY_VALUE.fullmatch(last.text) else None


def _spelling(item: ConstItem, node: Node, span: Span) -> tuple[Span, Form]:
    """The whole path of a constant's use, and the form that is likely to compile there."""
    source = node.source
    if any(around.type.endswith("string_literal") for around in (node, node.parent or node)):
        return span, Form.CAPTURE if source[span.start : span.end].isascii() else Form.FIXED
    if node.role == "name" and node.parent and node.parent.type == "scoped_identifier":
        span = node.parent.span
    elif node.type != "scoped_identifier":
        before = _PATH_BEFORE.search(source, max(0, span.start - 200), span.start)
        span = Span(before.start() if before else span.start, span.end)
        # A macro may have made the name, or it may follow `<Type>`.
        if not _PATH.fullmatch(source, span.start, span.end) or source.endswith(
            b">::", 0, span.start + 2
        ):
            return span, Form.FIXED
    is_place = source.endswith(b"&", 0, span.start) or _USED_AS_PLACE.match(source, span.end)
    return span, Form.PLACE if is_place or item.kind is ItemKind.STATIC else Form.VALUE
