"""A library's public items, from rustdoc's JSON. That is unstable, so some keys have two names."""

import functools
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from gamma_suggest.rust_types import (
    ARRAY,
    ITERATOR,
    MUTABLE,
    REFERENCE,
    SLICE,
    TUPLE,
    UNIT,
    RustType,
    UnsupportedError,
    of,
)

Json = Any
Resolve = Callable[[str], RustType]
"""Gives the type of a generic parameter, or of a name such as `Self::Item`."""

_PRELUDE = frozenset({"Option", "Result", "Vec", "String", "Box"})
_STANDARD = ("core", "alloc", "std")


def kind_of(tagged: Json) -> tuple[str, Json]:
    if not tagged:
        return "", None
    return (tagged, None) if isinstance(tagged, str) else next(iter(tagged.items()))


def either(entry: Json, name: str, older_name: str) -> Json:
    return entry.get(name, entry.get(older_name))


def is_derived(item: Json) -> bool:
    return "automatically_derived" in str(item["attrs"])


def arguments_of(path: Json) -> tuple[list[Json], dict[str, Json]]:
    """The types and constants in a path's angle brackets, and those that it gives names."""
    inside = (path.get("args") or {}).get("angle_bracketed") or {"args": []}
    given = [
        own
        if kind == "type"
        else {"primitive" if own["expr"].isdecimal() else "generic": own["expr"]}
        for kind, own in map(kind_of, inside["args"])
        if kind in ("type", "const")
    ]
    bindings = either(inside, "constraints", "bindings") or ()
    equal = ((own["name"], own["binding"].get("equality", {})) for own in bindings)
    return given, {name: term["type"] for name, term in equal if "type" in term}


