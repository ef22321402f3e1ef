"""How a `gamma.mutators` plugin tells Gamma where the Rust in a macro call is."""

from collections.abc import Callable, Iterable

from attrs import field, frozen

from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.tree import Node


@frozen
class MacroPart:
    """An expression among a call's tokens, which the macro evaluates at run time."""

    span: Span
    item: str = ""
    """The name of the item that it belongs to, if the macro declares one."""
    cfg: str = ""
    """A predicate such as `unix`, if the macro keeps the expression only when that holds."""


@frozen
class MacroSyntax:
    """What is known of some macros. Of any other, Gamma mutates each part that parses."""

    names: tuple[str, ...]
    """Without the path and the `!`."""
    parts: Callable[[Node], Iterable[MacroPart]] | None = None
    """Takes the call's `token_tree`. With `None`, Gamma finds the parts as for any macro."""
    passes_through: bool = field(default=False, kw_only=True)
    """Whether the macro only evaluates its parts, and never looks into them or prints them. A guard
    can then go inside the call, which tells `uncovered` from `survived` and builds faster."""
