"""A workspace's Rust as functions, which change one by one, and as all else, by scope.

A scope names the tests that some code can affect. Code that the package ships can affect any.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property

from attrs import Factory, define

from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.attributes import Meta, attribute_nodes, attributes
from gamma_framework.ground.syntax.lines import Lines
from gamma_framework.ground.syntax.tree import Node, parse
from gamma_framework.rust.discovery.excluded_code import is_const_fn
from gamma_framework.rust.reuse.code_digests import (
    Visibility,
    code_digest,
    digest_of,
    doctest_digests,
)

EVERY_TEST = ""
DOCTESTS = "doctests"

_WORD = re.compile(r"[^\W\d]\w*")
_TEST_FOLDERS = ("tests/", "benches/", "examples/")
_INERT = frozenset(
    {"inline", "cold", "must_use", "doc", "deprecated", "track_caller", "cfg", "repr", "path"}
    | {"allow", "expect", "warn", "deny", "forbid", "non_exhaustive", "should_panic", "ignore"}
)
_STD_DERIVES = frozenset(
    {"Clone", "Copy", "Debug", "Default", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd"}
)
_MAY_CALL = ("macro_definition", "macro_invocation", "const_item", "static_item")
_NESTED = re.compile(rb"\b(fn|impl|macro_export)\b")
_STRING = re.compile(r'(path\s*=\s*|include!\s*\(\s*)?"[^"\n]*?([\w.-]+\.rs)"')


def unit_tests_of(package: str) -> str:
    return f"unit tests of {package}"


def other_tests_of(package: str, file: str = "") -> str:
    """Those under `tests/`, `benches/` and `examples/`, or just those of one target."""
    return f"other tests of {package} {file}"


@define(eq=False, slots=False)
class IndexedFunction:
    key: str
    """It stays the same while the function keeps its file, its name and the items around it."""
    name: str
    scope: str
    signature: str
    body: str
    """This and `signature` are digests."""
    is_test: bool
    is_implicit: bool
    """Whether it may run although no code names it, as a trait's method or `main` may."""
    node: Node
    nested: list[Span]
    """The functions inside it."""

    @cached_property
    def words(self) -> set[str]:
        """Its own name is among them only if it comes again."""
        words = Counter(_WORD.findall(_with_attributes(self.node)))
        return {*(words - Counter([self.name]))}


@define
class SourceIndex:
    functions: dict[str, list[IndexedFunction]] = Factory(dict)
    """By file, in source order."""
    scopes: dict[str, str] = Factory(dict)
    """For each, a digest of all that is in no function."""
    mentions: defaultdict[str, set[str]] = Factory(lambda: defaultdict(set))
    """For each scope, the words of its macros, constants and attributes."""
    doctest_lines: str = ""


def index_sources(
    texts: Mapping[str, bytes],
    folders: Mapping[str, str],
    shipped: Collection[str],
    roots: Collection[str],
) -> SourceIndex:
    """`folders` has the package of each folder, `roots` the targets' root files."""
    decoded = {
        file: text.decode("utf-8-sig", "replace").replace("\r\n", "\n")
        for file, text in sorted(texts.items())
    }
    named = [found for text in decoded.values() for found in _STRING.findall(text)]
    read_as_data = {name for how, name in named if not how}
    modules = {name for text in decoded.values() for name in re.findall(r"\bmod (\w+);", text)}
    indexer, lines = _Indexer(Visibility.of(decoded.values())), []
    # A file comes before those of its modules, which it may mark as `cfg(test)`.
    for file in sorted(decoded, key=lambda f: (f.count("/"), f not in roots, "/mod.rs" not in f)):
        name, text = posixpath.basename(file), decoded[file]
        folder = max((f for f in folders if file.startswith(f)), key=len, default=None)
        package, scope = folders.get(folder or "", ""), EVERY_TEST
        if folder is not None and file not in shipped and all(name != n for _, n in named):
            if file[len(folder) :].startswith(_TEST_FOLDERS):
                is_own = file in roots and name.removesuffix(".rs") not in modules
                scope = other_tests_of(package, file * is_own)
            elif file.startswith(tuple(indexer.test_modules)):
                scope = unit_tests_of(package)
        if name in read_as_data or not _is_utf8(texts[file]):
            indexer.parts[EVERY_TEST].append((file, digest_of([texts[file]])))
        if _is_utf8(texts[file]):
            indexer.add(file, texts[file], package, scope, file in roots)
        code, starts = doctest_digests(text)
        indexer.index.scopes[f"{DOCTESTS} {file}"] = code
        lines.append(starts)
    indexer.index.scopes |= {scope: digest_of(own) for scope, own in indexer.parts.items()}
    indexer.index.doctest_lines = digest_of(lines)
    return indexer.index


