"""Which item a path names, as far as one package's source shows it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from attrs import Factory, define

from gamma_framework.ground.syntax.tree import Node

Path = tuple[str, ...]

TYPE_ITEMS = frozenset({"struct_item", "enum_item", "union_item", "type_item", "trait_item"})
VALUE_ITEMS = frozenset({"function_item", "const_item", "static_item"})
ITEMS = TYPE_ITEMS | VALUE_ITEMS | {"mod_item"}
STD_ROOTS = frozenset({"std", "core", "alloc"})
_OWN_ROOTS = frozenset({"crate", "self", "super"})
_MACRO_WRAPPERS = frozenset({"macro_items", "macro_invocation", "expression_statement"})


def path_of(node: Node) -> Path:
    """The segments of a path, without generic arguments."""
    segments: list[str] = []
    part: Node | None = node
    while part is not None:
        if part.type in ("generic_type", "generic_function", "generic_type_with_turbofish"):
            part = part.children[0]
        elif part.type in ("scoped_identifier", "scoped_type_identifier"):
            segments.append(part["name"].text)
            part = part.get("path")
        else:
            segments.append(part.text)
            break
    return tuple(reversed(segments))


def _contents(body: Node) -> Iterator[Node]:
    """The children of a module, impl or block, with the items that its macro calls hold."""
    stack = body.children[::-1]
    while stack:
        node = stack.pop()
        if node.type == "expression_statement":
            node = node.children[0]
        if node.type == "macro_invocation":
            groups = (part for part in reversed(node.children) if part.type == "macro_items")
            stack += [item for group in groups for item in reversed(group.children)]
        else:
            yield node


def container(item: Node) -> Node:
    """The file, block or braces that an item belongs to, whatever macro calls lie between."""
    return next((body for body in item.ancestors() if body.type not in _MACRO_WRAPPERS), item)


@define
class NameScope:
    """The names that one module or block declares or imports."""

    items: dict[str, list[Node]] = Factory(dict)
    imports: dict[str, Path] = Factory(dict)
    globs: list[Path] = Factory(list)
    impls: list[Node] = Factory(list)

    @classmethod
    def of(cls, body: Node) -> "NameScope":
        scope = cls()
        for item in _contents(body):
            if item.type in ITEMS and (name := item.get("name")):
                scope.items.setdefault(name.text, []).append(item)
            elif item.type == "impl_item":
                scope.impls.append(item)
            elif item.type == "use_declaration" and (tree := item.get("argument")):
                scope._import(tree, ())
            elif item.type == "extern_crate_declaration" and (alias := item.get("alias")):
                scope.imports[alias.text] = (item["name"].text,)
        return scope

    def _import(self, tree: Node, prefix: Path) -> None:
        if tree.type == "use_list":
            for part in tree.named:
                self._import(part, prefix)
        elif tree.type == "scoped_use_list":
            head = tree.get("path")
            self._import(tree["list"], prefix + (path_of(head) if head else ()))
        elif tree.type == "use_wildcard":
            self.globs.append(prefix + (path_of(tree.named[0]) if tree.named else ()))
        else:
            alias = tree.get("alias")
            path = prefix + path_of(tree["path"] if alias else tree)
            path = path[:-1] if prefix and path[-1] == "self" else path
            self.imports[alias.text if alias else path[-1]] = path


def _is_module(body: Node) -> bool:
    return body.parent is None or body.parent.type == "mod_item"


class Names:
    """Indexes items on first use. Only the blocks around a looked-up name are opened."""

    def __init__(self, roots: Iterable[Node]) -> None:
        self._roots = tuple(roots)
        self._scopes: dict[Node, NameScope] = {}

    def scope(self, body: Node) -> NameScope:
        if body not in self._scopes:
            self._scopes[body] = NameScope.of(body)
        return self._scopes[body]

    def around(self, node: Node) -> Iterator[NameScope]:
        """The scopes that are visible from `node`, from the innermost to its module."""
        for body in node.ancestors():
            if body.type == "block" or _is_module(body):
                yield self.scope(body)
                if body.type != "block":
                    return

    @cached_property
    def no_std(self) -> bool:
        """Whether some configuration may lack the standard prelude."""
        heads = (part for root in self._roots for part in root.children)
        return any(part.type == "inner_attribute_item" and "no_std" in part.text for part in heads)

    @cached_property
    def modules(self) -> list[NameScope]:
        found = [self.scope(root) for root in self._roots]
        for scope in found:
            mods = (m for items in scope.items.values() for m in items if m.type == "mod_item")
            found += [self.scope(body) for mod in mods if (body := mod.get("body"))]
        return found

    @cached_property
    def _items(self) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = defaultdict(list)
        for scope in self.modules:
            for name, items in scope.items.items():
                found[name] += items
        return found

    def declared(self, name: str, kinds: frozenset[str]) -> tuple[Node, ...]:
        """The items of this name in any module of the package."""
        return tuple(item for item in self._items.get(name, ()) if item.type in kinds)

    def is_own(self, path: Path) -> bool:
        return path[0] in _OWN_ROOTS or (
            path[0] not in STD_ROOTS and bool(self.declared(path[0], frozenset({"mod_item"})))
        )

    def resolve(self, path: Path, at: Node, kinds: frozenset[str]) -> tuple[Path, tuple[Node, ...]]:
        """`path` with its imports expanded, and the items of these kinds that it may name."""
        followed = set()
        for scope in self.around(at):
            while True:
                here = tuple(item for item in scope.items.get(path[0], ()) if item.type in kinds)
                if here and len(path) == 1:
                    return path, here
                if path[0] not in scope.imports or path[0] in followed:
                    break
                followed.add(path[0])
                path = scope.imports[path[0]] + path[1:]
        if len(path) > 1:
            return path, self._within(path, kinds) if self.is_own(path) else ()
        for scope in self.around(at):
            for glob in scope.globs:
                if glob and self.is_own(glob) and (found := self._within(glob + path, kinds)):
                    return glob + path, found
        return path, ()

    def _within(self, path: Path, kinds: frozenset[str]) -> tuple[Node, ...]:
        """The items that `path` may name.

        A tree does not know its file, so only an inline module can tell apart items of the same
        name.
        """
        found = self.declared(path[-1], kinds)
        mods = self.declared(path[-2], frozenset({"mod_item"}))
        inline = tuple(item for item in found if container(item).parent in mods)
        return inline or found
