"""The many ways to write a type's default value."""

import re

from gamma_equivalence.spelling import core, is_unit, same
from gamma_framework.api import Node, Origin, PackageFacts, Type, literal, tokens, unparenthesized

_ZEROS = {"int": 0, "float": 0.0, "bool": False, "char": "\0", "byte": "\0", "str": ""}
_NEW_IS_DEFAULT = frozenset(
    {"String", "Vec", "VecDeque", "LinkedList", "BinaryHeap", "HashSet", "BTreeSet"}
    | {"HashMap", "BTreeMap", "PathBuf", "OsString"}
)
_SCALARS = frozenset({"f32", "f64", "bool", "char"})
_STD_ROOTS = ("std", "core", "alloc")
_VARIANTS = {"Some": ("Option", 0), "Ok": ("Result", 0), "Err": ("Result", 1)}
_EMPTY_STRING = re.compile(r'""\.(to_owned|to_string|into)\(\)')
_UNNAMED = ("reference_type", "tuple_type", "unit_type", "array_type")


class Defaults:
    """Compares `site` with a replacement, whose names are looked up where `site` is."""

    def __init__(self, site: Node, facts: PackageFacts) -> None:
        self._site = site
        self._facts = facts

    def respells(self, new: Node) -> bool:
        old = self._site
        if (expected := self._facts.expected_type(old)) is not None:
            return self._equal(old, new, expected)
        own, new = self._facts.type_of(old), unparenthesized(new)
        # With no expected type, the replacement must name the type, or inference could change.
        return (
            own is not None
            and (own.integers is not None or own.std in (*_SCALARS, "String"))
            and self._calls(new, own) == "default"
            and self.is_default(old, own)
        )

    def _equal(self, old: Node, new: Node, type_: Type) -> bool:
        if same(old, new):
            return True
        old, new = _value(old), _value(new)
        if self.is_default(old, type_) and self.is_default(new, type_):
            return True
        if self._calls(old, type_) == "default" == self._calls(new, type_):
            return True
        first, second = self._parts(old, type_), self._parts(new, type_)
        if first is None or second is None or first.keys() != second.keys():
            return False
        return all(self._equal(first[key], second[key], type_.argument(key[1])) for key in first)

    def _parts(self, node: Node, type_: Type) -> dict[tuple[str, int], Node] | None:
        """What a tuple or a standard variant holds, by its name and type argument."""
        if node.type == "tuple_expression" and type_.std == "tuple":
            return {("", at): part for at, part in enumerate(node.named)}
        if node.type != "call_expression" or (name := node["function"].text) not in _VARIANTS:
            return None
        owner, at = _VARIANTS[name]
        given = node["arguments"].named
        standard = type_.std == owner and len(given) == 1 and self._is_standard([name])
        return {(name, at): given[0]} if standard else None

    def is_default(self, node: Node, type_: Type) -> bool:
        """Whether `node`, given that it has this type, is what `Default::default()` gives."""
        node = _value(node)
        if value := literal(node):
            return _ZEROS.get(value.kind) == value.value
        if is_unit(node):
            return True
        if node.type == "tuple_expression" and type_.std == "tuple":
            return all(self.is_default(n, type_.argument(at)) for at, n in enumerate(node.named))
        if node.type == "call_expression":
            return self._makes_default(node, type_)
        match "".join(tokens(node.text)):
            case "None":
                return type_.std == "Option" and self._is_standard(["None"])
            case "&[]":
                return type_.std == "&" and type_.argument(0).std == "slice"
            case "vec![]":
                own = re.search(rb"macro_rules!\s*vec\b", self._site.source)
                return type_.std == "Vec" and not own
        return False

    def _makes_default(self, call: Node, type_: Type) -> bool:
        text = "".join(tokens(call.text))
        if text.endswith("Default::default()"):
            path = _path(call["function"])[:-1]
            if path[-1:] == ["Default"]:
                return self._is_standard(path)
        if type_.std == "String" and _EMPTY_STRING.fullmatch(text):
            return True
        match self._calls(call, type_):
            case "new":
                return type_.std in _NEW_IS_DEFAULT
            case "default":
                return type_.origin in (Origin.STD, Origin.GENERIC) or self._is_trait(call, type_)
        return False

    def _is_trait(self, call: Node, type_: Type) -> bool:
        """Whether a local type's `default` is the trait's, and not an inherent function."""
        if call.source is not self._site.source or not self._facts.has_default(type_):
            return False
        if (function := self._facts.callee(call)) is None:
            return all(map(derives_default, type_.declarations))
        trait = next(n for n in function.ancestors() if n.type == "impl_item").get("trait")
        return trait is not None and self._facts.resolve(trait).std == "Default"

    def _calls(self, call: Node, type_: Type) -> str | None:
        """The `f` of `T::f()`, if `T` is this type."""
        if call.type != "call_expression" or call["arguments"].named:
            return None
        function = call["function"]
        owner = function.get("path") if function.type == "scoped_identifier" else None
        if owner is None:
            return None
        owner = owner.named[0] if owner.type == "bracketed_type" else owner
        return function["name"].text if self._names(owner, type_) else None

    def _names(self, written: Node, type_: Type) -> bool:
        if written.type in _UNNAMED:
            return type_.std in ("&", "tuple", "array")
        path = _path(written)
        if path[-1] == type_.std and self._is_standard(path):
            return True
        if written.source is self._site.source:
            found = self._facts.resolve(written)
            return bool(found.declarations) and found.declarations == type_.declarations
        # Names in a replacement cannot be resolved, so it must repeat the signature's return type.
        function = next((n for n in self._site.ancestors() if n.type == "function_item"), None)
        returned = function.get("return_type") if function else None
        return (
            returned is not None
            and tokens(returned.text) == tokens(written.text)
            and self._facts.resolve(returned) == type_
            and type_.origin is not Origin.UNKNOWN
        )

    def _is_standard(self, path: list[str]) -> bool:
        rooted = len(path) == 1 or path[0] in _STD_ROOTS
        return rooted and not self._facts.is_shadowed(path[0], self._site)


def _value(node: Node) -> Node:
    node = unparenthesized(node)
    return unparenthesized(core(node)) if node.type == "block" else node


def _path(node: Node) -> list[str]:
    if node.type.startswith("generic_type"):
        return _path(node.children[0])
    if node.type.startswith("scoped_"):
        owner = node.get("path")
        return [*(_path(owner) if owner else []), node["name"].text]
    return [node.text]


def derives_default(item: Node) -> bool:
    for before in reversed(item.parent.children[: item.index] if item.parent else []):
        if before.type != "attribute_item":
            break
        words = tokens(before.text)
        if words[2] == "derive" and "Default" in words:
            return True
    return False
