"""Seeded edits of every kind that a reused verdict can rest on. Most keep the tests green."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from attrs import frozen

from gamma_framework.api import Node, parse_source

Change = tuple[Path, int, int, bytes]
"""A file, a span of it, and the new text. The file need not exist."""


@frozen
class Editor:
    root: Path
    report: Any
    """Of the source as it is now."""
    chance: random.Random

    def _nodes(self, kind: str, in_tests: bool) -> Iterator[tuple[Path, Node]]:
        folders = ("src", "tests") if in_tests else ("src",)
        for path in sorted(p for name in folders for p in (self.root / name).rglob("*.rs")):
            is_test_file = "test" in path.relative_to(self.root).as_posix()
            for node in parse_source(path.read_bytes()).walk():
                if node.type == kind and in_tests == (is_test_file or _is_in_test(node)):
                    yield path, node

    def _pick(self, changes: Iterator[Change]) -> Change | None:
        found = list(changes)
        return self.chance.choice(found) if found else None

    def _mutants(self, *outcomes: str) -> Iterator[Change]:
        for name, file in self.report["files"].items():
            for mutant in (m for m in file["mutants"] if m["gamma"]["outcome"] in outcomes):
                span = mutant["gamma"]["span"]
                yield self.root / name, span["start"], span["end"], mutant["replacement"].encode()

    def _tests(self) -> Iterator[tuple[Path, int, Node]]:
        """Each with where its attributes start."""
        for path, node in self._nodes("function_item", in_tests=True):
            if (start := _test_start(node)) is not None:
                yield path, start, node

    def behaviour(self) -> Change | None:
        """A change that the tests miss can still change what other mutants do."""
        return self._pick(self._mutants("survived"))

    def unreached_code(self) -> Change | None:
        return self._pick(self._mutants("uncovered"))

    def statement(self) -> Change | None:
        """Of a function drawn at random from those that have mutants."""
        mutated = {
            (self.root / name, m["gamma"]["span"]["start"])
            for name, file in self.report["files"].items()
            for m in file["mutants"]
            if m["gamma"]["outcome"] != "notbuilt"
        }
        bodies = ((p, n.get("body")) for p, n in self._nodes("function_item", in_tests=False))
        text = b" let _edited = %du8;" % self.chance.randrange(256)
        return self._pick(
            (path, body.start + 1, body.start + 1, text)
            for path, body in bodies
            if body and any(p == path and body.start <= at < body.end for p, at in mutated)
        )

    def weaker_test(self) -> Change | None:
        return self._pick(
            (path, node.start, node.end, b"")
            for path, node in self._nodes("expression_statement", in_tests=True)
            if node.text.endswith(";") and re.match(r"assert|\w+!?\(", node.text)
        )

    def weaker_helper(self) -> Change | None:
        return self._pick(
            (path, body.start + 1, body.start + 1, b" if true { return; }")
            for path, node in self._nodes("function_item", in_tests=True)
            if _test_start(node) is None and not node.get("return_type")
            if (body := node.get("body"))
        )

    def deleted_test(self) -> Change | None:
        return self._pick((path, start, node.end, b"") for path, start, node in self._tests())

    def ignored_test(self) -> Change | None:
        return self._pick((path, start, start, b"#[ignore] ") for path, start, _ in self._tests())

    def new_test(self) -> Change | None:
        suffix = f"_{self.chance.randrange(10**6)}"
        return self._pick(
            (path, start, start, f"#[test] fn copy{suffix}() {node['body'].text}\n".encode())
            for path, start, node in self._tests()
        )

    def appended_test(self) -> Change:
        """A copy of a test, at the end of its module."""
        path, _, node = self.chance.choice(list(self._tests()))
        end = max(part.end for part in node.parent.named) if node.parent else node.end
        return path, end, end, f"\n#[test] fn appended() {node['body'].text}\n".encode()

    def _appended(self, text: str) -> Change | None:
        name = f"Added{self.chance.randrange(10**6)}"
        paths = [self.root / file for file in sorted(self.report["files"])]
        ends = ((path, path.stat().st_size) for path in paths)
        code = f"\n#[allow(warnings)] {text.replace('NAME', name)}\n".encode()
        return self._pick((path, end, end, code) for path, end in ends)

    def new_function(self) -> Change | None:
        return self._appended("fn NAME(a: u8) -> u8 { a + 1 }")

    def type(self) -> Change | None:
        return self._appended("struct NAME(u8);")

    def impl(self) -> Change | None:
        return self._appended("trait NAME { fn f(&self) {} } impl NAME for u8 {}")

    def constant(self) -> Change | None:
        return self._pick(
            (path, node.start, node.end, b"%d" % (int(node.text) + 1))
            for path, node in self._nodes("integer_literal", in_tests=False)
            if node.text.isdecimal() and any(a.type == "const_item" for a in node.ancestors())
        ) or self._appended("const NAME: u8 = 1;")

    def macro(self) -> Change | None:
        """Takes the assertions out of a macro of the tests, if there is one."""
        return self._pick(
            (path, node.start + found.start(), node.start + found.end(), b"")
            for path, node in self._nodes("macro_definition", in_tests=True)
            for found in re.finditer(rb"assert\w*!\([^;]*\);", node.text.encode())
        ) or self._appended("macro_rules! NAME { () => {} }")

    def profile(self) -> Change | None:
        path = self.root / ".cargo/config.toml"
        old = path.read_bytes() if path.exists() else b""
        value = b"true" if b"false" in old else b"false"
        return path, 0, len(old), b"[profile.test]\noverflow-checks = %b\n" % value

    def dependency(self) -> Change | None:
        """A new version of the package, which changes the lock file too."""
        path = self.root / "Cargo.toml"
        found = re.search(rb'(?m)^version = "\d+\.\d+\.(\d+)"', path.read_bytes())
        return (path, *found.span(1), b"%d" % (int(found[1]) + 1)) if found else None

    def data_file(self) -> Change | None:
        """Takes a line out of a file beside the tests, or else adds a file."""
        files = (p for name in ("tests", "testdata") for p in sorted((self.root / name).rglob("*")))
        return self._pick(
            (path, *line.span(), b"")
            for path in files
            if path.is_file() and path.suffix != ".rs"
            for line in re.finditer(rb".+\n", path.read_bytes())
        ) or (self.root / "data.txt", 0, 0, b"x")

    def example(self) -> Change | None:
        """A test may run an example."""
        paths = sorted(self.root.glob("examples/*.rs"))
        bodies = ((p, n.get("body")) for p in paths for n in parse_source(p.read_bytes()).named)
        text = b" let _edited = %du8;" % self.chance.randrange(256)
        return self._pick(
            (p, b.start + 1, b.start + 1, text) for p, b in bodies if b and b.type == "block"
        )

    def comment(self) -> Change | None:
        nodes = self._nodes("let_declaration", in_tests=self.chance.random() < 0.5)
        return self._pick((path, n.start, n.start, b"// A note.\n\n") for path, n in nodes)

    def layout(self) -> Change | None:
        nodes = self._nodes("arguments", in_tests=False)
        return self._pick((path, n.start + 1, n.start + 1, b"\n    ") for path, n in nodes)


Kind = Callable[[Editor], Change | None]
# Most edits should leave some verdicts to reuse, or the comparison has nothing to check.
KINDS: Sequence[Kind] = (
    *(Editor.behaviour, Editor.weaker_test, Editor.deleted_test, Editor.statement),
    *(Editor.constant, Editor.new_test, Editor.comment, Editor.weaker_helper),
    *(Editor.behaviour, Editor.type, Editor.unreached_code, Editor.ignored_test),
    *(Editor.macro, Editor.layout, Editor.behaviour, Editor.impl),
    *(Editor.new_function, Editor.profile, Editor.weaker_test, Editor.dependency),
    *(Editor.behaviour, Editor.data_file, Editor.deleted_test, Editor.unreached_code),
    *(Editor.behaviour, Editor.example),
)


def apply(change: Change) -> Callable[[], object]:
    """Gives what undoes it."""
    path, start, end, text = change
    old = path.read_bytes() if path.exists() else b""
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(old[:start] + text + old[end:])
    return lambda: path.write_bytes(old)


def _attributes(node: Node) -> list[Node]:
    found: list[Node] = []
    for sibling in reversed(node.parent.children[: node.index] if node.parent else []):
        if sibling.type != "attribute_item":
            break
        found.append(sibling)
    return found


def _test_start(function: Node) -> int | None:
    own = _attributes(function)
    return own[-1].start if any(attribute.text == "#[test]" for attribute in own) else None


def _is_in_test(node: Node) -> bool:
    items = (n for n in (node, *node.ancestors()) if n.type in ("mod_item", "function_item"))
    return any(a.text in ("#[test]", "#[cfg(test)]") for item in items for a in _attributes(item))
