"""A workspace's Rust as functions, each of which says when it runs, and as all the rest by file."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from attrs import Factory, define

from gamma_framework.ground.model.project import Project
from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.attributes import Meta, attribute_nodes, attributes
from gamma_framework.ground.syntax.cfg import ANY_BUILD
from gamma_framework.ground.syntax.lines import Lines
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.discovery.conditions import conditions, is_shipped
from gamma_framework.rust.discovery.documentation import doctest_lines
from gamma_framework.rust.discovery.excluded_code import is_const_fn
from gamma_framework.rust.discovery.modules import ModuleFinder
from gamma_framework.rust.instrument.functions import Patch
from gamma_framework.rust.reuse.code_digests import Visibility, code_digest, digest_of

MARKER_COUNT = 1 << 15
"""A function's number is a hash below this. Two that share one only cost each other some reuse."""

# A key is one of these and a file's name, or one of the next two.
DECLARATIONS, TEST_DECLARATIONS, DOCTESTS = "items in ", "test items in ", "doctests in "
SIGNATURES, ALL_BUT_BODIES = "signatures", "all but bodies"

_WORD = re.compile(r"[^\W\d]\w*")
_INERT = frozenset(
    {"inline", "cold", "must_use", "doc", "deprecated", "track_caller", "cfg", "repr", "path"}
    | {"allow", "expect", "warn", "deny", "forbid", "non_exhaustive", "should_panic", "ignore"}
)
_STD_DERIVES = frozenset(
    {"Clone", "Copy", "Debug", "Default", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd"}
)
_SEEN_OUTSIDE = re.compile(rb"\b(impl|macro_export|no_mangle|export_name|naked_asm)\b")
_LISTS_VARIABLES = re.compile(r"\benv::(\{[^}]*)?\bvars(_os)?\b")
_INCLUDED = re.compile(r"\binclude_(?:str|bytes)!\s*\(([^;]*)")


class IndexedFunction(NamedTuple):
    number: int
    name: str
    """That of a test has its file after it, since no other file can call it."""
    signature: str
    body: str
    """This and `signature` are digests."""


@define
class SourceIndex:
    functions: dict[str, IndexedFunction] = Factory(dict)
    """By a key that lasts while the function keeps its file, its name and the items around it."""
    digests: dict[str, str] = Factory(dict)
    """Of what is in no function's body, by key."""
    words: defaultdict[str, set[str]] = Factory(lambda: defaultdict(set))
    """Those in each function and in each file's declarations, by their keys."""
    markers: dict[str, tuple[bytes, list[Patch]]] = Factory(dict)
    """As in `Recording`."""
    spans: defaultdict[str, list[tuple[Span, str]]] = Factory(lambda: defaultdict(list))
    """By file, where each function is."""
    listing_variables: set[int] = Factory(set)
    """The functions that may go through the whole environment, which cannot be seen."""
    doctest_lines: str = ""

    @property
    def state(self) -> str:
        """It differs after any edit that a test could notice."""
        return digest_of((sorted(self.functions.items()), self.digests, self.doctest_lines))

    def changes_since(self, functions: Mapping[str, IndexedFunction]) -> tuple[set[int], set[str]]:
        """The numbers of the old `functions` that may now act otherwise, and declarations too.

        A name may mean another function once one is added, removed or declared otherwise.
        """
        pairs = [
            (functions.get(key), self.functions.get(key)) for key in {*functions, *self.functions}
        ]
        names = {
            own.name
            for old, new in pairs
            for own in filter(None, (old, new))
            if not (old and new and old.signature == new.signature)
        }
        naming = {key for key, words in self.words.items() if not names.isdisjoint(words)}
        for name, _, file in (name.partition(" ") for name in names if " " in name):
            naming |= {key for key, words in self.words.items() if name in words and file in key}
        numbers = {old.number for old, new in pairs if old and old != new}
        numbers |= {functions[key].number for key in naming & functions.keys()}
        return numbers, naming & self.digests.keys()


def index_sources(project: Project, with_doctests: bool) -> SourceIndex:
    """Code that may run during the build is left out, and so counts as a file that it read."""
    roots = dict(_roots(project))
    texts = {
        name: root.source.decode("utf-8-sig").replace("\r\n", "\n") for name, root in roots.items()
    }
    indexer = _Indexer(Visibility.of(texts.values()))
    index, as_text = (
        indexer.index,
        " ".join(a for t in texts.values() for a in _INCLUDED.findall(t)),
    )
    for name, root in sorted(roots.items()):
        # rustc does not say whether it read a file as code or as text.
        if f'{name.rpartition("/")[2]}"' not in as_text and "file!" not in as_text:
            indexer.add(name, root)
            lines = list(doctest_lines(texts[name])) if with_doctests else []
            index.digests[DOCTESTS + name] = digest_of(code for _, code in lines)
            index.doctest_lines = digest_of((index.doctest_lines, *(n for n, _ in lines)))
    index.digests |= {key: digest_of(own) for key, own in indexer.parts.items()}
    index.digests[SIGNATURES] = digest_of(indexer.signatures)
    index.digests[ALL_BUT_BODIES] = digest_of(sorted(index.digests.items()))
    return index


def _roots(project: Project) -> Iterator[tuple[str, Node]]:
    finder, in_build = ModuleFinder(project.root, None), project.run_by_build()
    targets = [
        (
            target.kind == "custom-build" or (target.is_product and package.name in in_build),
            package,
            target,
        )
        for package in project.packages
        for target in package.targets
    ]
    # The finder gives each file once, so one that the build shares with others is left out too.
    for is_in_build, package, target in sorted(targets, key=lambda entry: not entry[0]):
        files = list(finder.target_files(package, target, ANY_BUILD))
        yield from ((file.path, file.root) for file in files if not is_in_build)


class _Indexer:
    def __init__(self, visible: Visibility) -> None:
        self.index = SourceIndex()
        self.parts: dict[str, list[object]] = {}
        self.signatures: list[object] = []
        self._visible = visible
        self._seen: Counter[str] = Counter()

    def add(self, file: str, root: Node) -> None:
        self._file, self._lines = file, Lines(root.source)
        self.index.markers[file] = root.source, []
        self.parts |= {DECLARATIONS + file: [], TEST_DECLARATIONS + file: []}
        self._items(root, DECLARATIONS + file, "")

    def _digest(self, node: Node, start: int, end: int, with_docs: bool) -> str:
        code = node.source[start:end].decode().replace("\r\n", "\n")
        return code_digest(code, self._lines.position(start).line, self._visible, with_docs)

    def _items(self, parent: Node, outer: str, around: str) -> None:
        """`around` is a digest of the headers around them."""
        end = parent.start
        for node in parent.children:
            if node.type == "attribute_item" or not node.raw.is_named:
                continue
            own, body = attributes(node), node.get("body")
            is_plain = all(map(_is_inert, own))
            # What a macro gets includes the comments above it.
            start, end = _start(node) if is_plain else end, node.end
            predicates = conditions(own, ANY_BUILD)
            key = outer if is_shipped(predicates) else TEST_DECLARATIONS + self._file
            if node.type == "function_item" and body and _can_say_that_it_runs(node):
                self._function(node, start, key, around, is_plain, is_test=predicates is None)
            elif node.type in ("mod_item", "impl_item", "trait_item") and body and is_plain:
                header = digest_of((around, self._digest(node, start, body.start, False)))
                if node.type != "impl_item" or node.get("trait"):
                    self.parts[key].append(header)
                self._items(body, key, header)
            else:
                is_macro = node.type.startswith(("macro", "expression")) or not is_plain
                self.parts[key].append((around, self._digest(node, start, node.end, is_macro)))
                self.index.words[key].update(_WORD.findall(text := node.source[start:end].decode()))
                if _LISTS_VARIABLES.search(text):
                    self.index.listing_variables.update(range(MARKER_COUNT))

    def _function(
        self,
        node: Node,
        start: int,
        declarations: str,
        around: str,
        is_plain: bool,
        is_test: bool,
    ) -> None:
        body, name, index = node["body"], node["name"].text.removeprefix("r#"), self.index
        owner = node.parent.parent if node.parent else None
        in_trait = owner is not None and (owner.type == "trait_item" or bool(owner.get("trait")))
        signature = digest_of((around, self._digest(node, start, body.start, not is_plain)))
        # An attribute may make a function run that nothing calls.
        if in_trait or not (is_plain or is_test):
            self.parts[declarations].append(signature)
        if declarations.startswith(DECLARATIONS):
            self.signatures.append(signature)
        place = digest_of((self._file, _path_of(node), name))
        self._seen[place] += 1
        # A build keeps the text of an unchanged function, so nothing else may decide its number.
        number = int(code_digest(node.text, 0, Visibility(), with_docs=False), 16) % MARKER_COUNT
        key, text = (
            f"{self._file} {place}{self._seen[place]}",
            node.source[start : node.end].decode(),
        )
        own = self._digest(node, body.start, body.end, not is_plain)
        index.functions[key] = IndexedFunction(
            number, f"{name} {self._file}" if is_test else name, signature, own
        )
        index.words[key] = {*(Counter(_WORD.findall(text)) - Counter([name]))}
        index.spans[self._file].append((node.span, key))
        if _LISTS_VARIABLES.search(text):
            index.listing_variables.add(number)
        # It replaces the last byte before the statements, and so comes before any guard.
        at = max(part.end for part in body.children if part.type in ("{", "inner_attribute_item"))
        call = f"{{extern crate gamma_rt as __gamma_ran; __gamma_ran::ran({number});}};"
        index.markers[self._file][1].append(
            Patch(Span(at - 1, at), chr(node.source[at - 1]) + call)
        )


def _can_say_that_it_runs(function: Node) -> bool:
    """The compiler may run a `const fn`, and an item in a body may take effect with no call."""
    body = function["body"]
    if is_const_fn(function) or function.raw.has_error:
        return False
    found = {*_SEEN_OUTSIDE.findall(body.source, body.start, body.end)}
    return not found or (found == {b"impl"} and all(n.type != "impl_item" for n in body.walk()))


def _path_of(node: Node) -> list[str]:
    named = (above.get(role) for above in node.ancestors() for role in ("name", "type", "trait"))
    return ["".join(part.text.split()) for part in named if part]


def _start(node: Node) -> int:
    return min(part.start for part in (node, *attribute_nodes(node)))


def _is_inert(meta: Meta) -> bool:
    if meta.path == "derive":
        return all(name.path in _STD_DERIVES for name in meta.arguments or ())
    if meta.path == "cfg_attr":
        return all(map(_is_inert, (meta.arguments or ())[1:]))
    return meta.path in _INERT or meta.path == "test" or meta.path.startswith(("rustfmt", "clippy"))