class Library:
    def __init__(self, document: Json) -> None:
        self._index: Mapping[str, Json] = document["index"]
        self._paths: Mapping[str, Json] = document["paths"]
        root = self.item(document["root"])
        self.name: str = root["name"]
        self.public: dict[str, str] = {}
        """By id, the shortest path of each item."""
        self._find_public(root)
        self._by_path = {path: self.item(number) for number, path in self.public.items()}
        self.implementation = functools.cache(self._implementation)

    def item(self, number: object) -> Json:
        return self._index.get(str(number))

    def definition(self, kind: RustType) -> tuple[str, Json]:
        """`struct` or `enum` and its details, if the type is the library's."""
        item = self._by_path.get(kind.name)
        return kind_of(item["inner"]) if item else ("", None)

    def _find_public(self, root: Json) -> None:
        waiting, seen = deque([(root, self.name)]), set()
        while waiting:
            module, path = waiting.popleft()
            if module["id"] in seen:
                continue
            seen.add(module["id"])
            for item in filter(None, map(self.item, module["inner"]["module"]["items"])):
                (kind, inner), name, is_glob = kind_of(item["inner"]), item["name"], False
                target = item
                if kind in ("use", "import"):
                    target, name = self.item(inner["id"]), inner["name"]
                    is_glob = either(inner, "is_glob", "glob")
                if target and "module" in target["inner"]:
                    waiting.append((target, path if is_glob else f"{path}::{name}"))
                elif target and name and not is_glob and "__gamma" not in name.lower():
                    self.public.setdefault(str(target["id"]), f"{path}::{name}")

    def implementations(self) -> Iterator[Json]:
        """The `impl` items that the library has written or derived."""
        for item in self._index.values():
            own = item["inner"].get("impl") if item["crate_id"] == 0 else None
            if own and not (own["blanket_impl"] or either(own, "is_synthetic", "synthetic")):
                yield item

    def _implementation(self, kind: RustType, trait: str) -> Json:
        """The first `impl` of the trait with this name, for one of the library's types."""
        _, inner = self.definition(kind)
        for item in filter(None, map(self.item, (inner or {}).get("impls", ()))):
            own = item["inner"]["impl"]
            if own["trait"] and not own["blanket_impl"] and self.name_of(own["trait"]) == trait:
                is_for_it = "resolved_path" in own["for"]
                if is_for_it and self.name_of(own["for"]["resolved_path"]) == kind.short_name:
                    return item
        return None

    def name_of(self, path: Json) -> str:
        known = self._paths.get(str(path["id"]))
        return str(known["path"][-1] if known else either(path, "path", "name").split("::")[-1])

    def path_of(self, path: Json) -> str:
        """Another crate's item is taken to be at its top, and rustc rejects a wrong guess."""
        if own := self.public.get(str(path["id"])):
            return own
        if not (known := self._paths.get(str(path["id"]))) or known["crate_id"] == 0:
            raise UnsupportedError
        crate, *modules, name = known["path"]
        if crate not in _STANDARD:
            return f"{crate}::{name}"
        is_prelude = name in _PRELUDE and modules[0] not in ("io", "fmt")
        return str(name) if is_prelude else f"std::{modules[0]}::{name}"

    def parameters(self, generics: Json, given: tuple[RustType, ...]) -> dict[str, RustType]:
        names = (own["name"] for own in generics["params"] if "lifetime" not in own["kind"])
        return dict(zip(names, given, strict=False))

    def type_of(self, entry: Json, resolve: Resolve) -> RustType:
        kind, inner = kind_of(entry or {"tuple": []})
        if kind == "primitive" and inner != "never":
            return RustType(inner)
        if kind == "generic":
            return resolve(inner)
        if kind == "borrowed_ref":
            name = MUTABLE if either(inner, "is_mutable", "mutable") else REFERENCE
            return of(name, self.type_of(inner["type"], resolve))
        if kind == "tuple":
            return of(TUPLE, *(self.type_of(own, resolve) for own in inner))
        if kind == "slice":
            return of(SLICE, self.type_of(inner, resolve))
        if kind == "array":
            length = RustType(inner["len"]) if inner["len"].isdecimal() else resolve(inner["len"])
            return of(ARRAY, self.type_of(inner["type"], resolve), length)
        if kind == "qualified_path" and "generic" in inner["self_type"]:
            return resolve(f"{inner['self_type']['generic']}::{inner['name']}")
        if kind == "resolved_path":
            return self._named_type(inner, resolve)
        raise UnsupportedError

    def _named_type(self, path: Json, resolve: Resolve) -> RustType:
        given = tuple(self.type_of(own, resolve) for own in arguments_of(path)[0])
        item = self.item(path["id"])
        kind, inner = kind_of(item and item["inner"])
        if kind in ("type_alias", "typedef", "struct", "enum"):
            known = self.parameters(inner["generics"], given)
            for own in (p for p in inner["generics"]["params"] if "type" in p["kind"]):
                if own["name"] not in known and (default := own["kind"]["type"]["default"]):
                    known[own["name"]] = self.type_of(default, looking_up(known))
            if "type" in inner:
                return self.type_of(inner["type"], looking_up(known))
            given = tuple(known.values())
        name = self.path_of(path)
        if name in ("std::io::Result", "std::fmt::Result"):
            return of("Result", *given or [UNIT], RustType(name.replace("Result", "Error")))
        return RustType(name, given)

    def hidden_iterator(self, entry: Json, resolve: Resolve) -> RustType | None:
        """For a result that is an `impl Iterator`, or a boxed one."""
        kind, inner = kind_of(entry)
        if kind == "resolved_path" and self.name_of(inner) == "Box":
            kind, inner = kind_of(arguments_of(inner)[0][0])
        traits = [own["trait"] for own in inner["traits"]] if kind == "dyn_trait" else []
        traits += traits_of(inner) if kind == "impl_trait" else []
        for trait in traits:
            if self.name_of(trait).endswith("Iterator") and (
                item := arguments_of(trait)[1].get("Item")
            ):
                return of(ITERATOR, self.type_of(item, resolve))
        return None

    def associated(self, implementation: Json, name: str) -> Json:
        for item in filter(None, map(self.item, implementation["items"])):
            if item["name"] == name and (own := item["inner"].get("assoc_type")):
                return either(own, "type", "default")
        return None

    def bound_by(self, implementation: Json, kind: RustType) -> dict[str, RustType]:
        """The generic parameters of an `impl`, as one of its types fixes them."""
        given = arguments_of(implementation["for"].get("resolved_path", {}))[0]
        pairs = zip(given, kind.arguments, strict=False)
        return {"Self": kind} | {own["generic"]: value for own, value in pairs if "generic" in own}

    def fields(self, kind: RustType, numbers: Json) -> list[tuple[str, RustType]]:
        """Raises `UnsupportedError` if one is private."""
        known = looking_up(self.parameters(self.definition(kind)[1]["generics"], kind.arguments))
        items = [self.item(number) for number in numbers]
        if None in items:
            raise UnsupportedError
        return [(own["name"], self.type_of(own["inner"]["struct_field"], known)) for own in items]

    def variants(self, kind: RustType) -> dict[str, list[RustType] | None]:
        """Each with the types in its parentheses, or `None` if a test cannot write it that way."""
        found: dict[str, list[RustType] | None] = {}
        what, inner = self.definition(kind)
        for item in filter(None, map(self.item, inner["variants"] if what == "enum" else ())):
            shape, numbers = kind_of(item["inner"]["variant"]["kind"])
            try:
                fields = None if shape == "struct" else self.fields(kind, numbers or ())
            except UnsupportedError:
                fields = None
            found[item["name"]] = None if fields is None else [own for _, own in fields]
        return found


def traits_of(bounds: Json) -> list[Json]:
    return [own["trait_bound"]["trait"] for own in bounds if "trait_bound" in own]


def looking_up(known: Mapping[str, RustType]) -> Resolve:
    def resolve(name: str) -> RustType:
        if name not in known:
            raise UnsupportedError
        return known[name]

    return resolve
