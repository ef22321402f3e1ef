"""What a file's directives say about its mutants."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

from attrs import define, field

from gamma_framework.ground.model.errors import UsageError, suggestion
from gamma_framework.ground.model.mutant import Suppression
from gamma_framework.ground.model.text import Span
from gamma_framework.ground.registry.catalogue import Catalogue
from gamma_framework.ground.syntax.cfg import Cfg
from gamma_framework.ground.syntax.directives import Written, written_directives
from gamma_framework.ground.syntax.expressions import literal
from gamma_framework.ground.syntax.lines import Lines
from gamma_framework.ground.syntax.tokens import split_arguments
from gamma_framework.ground.syntax.tree import Node, parse_expression
from gamma_framework.rust.discovery.conditions import holds_for_any_build

_MULTIPLIERS = ("test_timeout_multiplier", "timeout_multiplier")
_NAMES = ("skip", "expect_killed", "expect_survived", "value", "resource", *_MULTIPLIERS)
_NAMED = re.compile(r"(\w+)\s*=\s*(.*)", re.DOTALL)
_ID = re.compile(r"[0-9a-f]{12}")
_NUMBER = re.compile(r"[-+]?\d[\d_]*(\.[\d_]*)?([eE][-+]?\d+)?")


@define(eq=False)
class Directive:
    name: str
    file: str
    line: int
    channel: str
    governs: Span
    mutators: frozenset[str] | None = None
    """`None` is all of them."""
    ids: frozenset[str] = frozenset()
    """If there are any, it takes no other mutant."""
    reason: str | None = None
    tag: str | None = None
    multiplier: float | None = None
    argument: str = ""
    """The expression of `value`, or the name of `resource`."""
    outer: "Directive | None" = field(default=None, repr=False)

    def takes(self, mutator: str, mutant_id: str) -> bool:
        named = not self.ids or mutant_id in self.ids
        return named and (self.mutators is None or mutator in self.mutators)

    @property
    def place(self) -> tuple[str, int]:
        return self.file, self.line

    @property
    def suppression(self) -> Suppression:
        return Suppression(self.channel, self.reason, self.tag, self.line)


class Policy:
    def __init__(self, directives: Sequence[Directive], inherited: Sequence[Directive]) -> None:
        self.directives = sorted(directives, key=lambda d: (d.governs.start, -d.governs.end))
        self.inherited = inherited
        for before, directive in zip(self.directives, self.directives[1:], strict=False):
            directive.outer = next(_covering(before, directive.governs), None)

    def around(self, span: Span) -> list[Directive]:
        """The directives that govern `span`, nearest first."""
        at = bisect_right(self.directives, span.start, key=lambda d: d.governs.start)
        return [*_covering(self.directives[at - 1] if at else None, span), *self.inherited]

    def within(self, span: Span) -> list[Directive]:
        first, last = (
            bisect_left(self.directives, edge, key=lambda d: d.governs.start)
            for edge in (span.start, span.end)
        )
        return self.directives[first:last]


def _covering(directive: Directive | None, span: Span) -> Iterator[Directive]:
    while directive is not None:
        if directive.governs.covers(span):
            yield directive
        directive = directive.outer


def idle_note(file: str, line: int) -> str:
    return f"{file}:{line}: this `skip` governs no mutant"


def read_directives(file: str, root: Node, cfg: Cfg, catalogue: Catalogue) -> list[Directive]:
    found = []
    lines = None
    for written in written_directives(root):
        lines = lines or Lines(root.source)
        line = lines.position(written.span.start).line
        try:
            directive = _directive(written, file, line, catalogue)
        except UsageError as error:
            raise UsageError(f"{file}:{line}: {error.message}", help=error.help) from None
        if directive and holds_for_any_build(written.premises, cfg):
            found.append(directive)
    return found


def _directive(written: Written, file: str, line: int, catalogue: Catalogue) -> Directive | None:
    owner, _, name = written.path.partition("::")
    governs = written.governed_tokens or (written.governs.span if written.governs else Span(0, 0))
    directive = Directive(name, file, line, written.channel, governs)
    if owner == "mutants":
        return directive if name == "skip" else None
    if name not in _NAMES:
        hint = suggestion(name, _NAMES, closeness=0.7)
        # A comment may be about a module of the user's that is called `gamma`.
        if not hint and not written.bracketed:
            return None
        hint = hint or f"the directives are: {', '.join(_NAMES)}"
        raise UsageError(f"unknown directive `gamma::{name}`", help=hint)
    rest = written.rest.strip()
    if rest and not (rest.startswith("(") and rest.endswith(")")):
        raise UsageError(f"expected nothing, or arguments in parentheses, after `gamma::{name}`")
    inside = rest[1:-1].strip()
    if name == "value":
        on_function = written.governs and written.governs.type == "function_item"
        if not (on_function or written.governed_tokens):
            raise UsageError("`gamma::value` belongs on a function")
        if parse_expression(inside) is None:
            raise UsageError("`gamma::value` takes one expression")
        directive.argument = inside
    elif name == "resource":
        directive.argument = string_argument(inside, "the name of a resource")
    else:
        _read_arguments(directive, split_arguments(inside), catalogue)
    return directive


def _read_arguments(directive: Directive, arguments: list[str], catalogue: Catalogue) -> None:
    selectors = []
    for argument in arguments:
        key, value = found.groups() if (found := _NAMED.fullmatch(argument)) else ("", argument)
        if not argument:
            raise UsageError(f"`gamma::{directive.name}` has a stray comma")
        if key in ("reason", "tag"):
            setattr(directive, key, string_argument(value, f"`{key}`"))
        elif key == "id":
            if not _ID.fullmatch(name := string_argument(value, "`id`")):
                hint = "an id is 12 hex digits, as in `gamma list --json`"
                raise UsageError(f"{value} is not a mutant's id", help=hint)
            directive.ids |= {name}
        elif key in (*_MULTIPLIERS, "multiplier") or (not key and _NUMBER.fullmatch(value)):
            if directive.multiplier is not None:
                raise UsageError("a directive can have only one timeout multiplier")
            directive.multiplier = _multiplier(value)
        elif key:
            hint = suggestion(key, ("id", "reason", "tag", *_MULTIPLIERS))
            raise UsageError(f"unknown argument `{key}`", help=hint)
        else:
            selectors.append("".join(value.strip('"').split()))
    if directive.name in _MULTIPLIERS and directive.multiplier is None:
        raise UsageError(f"`gamma::{directive.name}` needs a number")
    if selectors:
        choices = catalogue.select(selectors, start="all")
        directive.mutators = frozenset(choice.mutator.name for choice in choices)


def _multiplier(code: str) -> float:
    value = float(code.replace("_", "")) if _NUMBER.fullmatch(code) else 0
    if not 0 < value < math.inf:
        raise UsageError(f"a timeout multiplier is a positive number, not `{code}`")
    return value


def string_argument(code: str, what: str) -> str:
    value = (node := parse_expression(code)) and literal(node)
    if not value or value.kind != "str":
        raise UsageError(f"{what} must be a string in double quotes")
    return str(value.value)
