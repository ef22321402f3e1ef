"""The fields, methods and traits of the types that the package defines."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from gamma_framework.ground.syntax import types
from gamma_framework.ground.syntax.attributes import attributes
from gamma_framework.ground.syntax.names import Names, container, path_of
from gamma_framework.ground.syntax.resolution import Resolver, substituted, type_parameters
from gamma_framework.ground.syntax.tokens import tokens
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.ground.syntax.types import Origin, Type

_UNSIZED_WITH_DEFAULT = frozenset({"str", "slice"})
_LONGEST_DEFAULT_ARRAY = 32
_LONGEST_DEFAULT_TUPLE = 12


class TypeMembers:
    def __init__(self, names: Names, resolver: Resolver) -> None:
        self._names = names
        self._resolver = resolver

    @cached_property
    def _impls(self) -> dict[Node, list[Node]]:
        found = defaultdict(list)
        for scope in self._names.modules:
            for impl in scope.impls:
                for declaration in self._resolver.type(impl["type"]).declarations:
                    found[declaration].append(impl)
        return found

    def _impls_of(self, declaration: Node) -> Iterator[Node]:
        yield from self._impls.get(declaration, ())
        if (body := container(declaration)).type == "block":
            for impl in self._names.scope(body).impls:
                if declaration in self._resolver.type(impl["type"]).declarations:
                    yield impl

    def field(self, owner: Type, name: str) -> Type | None:
        if owner.std == "tuple" and name.isdigit():
            return owner.argument(int(name))
        if owner.origin is not Origin.LOCAL or len(owner.declarations) != 1:
            return None
        item = owner.declarations[0]
        fields = body.children if (body := item.get("body")) else []
        if name.isdigit():
            written = [part for part in fields if part.role == "type"][int(name) :][:1]
        else:
            named = (part for part in fields if part.type == "field_declaration")
            written = [part["type"] for part in named if part["name"].text == name]
        if len(written) != 1:
            return None
        arguments = dict(zip(type_parameters(item).values(), owner.arguments, strict=False))
        return substituted(self._resolver.type(written[0]), arguments)

    def associated(self, owner: Type, name: str) -> Node | None:
        """The one function or constant of this name in the impls of a local type."""
        if owner.origin is not Origin.LOCAL or len(owner.declarations) != 1:
            return None
        bodies = (body for i in self._impls_of(owner.declarations[0]) if (body := i.get("body")))
        found = [item for body in bodies for item in self._names.scope(body).items.get(name, ())]
        return found[0] if len(found) == 1 else None

    def has_default(self, type_: Type) -> bool:
        contents = all(map(self.has_default, type_.arguments))
        if type_.origin is Origin.GENERIC:
            return _bounded_by_default(type_.declarations[0], type_.name)
        if type_.origin is Origin.LOCAL:
            return all(self._declares_default(item, contents) for item in type_.declarations)
        name, inner = type_.std, type_.argument(0)
        if name in ("&", "&mut", "Cow", *types.POINTERS) and inner.std in _UNSIZED_WITH_DEFAULT:
            return True
        if name == "array":
            return contents and type_.length in range(_LONGEST_DEFAULT_ARRAY + 1)
        if name == "Cow" or name in types.DEFAULT_IF_CONTENTS_ARE:
            return contents and len(type_.arguments) <= _LONGEST_DEFAULT_TUPLE
        return name in types.ALWAYS_DEFAULT or name == "fmt::Error"

    def _declares_default(self, item: Node, arguments_have_it: bool) -> bool:
        derives = (meta.arguments or () for meta in attributes(item) if meta.path == "derive")
        if any(trait.path.split("::")[-1] == "Default" for group in derives for trait in group):
            return arguments_have_it
        for impl in self._impls_of(item):
            if (trait := impl.get("trait")) and self._resolver.type(trait).std == "Default":
                bounded = any(_bounded_by_default(p, n) for n, p in type_parameters(impl).items())
                return arguments_have_it or not bounded
        return False


def _bounded_by_default(declaration: Node, name: str) -> bool:
    """Whether a generic parameter, or a trait's `Self`, is declared with a `Default` bound."""
    item = next(n for n in (declaration, *declaration.ancestors()) if n.type.endswith("_item"))
    clauses = (part for part in item.children if part.type == "where_clause")
    predicates = [p for c in clauses for p in c.named if tokens(p["left"].text) == (name,)]
    lists = (bounds for part in (declaration, *predicates) if (bounds := part.get("bounds")))
    return any(path_of(bound)[-1] == "Default" for bounds in lists for bound in bounds.named)
