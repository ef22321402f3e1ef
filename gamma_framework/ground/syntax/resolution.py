"""Resolves the syntax of a type to a `Type`."""

from collections.abc import Mapping

from attrs import evolve

from gamma_framework.ground.syntax.expressions import literal
from gamma_framework.ground.syntax.names import STD_ROOTS, TYPE_ITEMS, Names, Path, path_of
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.ground.syntax.types import KNOWN, PRELUDE, UNIT, UNKNOWN, Origin, Type

_PATHS = frozenset(
    {"primitive_type", "type_identifier", "scoped_type_identifier", "generic_type"}
    | {"identifier", "scoped_identifier", "generic_type_with_turbofish"}
)
_NOT_TYPES = frozenset({"lifetime", "lifetime_parameter", "type_binding", "use_bounds"})
_MAX_DEPTH = 24


def type_parameters(item: Node) -> dict[str, Node]:
    declared = item.get("type_parameters")
    parameters = (p for p in declared.named if p.type not in _NOT_TYPES) if declared else ()
    return {name.text: parameter for parameter in parameters if (name := parameter.get("name"))}


def substituted(type_: Type, arguments: Mapping[Node, Type]) -> Type:
    """`type_` with these generic parameters filled in.

    Its spellings are dropped, because they are valid only where it was declared.
    """
    if type_.origin is Origin.GENERIC:
        return arguments.get(type_.declarations[0], UNKNOWN)
    return evolve(
        type_,
        arguments=tuple(substituted(part, arguments) for part in type_.arguments),
        bindings=tuple((name, substituted(part, arguments)) for name, part in type_.bindings),
        spelling="",
    )


class Resolver:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._types: dict[Node, Type] = {}
        self._depth = 0

    def type(self, node: Node) -> Type:
        if node not in self._types:
            if self._depth >= _MAX_DEPTH:
                return UNKNOWN
            # This entry ends the recursion for an alias that refers to itself.
            self._types[node] = UNKNOWN
            self._depth += 1
            try:
                self._types[node] = self._read(node)
            finally:
                self._depth -= 1
        return self._types[node]

    def _read(self, node: Node) -> Type:
        match node.type:
            case "unit_type":
                return Type("tuple", spelling="()")
            case "never_type":
                return Type("!")
            case "tuple_type":
                parts = tuple(map(self.type, node.named))
                return parts[0] if len(parts) == 1 and not node.has(",") else Type("tuple", parts)
            case "reference_type":
                name = "&mut" if node.has("mutable_specifier") else "&"
                return Type(name, (self.type(node["type"]),))
            case "pointer_type":
                name = "*mut" if node.has("mutable_specifier") else "*const"
                return Type(name, (self.type(node["type"]),))
            case "array_type":
                element = (self.type(node["element"]),)
                if (length := node.get("length")) is None:
                    return Type("slice", element)
                count = literal(length)
                known = int(count.value) if count and count.kind == "int" else None
                return Type("array", element, length=known)
            case "abstract_type" | "dynamic_type":
                return Type(node.children[0].type, self._bounds(node["trait"]))
            case "bounded_type":
                first, *more = self._bounds(node) or (UNKNOWN,)
                return evolve(first, arguments=(*first.arguments, *more))
        return self._path(node) if node.type in _PATHS else UNKNOWN

    def _bounds(self, node: Node) -> tuple[Type, ...]:
        if node.type == "bounded_type":
            return tuple(bound for part in node.named for bound in self._bounds(part))
        return () if node.type in _NOT_TYPES else (self.type(node),)

    def _path(self, node: Node) -> Type:
        written = path_of(node)
        given = generics.named if (generics := node.get("type_arguments")) else []
        arguments = tuple(self.type(part) for part in given if part.type not in _NOT_TYPES)
        found = self._parameter(written, node) or self._item(written, node, arguments)
        bindings = [
            (b["name"].text, self.type(b["type"])) for b in given if b.type == "type_binding"
        ]
        return evolve(found, bindings=(*found.bindings, *bindings), spelling="::".join(written))

    def _parameter(self, path: Path, at: Node) -> Type | None:
        """`Self`, a generic parameter, or an associated type of either."""
        for item in at.ancestors():
            if not item.type.endswith("_item"):
                continue
            if parameter := type_parameters(item).get(path[0]):
                generic = Type(path[0], origin=Origin.GENERIC, declarations=(parameter,))
                return generic if len(path) == 1 else UNKNOWN
            if path[0] != "Self" or item.type not in ("impl_item", "trait_item"):
                continue
            if item.type == "trait_item":
                generic = Type("Self", origin=Origin.GENERIC, declarations=(item,))
                return generic if len(path) == 1 else UNKNOWN
            if len(path) == 1:
                return self.type(item["type"])
            members = self._names.scope(item["body"]).items.get(path[1], [])
            aliases = [member for member in members if member.type == "type_item"]
            return self.type(aliases[0]["type"]) if len(aliases) == 1 == len(path) - 1 else UNKNOWN
        return None

    def _item(self, written: Path, at: Node, arguments: tuple[Type, ...]) -> Type:
        path, items = self._names.resolve(written, at, TYPE_ITEMS)
        name = path[-1]
        fitting = tuple(item for item in items if len(type_parameters(item)) >= len(arguments))
        if any(item.type == "type_item" for item in fitting):
            return _agreed([self._expanded(item, arguments) for item in fitting])
        if fitting:
            return Type(name, arguments, Origin.LOCAL, declarations=fitting)
        if path[0] in STD_ROOTS:
            return _standard(path, arguments)
        if len(path) == 1:
            globs = (glob for scope in self._names.around(at) for glob in scope.globs if glob)
            globbed = any(glob[0] in STD_ROOTS or self._names.is_own(glob) for glob in globs)
            standard = name in (KNOWN if globbed else PRELUDE)
        else:
            standard = name in KNOWN and self._names.is_own(path)
        if standard and (name != "Result" or len(arguments) == 2):
            return Type(name, arguments)
        return Type(name, arguments, Origin.UNKNOWN)

    def _expanded(self, alias: Node, arguments: tuple[Type, ...]) -> Type:
        if alias.type != "type_item":
            return UNKNOWN
        parameters = type_parameters(alias).values()
        defaults = {p: self.type(d) for p in parameters if (d := p.get("default_type"))}
        filled = {parameter: substituted(type_, {}) for parameter, type_ in defaults.items()}
        filled.update(zip(parameters, arguments, strict=False))
        return substituted(self.type(alias["type"]), filled)


def _standard(path: Path, arguments: tuple[Type, ...]) -> Type:
    module, name = path[-2:] if len(path) > 1 else ("", path[0])
    if name == "Error":
        return Type(f"{module}::Error", arguments)
    if name == "Result" and module in ("fmt", "io", "thread"):
        return Type(name, (arguments[0] if arguments else UNIT, Type(f"{module}::Error")))
    return Type(name, arguments)


def _agreed(candidates: list[Type]) -> Type:
    """What all the aliases that a path may refer to have in common."""
    first = candidates[0]
    if all(other == first for other in candidates):
        return first
    if first.std and all(other.std == first.std for other in candidates):
        places = range(len(first.arguments))
        return Type(
            first.std, tuple(_agreed([c.argument(at) for c in candidates]) for at in places)
        )
    return UNKNOWN
