"""A report's judged mutants by function, each with its place in the syntax tree."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from attrs import define

from gamma_findings.visibility import PublicNames
from gamma_framework.api import (
    Lines,
    Mutant,
    Node,
    Outcome,
    Report,
    Result,
    Span,
    Verdict,
    parse_source,
)

_HOLDERS = ("function_item", "macro_rule", "const_item", "static_item")
_OWNER = re.compile(r"(?:[<&]|'\w+ |mut |\w+::)*(\w+)")
_TRAIT = re.compile(r" as (?:\w+::)*(\w+)")
_TYPE_PARAMETERS = re.compile(r"^(<?[\w:]*\w)<[\w', ]+>")


@define(eq=False, slots=False)
class Placed:
    """A judged mutant."""

    mutant: Mutant
    verdict: Verdict
    root: Node
    is_minor: bool = False

    @cached_property
    def node(self) -> Node:
        return self.root.innermost(self.mutant.span)

    @property
    def family(self) -> str:
        return self.mutant.mutator.partition(".")[0]

    @property
    def is_uncovered(self) -> bool:
        return self.verdict.outcome is Outcome.UNCOVERED

    @property
    def survived(self) -> bool:
        return self.verdict.outcome is Outcome.SURVIVED


@define(eq=False, slots=False)
class Item:
    """A function, a macro or a constant."""

    file: str
    path: str
    mutants: list[Placed]
    """In source order."""
    lines: Lines
    visibility: PublicNames
    unjudged: Sequence[Span] = ()
    """Where it has mutants with no verdict, which tests may well reach."""

    @property
    def undetected(self) -> list[Placed]:
        return [m for m in self.mutants if m.verdict.outcome.undetected and not m.is_minor]

    @cached_property
    def node(self) -> Node:
        return holder_of(self.mutants[0].node)

    @property
    def name(self) -> str:
        return self.path.rpartition("::")[2]

    @property
    def owner(self) -> str:
        """The bare name of its type or module. Empty for a function at the top of its file."""
        found = _OWNER.match(self.path.rpartition("::")[0])
        return found[1] if found else ""

    @property
    def trait(self) -> str:
        """The bare name of the trait that it implements, if any."""
        found = _TRAIT.search(self.path)
        return found[1] if found else ""

    @property
    def is_value(self) -> bool:
        """Whether its mutants change the value of a constant or a static."""
        in_closure = any(n.type == "closure_expression" for n in up_to_item(self.mutants[0].node))
        return self.node.type in ("const_item", "static_item") and not in_closure

    @property
    def is_private(self) -> bool:
        """Whether it is a function that no other crate can call."""
        if self.node.type != "function_item" or self.trait:
            return False
        return not any(p.type == "visibility_modifier" and p.text == "pub" for p in self.node.named)

    @property
    def is_hidden(self) -> bool:
        """The same, or it is in a private module."""
        return self.is_private or not self.visibility.can_be_named(self.file, self.owner, self.name)

    @property
    def shown(self) -> str:
        """Its path in backticks, with no parameters of its own type."""
        return quoted(_TYPE_PARAMETERS.sub(r"\1", self.path), 100)

    def lines_of(self, start: int, end: int) -> str:
        first, last = self.lines.position(start).line, self.lines.position(end).line
        return f"line {first}" if first == last else f"lines {first}-{last}"


def items_of(report: Report) -> list[Item]:
    """All that have a judged mutant, in the files that have an undetected one."""
    files = {r.mutant.file for r in report.results if r.verdict.outcome.undetected}
    sources = {file: report.sources[file] for file in files & report.sources.keys()}
    parsed = {file: (parse_source(source), Lines(source)) for file, source in sources.items()}
    unjudged: dict[tuple[str, str], list[Span]] = {}
    for mutant in (result.mutant for result in report.results if result.verdict.unjudged):
        unjudged.setdefault((mutant.file, mutant.item_path), []).append(mutant.span)
    items: dict[tuple[str, str], Item] = {}
    visibility = PublicNames(report.sources)
    for result in sorted(filter(_is_judged, report.results), key=_source_order):
        mutant = result.mutant
        if mutant.file in parsed:
            (root, lines), key = parsed[mutant.file], (mutant.file, mutant.item_path)
            if key not in items:
                items[key] = Item(*key, [], lines, visibility, unjudged.get(key, ()))
            items[key].mutants.append(Placed(mutant, result.verdict, root))
    return list(items.values())


def _is_judged(result: Result) -> bool:
    return result.verdict.outcome.undetected or result.verdict.outcome is Outcome.KILLED


def _source_order(result: Result) -> tuple[str, int, int, str]:
    mutant = result.mutant
    return mutant.file, mutant.span.start, -mutant.span.end, mutant.id


def holder_of(node: Node) -> Node:
    *_, last = up_to_item(node)
    return last


def up_to_item(node: Node) -> Iterator[Node]:
    """`node` and those around it, as far as its function, macro rule or constant."""
    for above in (node, *node.ancestors()):
        yield above
        if above.type in _HOLDERS:
            return


def quoted(code: Node | str, width: int = 70) -> str:
    """Code on one line, in backticks."""
    text = code if isinstance(code, str) else code.text
    line = re.sub(r" (?=\.\w)", "", " ".join(text[: 20 * width].replace("`", "'").split()))
    return f"`{line}`" if len(line) <= width else f"`{line[: width - 3]}...`"


def callee(node: Node) -> str:
    """The last name in what a call or a macro calls, with the `!` of a macro. Otherwise empty."""
    if node.type == "macro_invocation":
        return f"{node['macro'].text.rpartition(':')[2]}!"
    if node.type != "call_expression":
        return ""
    called = node["function"]
    called = called["function"] if called.type == "generic_function" else called
    return (called.get("field") or called.get("name") or called).text


def uses_of(declaration: Node) -> list[Node]:
    """The later uses, in its function, of the local that a `let` or an assignment sets."""
    target = declaration.get("pattern") or declaration["left"]
    if target.type != "identifier":
        return []
    name = target.text
    scope = declaration.parent if declaration.type == "let_declaration" else holder_of(declaration)
    return [
        node
        for statement in (scope.children if scope else ())
        if statement.end > declaration.end
        and name.encode() in statement.source[statement.start : statement.end]
        for node in statement.walk()
        if node.start >= declaration.end and _names(node, name)
    ]


def _names(node: Node, name: str) -> bool:
    if node.type == "string_literal":
        return bool(re.search(rf"\{{{re.escape(name)}[:}}]", node.text))
    is_set = node.role == "left" and node.parent and "assignment" in node.parent.type
    return node.type == "identifier" and node.text == name and not is_set
