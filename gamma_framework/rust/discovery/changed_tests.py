"""The tests that a change may have weakened or removed, as they were before it."""

import filecmp
import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from pathlib import PurePosixPath

from attrs import frozen

from gamma_framework.ground.model.project import Package, Project, Target
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.syntax.attributes import attribute_nodes, attributes
from gamma_framework.ground.syntax.cfg import ANY_BUILD
from gamma_framework.ground.syntax.tokens import tokens
from gamma_framework.ground.syntax.tree import Node, parse
from gamma_framework.rust.discovery.conditions import conditions, is_shipped
from gamma_framework.rust.discovery.documentation import doctest_lines
from gamma_framework.rust.discovery.modules import ModuleFinder, SourceFile
from gamma_framework.rust.workspace.change import Change, EditedFile

_CONTAINERS = ("mod_item", "impl_item", "trait_item")
_WORD = re.compile(r"[^\W\d]\w*")
# A macro's first argument, and each function in it, may name a test that it writes.
_IN_MACRO = re.compile(r"(?:^[\w:]+!\s*[({]\s*|\bfn\s+)(\w+)")


@frozen
class _TestItem:
    code: tuple[str, ...]
    """Its tokens, with its attributes. Of a module or an `impl`, only the header's."""
    names: frozenset[str]
    """By which other code uses it."""


@frozen
class ChangedTests:
    names: Set[tuple[str, str]] = frozenset()
    """Each a package, and the name of a test or of a module that holds tests."""
    suites: Set[tuple[str, str]] = frozenset()
    """Each a package, and the file of a suite or of some doctests."""

    @property
    def packages(self) -> set[str]:
        return {package for package, _ in (*self.names, *self.suites)}

    def has(self, test: CaseId, file: str, is_doctest: bool) -> bool:
        """`file` is that of its suite."""
        parts = () if is_doctest else test.name.replace("r#", "").split("::")
        is_named = any((test.package, part) in self.names for part in parts)
        return is_named or (test.package, f"{file}#doc" if is_doctest else file) in self.suites


def may_change_tests(change: Change) -> bool:
    """A quick answer, which needs no copy of the old code. New files weaken nothing."""
    return bool(change.others) or any(file.before for file in change.files)


def changed_tests(before: Project, now: Project, change: Change) -> ChangedTests:
    """A test counts if it differs, or if it names a helper or a data file that does."""
    edited = {file.old_path: file for file in change.files if file.before}
    old = [name for name in change.others if (before.root / name).is_file()]
    _, edited_data, gone_data = filecmp.cmpfiles(before.root, now.root, old, shallow=False)
    data = [PurePosixPath(name) for name in (*edited_data, *gone_data)]
    present = Counter(i.code for f in change.files for i in _items(parse(_text(f.now)), True))
    targets = {(p.name, t.kind, t.name): t for p in now.packages for t in p.targets}
    names, suites = set[tuple[str, str]](), set[tuple[str, str]]()
    for package in before.packages:
        files = list(_files(before, package))
        items = {f: list(_items(f.root, is_test)) for _, f, is_test in files}
        gone = {
            name
            for file, own in items.items()
            for item in (own if file.path in edited else ())
            if not present[item.code]
            for name in item.names
        }
        every = [item for own in items.values() for item in own]
        gone.update(*(item.names for item in every if _names_a_file(item, data)))
        names.update((package.name, name) for name in _with_users(gone, every))
        for target, file, _ in files:
            same = targets.get((package.name, target.kind, target.name))
            is_turned_off = target.doctest and not (same and same.doctest)
            if is_turned_off or (file.path in edited and _loses_a_doctest_line(edited[file.path])):
                suites.add((package.name, f"{file.path}#doc"))
            if target.test and not (same and same.test):
                suites.add((package.name, file.path))
    return ChangedTests(names, suites)


def _files(project: Project, package: Package) -> Iterator[tuple[Target, SourceFile, bool]]:
    """Each with whether all of it is code of tests."""
    finder = ModuleFinder(project.root, None)
    for target in sorted(package.targets, key=lambda target: not target.is_product):
        if target.is_product or target.test:
            for file in finder.target_files(package, target, ANY_BUILD):
                yield target, file, not (target.is_product and is_shipped(file.conditions))


def _text(source: bytes) -> bytes:
    return source.decode(errors="replace").encode()


def _items(parent: Node, is_test: bool) -> Iterator[_TestItem]:
    """An inner attribute belongs to each item after it."""
    inner: tuple[str, ...] = ()
    for node in parent.children:
        if node.type == "inner_attribute_item" and "cfg" in node.text:
            inner += tokens(node.text)
        if node.type.endswith("attribute_item") or not node.raw.is_named:
            continue
        own = is_test or not is_shipped(conditions(attributes(node), ANY_BUILD))
        body = node.get("body") if node.type in _CONTAINERS else None
        if own:
            start = min(part.start for part in (node, *attribute_nodes(node)))
            code = tokens(node.source[start : body.start if body else node.end].decode())
            pairs = zip(code, (*code[1:], ""), strict=False)
            words = (w for w, after in pairs if w != "," or after not in (")", "]", "}"))
            yield _TestItem((*inner, *words), frozenset(_names(node)))
        if body:
            yield from _items(body, own)


def _names(item: Node) -> Sequence[str]:
    if name := item.get("name"):
        return [name.text.removeprefix("r#")]
    if item.type == "impl_item":
        return _WORD.findall(item["type"].text)
    # A `use` decides which code the tests call, and that has mutants of its own if it changed.
    return () if item.type == "use_declaration" else _IN_MACRO.findall(item.text)


def _names_a_file(item: _TestItem, paths: Sequence[PurePosixPath]) -> bool:
    """By the file's name, or by the name of its folder."""
    strings = [word for word in item.code if word.endswith(('"', '"#'))]
    parts = {part for text in strings for part in re.split(r'[/"\\]', text) if part}
    return any(not parts.isdisjoint((path.name, path.stem, path.parent.name)) for path in paths)


def _with_users(names: Set[str], items: Sequence[_TestItem]) -> set[str]:
    found, new = set(names), set(names)
    while new:
        new = {
            name for item in items if not new.isdisjoint(item.code) for name in item.names
        } - found
        found |= new
    return found


def _loses_a_doctest_line(file: EditedFile) -> bool:
    texts = (own.decode(errors="replace") for own in (file.before, file.now))
    before, now = (Counter(line for _, line in doctest_lines(text)) for text in texts)
    return bool(before - now)
