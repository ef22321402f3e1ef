"""The contract of `gamma.mutators`: a syntax node in, edits out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol, runtime_checkable

from attrs import field, frozen

from gamma_framework.api.macros import MacroSyntax
from gamma_framework.ground.model.mutant import Confidence
from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax import precedence
from gamma_framework.ground.syntax.facts import PackageFacts
from gamma_framework.ground.syntax.tree import Node


@frozen
class Edit:
    """The bytes at `span`, which lie in `node`, become `replacement`."""

    node: Node
    span: Span
    replacement: str
    confidence: Confidence = Confidence.PROVEN
    """`@default` leaves out an `OPTIMISTIC` edit."""


@frozen
class Context:
    """What a mutator or prover may know besides its node."""

    function: Node | None
    """The nearest enclosing `function_item`, which may be the node itself."""
    facts: PackageFacts
    edition: str = "2021"
    errors: tuple[str, ...] = ()
    """The expressions that the user gave with `--error`."""
    stated: tuple[str, ...] = ()
    """The expressions of the `#[gamma::value(...)]` directives on `function`."""


@runtime_checkable
class Mutator(Protocol):
    """One kind of small bug. The `mutator` decorator makes these from a generator.

    The kernel decides what is in scope, and gives each edit its id and its guard.
    """

    @property
    def name(self) -> str:
        """`family.transform`. It is part of each mutant's id, so it never changes."""

    @property
    def description(self) -> str:
        """One line for listings."""

    @property
    def kinds(self) -> Sequence[str]:
        """The tree-sitter-rust node kinds that it wants to see."""

    @property
    def examples(self) -> Mapping[str, Sequence[str]]:
        """Code, and that code after each edit that the mutator makes to it."""

    @property
    def aliases(self) -> Sequence[str]:
        """Other selectors for it, such as the literature's `ROR`."""

    @property
    def default(self) -> bool:
        """Whether it belongs to `@default`."""

    def mutate(self, node: Node, ctx: Context) -> Iterable[Edit]:
        """The edits for one node. Pure: the same source always gives the same edits."""


@frozen
class Preset:
    """`@name` selects `members`, which are mutator or family names. Namesakes are joined."""

    name: str
    description: str
    members: tuple[str, ...]


@frozen
class Family:
    """What a `gamma.mutators` plugin creates. Its mutators may have different prefixes."""

    mutators: tuple[Mutator, ...] = field(converter=tuple[Mutator, ...])
    presets: tuple[Preset, ...] = ()
    macros: tuple[MacroSyntax, ...] = ()


Mutate = Callable[[Node, Context], Iterable[Edit]]
"""What `mutator` decorates."""


@frozen(eq=False)
class _FunctionMutator:
    name: str
    description: str
    kinds: tuple[str, ...]
    examples: Mapping[str, Sequence[str]]
    aliases: tuple[str, ...]
    default: bool
    _function: Mutate

    def mutate(self, node: Node, ctx: Context) -> Iterable[Edit]:
        return self._function(node, ctx)


def mutator(
    name: str,
    *,
    on: str | Sequence[str],
    examples: Mapping[str, Sequence[str]],
    aliases: Sequence[str] = (),
    default: bool = True,
    description: str | None = None,
) -> Callable[[Mutate], Mutator]:
    """Makes a `Mutator` from a generator, whose docstring is the default description."""

    def make(function: Mutate) -> Mutator:
        kinds = (on,) if isinstance(on, str) else tuple(on)
        summary = description or (function.__doc__ or "").strip().partition("\n")[0]
        return _FunctionMutator(name, summary, kinds, examples, tuple(aliases), default, function)

    return make


def replace(node: Node, code: str, confidence: Confidence = Confidence.PROVEN) -> Edit:
    """Puts `code` in the place of `node`, in parentheses if its surroundings need them."""
    return Edit(node, node.span, precedence.fitted(code, node), confidence)


def delete(statement: Node, confidence: Confidence = Confidence.PROVEN) -> Edit:
    """Removes a whole statement."""
    return Edit(statement, statement.span, "", confidence)


def prepend(block: Node, statement: str, confidence: Confidence = Confidence.PROVEN) -> Edit:
    """Makes `statement` the first of `block`."""
    at = max(part.end for part in block.children if part.type in ("{", "inner_attribute_item"))
    return Edit(block, Span(at, at), f" {statement}", confidence)


def swap_operator(node: Node, operator: str, confidence: Confidence = Confidence.PROVEN) -> Edit:
    """Changes the operator of a binary expression or compound assignment, and not its operands."""
    left, old, right = node["left"], node["operator"], node["right"]
    first, second = left.text, right.text
    if node.type == "binary_expression":
        first = precedence.operand(left, precedence.operand_level(operator, "left"))
        second = precedence.operand(right, precedence.operand_level(operator, "right"))
        if operator.startswith("<") and first == left.text and precedence.ends_in_type(left):
            first = f"({first})"
    before = node.source[left.end : old.start].decode()
    # Without a space, `a*-b` or `a+*b` could gain a comment or another operator.
    after = node.source[old.end : right.start].decode() or ("" if second[0].isalnum() else " ")
    return replace(node, f"{first}{before}{operator}{after}{second}", confidence)
