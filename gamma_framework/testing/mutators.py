"""The conformance check of `gamma.mutators`."""

import re
from collections.abc import Collection
from itertools import product

from gamma_framework.api import Edit, Family, MacroSyntax, Mutator, Node, Plugin, Preset, tokens
from gamma_framework.ground.model.text import brief
from gamma_framework.ground.syntax.grammar import is_kind
from gamma_framework.ground.syntax.tree import parse
from gamma_framework.rust.discovery.macro_parts import parts_of
from gamma_framework.testing.corpus import CORPUS, in_scope
from gamma_framework.testing.rules import BrokenRuleError, factory, is_one_line, require, unfailing
from gamma_framework.testing.snippets import Snippet, check_examples

_NAME = re.compile(r"[a-z][a-z0-9_]*\.[a-z0-9_]+")
_SELECTOR = re.compile(r"[^\s,!@]+")
# Gamma parses the arguments of well-known macros, and names the result itself.
_OWN_KINDS = frozenset({"macro_arguments", "macro_items"})

_MACRO_TOKENS = ("", ",", "a", "a, b if", "=", "=> ; @", "static A: u8 = 1;", "a => { b }, _ =>")


def check_mutators(plugin: Plugin[Family], *, options: object = None) -> None:
    """Checks a `gamma.mutators` plugin, and raises `AssertionError` at the first broken rule.

    Each mutator has a unique `family.transform` name, a description, node kinds that the grammar
    has, and examples that show exactly its edits. On its examples and on a varied body of Rust:

    - it raises nothing, and gives the same edits again, in whatever order it meets the nodes;
    - each edit lies in its node and in the function's body, changes the code, and parses.

    Each member of a preset names a mutator, family or alias of this plugin or an installed one.
    The parts that a `MacroSyntax` gives lie inside the call, whatever its tokens are.
    Nothing is compiled, so an edit's types are not checked.

    `options` is an instance of the plugin's options class, or its `[plugins.NAME]` table.
    """
    family = factory(plugin, Family, options)()
    require(family.mutators or family.macros, "the family has no mutator", "pass them to `Family`")
    for syntax in family.macros:
        _check_syntax(syntax)
    corpus = [Snippet(code) for code in CORPUS]
    names: set[str] = set()
    for mutator in family.mutators:
        _check_description(mutator)
        require(mutator.name not in names, f"`{mutator.name}` is defined twice", "rename one")
        names.add(mutator.name)
        with unfailing(f"reading the examples of `{mutator.name}`", "map Rust to a list of Rust"):
            examples = [Snippet(code) for code in mutator.examples]
        for snippet in (*examples, *corpus):
            _check_edits(mutator, snippet)
        try:
            check_examples(mutator)
        except AssertionError as error:
            remedy = "list the whole code after each edit, in order; the examples are its manual"
            raise BrokenRuleError(str(error), remedy) from None
    for preset in family.presets:
        _check_preset(preset, family.mutators)


def _check_description(mutator: Mutator) -> None:
    require(
        isinstance(mutator, Mutator),
        f"{mutator!r} is no `Mutator`",
        "decorate the function with `api.mutator`",
    )
    name = mutator.name
    require(
        _NAME.fullmatch(name),
        f"`{name}` is not of the form `family.transform`",
        "use lower-case letters, digits and `_`, with one dot",
    )
    require(
        is_one_line(mutator.description),
        f"`{name}` has no one-line description",
        "give its function a docstring",
    )
    for alias in mutator.aliases:
        _check_selector(alias, f"an alias of `{name}`")
    require(mutator.kinds, f"`{name}` asks for no node kind", "name at least one in `on`")
    for kind in mutator.kinds:
        require(
            kind in _OWN_KINDS or is_kind(kind),
            f"`{name}` asks for `{kind}`, which is no kind of node",
            "use a named kind of tree-sitter-rust, such as `binary_expression`",
        )


def _check_selector(word: str, what: str) -> None:
    require(
        _SELECTOR.fullmatch(word),
        f"`{word}`, {what}, cannot be written in `--mutators`",
        "leave out spaces, `,`, `!` and `@`",
    )


def _check_edits(mutator: Mutator, snippet: Snippet) -> None:
    def where(node: Node) -> str:
        return f"`{mutator.name}` on `{brief(node.text)}`"

    def edits(node: Node) -> list[Edit]:
        with unfailing(where(node), "yield nothing for code that it does not understand"):
            return list(mutator.mutate(node, snippet.context(node)))

    made = [(node, edits(node)) for node in in_scope(snippet) if node.type in mutator.kinds]
    for node, first in reversed(made):
        for edit in first:
            _check_edit(edit, snippet.context(node).function or node, where(node))
        require(
            first == edits(node),
            f"{where(node)} gives different edits each time",
            "keep no state and use no randomness, since ids and shards depend on the edits",
        )


def _check_edit(edit: Edit, function: Node, where: str) -> None:
    require(
        isinstance(edit, Edit) and isinstance(edit.replacement, str),
        f"{where} yields {edit!r}, which is no `Edit` with text",
        "use `replace`, `delete`, `prepend` or `swap_operator`",
    )
    span, source = edit.span, function.source
    require(
        span.start <= span.end and edit.node.span.covers(span),
        f"{where} edits bytes outside the edit's node",
        "name a node that covers the span",
    )
    require(
        function["body"].span.covers(span),
        f"{where} edits bytes outside the function's body",
        "leave the signature alone",
    )
    with unfailing(f"cutting out the span of {where}", "count bytes, not characters"):
        before, old, after = (
            part.decode()
            for part in (source[: span.start], source[span.start : span.end], source[span.end :])
        )
    require(
        list(tokens(old)) != list(tokens(edit.replacement)),
        f"{where} makes an edit that changes nothing",
        "yield nothing there, since no test can kill that mutant",
    )
    require(
        not parse(f"{before}{edit.replacement}{after}".encode()).raw.has_error,
        f"{where} writes `{brief(edit.replacement)}`, which does not parse there",
        "mend the replacement, or yield nothing there",
    )


def _check_preset(preset: Preset, own: Collection[Mutator]) -> None:
    from gamma_framework.ground.registry.catalogue import Catalogue
    from gamma_framework.ground.registry.plugins import Registry

    _check_selector(preset.name, "the name of a preset")
    which = f"the preset `@{preset.name}`"
    require(is_one_line(preset.description), f"{which} has no one-line description", "write one")
    require(preset.members, f"{which} is empty", "name mutators or families in `members`")
    catalogue = Catalogue({"plugin": Family(tuple(own))})
    for member in preset.members:
        with unfailing(f"looking for `{member}` of {which} among the installed mutators"):
            known = catalogue.knows(member) or Catalogue.load(Registry({})).knows(member)
        require(
            known,
            f"{which} names `{member}`, which is no mutator or family",
            "mend the name, or install the plugin that has it",
        )


def _check_syntax(syntax: MacroSyntax) -> None:
    for name, code in product(syntax.names, _MACRO_TOKENS):
        require(
            name.removeprefix("r#").isidentifier(), f"`{name}` is no name", "drop any path or `!`"
        )
        call = parse(f"any!({code});".encode()).children[0].children[0]
        with unfailing(f"reading `{name}!({code})`", "give no part for tokens that do not fit"):
            parts_of(call.children[-1], name, {name: syntax})