class _Indexer:
    def __init__(self, visible: Visibility) -> None:
        self.index = SourceIndex()
        self.parts: defaultdict[str, list[object]] = defaultdict(list)
        self.test_modules: list[str] = []
        """The starts of the paths of the files that are only in unit tests."""
        self._visible = visible
        self._seen: Counter[str] = Counter()

    def add(self, file: str, source: bytes, package: str, scope: str, is_root: bool) -> None:
        self._file, self._package, self._lines = file, package, Lines(source)
        owns_folder = is_root or file.endswith("/mod.rs")
        folder = posixpath.dirname(file) if owns_folder else file.removesuffix(".rs")
        self.index.functions[file] = []
        self._items(parse(source), scope, folder, "")

    def _digest(self, node: Node, start: int, end: int, with_docs: bool) -> str:
        code = node.source[start:end].decode().replace("\r\n", "\n")
        return code_digest(code, self._lines.position(start).line, self._visible, with_docs)

    def _items(self, parent: Node, outer: str, folder: str, around: str) -> None:
        """`around` is a digest of the headers around them."""
        end = parent.start
        for node in parent.children:
            if node.type == "attribute_item" or not node.raw.is_named:
                continue
            own, body, start = attributes(node), node.get("body"), _start(node)
            is_plain = all(map(_is_inert, own))
            # What a macro gets includes the comments above it.
            start, end = start if is_plain else end, node.end
            only_in_tests = outer == EVERY_TEST and any(map(_is_for_tests, own))
            scope = unit_tests_of(self._package) if only_in_tests else outer
            if node.type == "function_item" and body and not node.raw.has_error:
                self._function(node, start, scope, around, is_plain)
            elif node.type in ("mod_item", "impl_item", "trait_item") and body and is_plain:
                header = digest_of((around, self._digest(node, start, body.start, False)))
                if node.type != "impl_item" or node.get("trait"):
                    self.parts[scope].append((self._file, header))
                inner = posixpath.join(folder, node["name"].text) if node.get("name") else folder
                self._items(body, scope, inner, header)
            else:
                if node.type == "mod_item" and only_in_tests and not body:
                    path = posixpath.join(folder, node["name"].text)
                    self.test_modules += [f"{path}.rs", f"{path}/"]
                may_call = node.type in _MAY_CALL or not is_plain or node.raw.has_error
                digest = self._digest(node, start, node.end, with_docs=may_call)
                self.parts[scope].append((self._file, around, digest))
                if may_call or (node.type == "use_declaration" and " as " in node.text):
                    self.index.mentions[scope].update(_WORD.findall(_with_attributes(node)))

    def _function(self, node: Node, start: int, scope: str, around: str, is_plain: bool) -> None:
        body, name = node["body"], node["name"].text.removeprefix("r#")
        owner = node.parent.parent if node.parent else None
        in_trait = owner is not None and (owner.type == "trait_item" or bool(owner.get("trait")))
        signature = self._digest(node, start, body.start, with_docs=not is_plain)
        if in_trait:
            self.parts[scope].append(
                (self._file, around, name, "" if self._visible.positions else signature)
            )
        inner = list(body.walk()) if _NESTED.search(node.source, body.start, body.end) else []
        holds_items = any(part.type in ("impl_item", "macro_definition") for part in inner)
        place = digest_of((self._file, _path_of(node), scope, name))
        self._seen[place] += 1
        is_test = any(meta.path.rpartition(":")[2] == "test" for meta in attributes(node))
        is_implicit = in_trait or holds_items or name == "main" or is_const_fn(node)
        self.index.functions[self._file].append(
            IndexedFunction(
                f"{place}{self._seen[place]}",
                name,
                scope,
                digest_of((around, signature)),
                self._digest(node, body.start, body.end, with_docs=not is_plain),
                is_test,
                is_implicit or not (is_plain or is_test),
                node,
                [node.span]
                if holds_items
                else [n.span for n in inner if n.type == "function_item"],
            )
        )


def _path_of(node: Node) -> list[str]:
    named = (above.get(role) for above in node.ancestors() for role in ("name", "type", "trait"))
    return ["".join(part.text.split()) for part in named if part]


def _start(node: Node) -> int:
    return min(part.start for part in (node, *attribute_nodes(node)))


def _with_attributes(node: Node) -> str:
    return node.source[_start(node) : node.end].decode()


def _is_inert(meta: Meta) -> bool:
    if meta.path == "derive":
        return all(name.path in _STD_DERIVES for name in meta.arguments or ())
    if meta.path == "cfg_attr":
        return all(map(_is_inert, (meta.arguments or ())[1:]))
    return meta.path in _INERT or meta.path == "test" or meta.path.startswith(("rustfmt", "clippy"))


def _is_for_tests(meta: Meta) -> bool:
    if meta.path in ("cfg", "all"):
        return any(map(_is_for_tests, meta.arguments or ()))
    return meta.path == "test" and meta.value is None


def _is_utf8(text: bytes) -> bool:
    return text.decode(errors="replace").encode() == text
