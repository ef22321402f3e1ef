"""Runs mutators and provers on small pieces of Rust."""

import re
from collections.abc import Iterator

from gamma_framework.api import Context, Edit, Mutator, Node, PackageFacts, Proof, Prover
from gamma_framework.ground.syntax.tree import parse

_OPEN, _CLOSE = "fn f() {\n", "\n}"
# The kernel keeps these from mutators.
_OUT_OF_SCOPE = frozenset({"attribute_item", "const_item", "static_item", "match_pattern"})
_ERRORS = ("7",)
_STATED = re.compile(r"//\s*gamma::value\((.*)\)[ \t]*$", re.MULTILINE)


class Snippet:
    """A package of one file: either items with a function among them, or a function's body.

    Mutators see it as if the user had given `--error 7`.
    """

    def __init__(self, code: str, edition: str = "2021") -> None:
        root = parse(code.encode())
        self._wrapped = not any(node.type == "function_item" for node in root.walk())
        self.root = parse(f"{_OPEN}{code}{_CLOSE}".encode()) if self._wrapped else root
        if self.root.raw.has_error:
            raise AssertionError(f"this is not valid Rust: {code}")
        self.facts = PackageFacts([self.root])
        self._edition = edition

    def nodes(self) -> Iterator[Node]:
        """The nodes that a mutator may see, in source order."""
        top = self.root.children[0]["body"] if self._wrapped else self.root
        for node in top.walk(stop=_OUT_OF_SCOPE):
            if not (self._wrapped and node is top):
                yield node

    def find(self, text: str) -> Node:
        """The outermost node of the last place that reads `text`."""
        found = [node for node in self.root.walk() if node.text == text]
        if not found:
            raise AssertionError(f"no node reads `{text}`")
        return max(found, key=lambda node: node.start)

    def context(self, node: Node) -> Context:
        functions = (n for n in (node, *node.ancestors()) if n.type == "function_item")
        function = next(functions, None)
        stated = _stated(function) if function else ()
        return Context(function, self.facts, self._edition, _ERRORS, stated)

    def edits(self, mutator: Mutator) -> list[Edit]:
        wanted = (node for node in self.nodes() if node.type in mutator.kinds)
        return [edit for node in wanted for edit in mutator.mutate(node, self.context(node))]

    def after(self, edit: Edit) -> str:
        source = self.root.source
        code = source[: edit.span.start].decode() + edit.replacement
        code += source[edit.span.end :].decode()
        return code[len(_OPEN) : -len(_CLOSE)] if self._wrapped else code


def _stated(function: Node) -> tuple[str, ...]:
    """The values of the `// gamma::value(EXPR)` comments just above a function."""
    earlier = function.parent.children[: function.index] if function.parent else []
    start = max((node.end for node in earlier if node.type != "attribute_item"), default=0)
    return tuple(_STATED.findall(function.source[start : function.start].decode()))


def mutations(mutator: Mutator, code: str, edition: str = "2021") -> list[str]:
    """The whole of `code` after each edit that `mutator` makes to it."""
    snippet = Snippet(code, edition)
    return [snippet.after(edit) for edit in snippet.edits(mutator)]


def check_examples(mutator: Mutator) -> None:
    """Fails unless the mutator makes exactly the edits that its examples state, spacing aside."""
    if not any(mutator.examples.values()):
        raise AssertionError(f"`{mutator.name}` has no example that shows an edit")
    for code, stated in mutator.examples.items():
        made = mutations(mutator, code)
        if [each.split() for each in made] != [each.split() for each in stated]:
            raise AssertionError(f"`{mutator.name}` on `{code}` gives {made}, not {list(stated)}")
        for mutated in made:
            Snippet(mutated)


def prove(prover: Prover, code: str, original: str, replacement: str) -> Proof | None:
    """What `prover` says when the last `original` in `code` becomes `replacement`."""
    snippet = Snippet(code)
    node = snippet.find(original)
    return prover.prove(Edit(node, node.span, replacement), snippet.context(node))
