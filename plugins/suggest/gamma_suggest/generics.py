"""Chooses types for generic parameters, from their bounds. rustc checks each choice."""

import contextlib
from collections import defaultdict

from gamma_suggest.rust_types import (
    BYTE,
    BYTES,
    CLOSURE,
    REFERENCE,
    SLICE,
    STRING,
    TEXT,
    RustType,
    UnsupportedError,
    of,
)
from gamma_suggest.rustdoc import Json, Library, arguments_of, kind_of, traits_of

_PLAIN = RustType("i32")
_RANGES = ("Range", "RangeInclusive", "RangeFrom", "RangeTo", "RangeToInclusive")
_BY_TRAIT = {
    "std::io::Write": of("Vec", BYTE),
    "std::fmt::Write": STRING,
    "std::io::Read": of("std::io::Cursor", BYTES),
    "std::io::BufRead": of("std::io::Cursor", BYTES),
    "std::str::FromStr": _PLAIN,
    "std::hash::BuildHasher": RustType("std::collections::hash_map::RandomState"),
}


class TypeChoice:
    """Where a parameter can be several types, it takes the one with this `number`."""

    def __init__(self, library: Library, implementation: Json, function: Json, number: int) -> None:
        self._library, self._implementation, self._number = library, implementation, number
        self._bounds: defaultdict[str, list[Json]] = defaultdict(list)
        self._chosen: dict[str, RustType | None] = {}
        self.most = 1
        """How many choices there are for the parameters that have been resolved."""
        for generics in (own["generics"] for own in (implementation, function) if own):
            for parameter in generics["params"]:
                kind, inner = kind_of(parameter["kind"])
                if kind == "const":
                    self._chosen[parameter["name"]] = RustType("4")
                elif kind == "type":
                    self._bounds[parameter["name"]] += traits_of(inner["bounds"])
            for predicate in generics["where_predicates"]:
                if own := predicate.get("bound_predicate"):
                    self._bounds[_subject(own["type"])] += traits_of(own["bounds"])

    def type_of(self, entry: Json) -> RustType:
        """Unlike the library's own, this takes an `impl Trait` as a parameter."""
        kind, inner = kind_of(entry)
        if kind == "impl_trait":
            return self._meeting("", traits_of(inner))
        if kind == "borrowed_ref" and "impl_trait" in inner["type"]:
            outer = self._library.type_of({kind: inner | {"type": None}}, self.resolve)
            return of(outer.name, self.type_of(inner["type"]))
        return self._library.type_of(entry, self.resolve)

    def resolve(self, name: str) -> RustType:
        if name not in self._chosen:
            self._chosen[name] = None
            self._chosen[name] = self._new(name)
        if (chosen := self._chosen[name]) is None:
            raise UnsupportedError
        return chosen

    def _new(self, name: str) -> RustType:
        library, (owner, _, member) = self._library, name.partition("::")
        if name == "Self" and self._implementation:
            return self.type_of(self._implementation["for"])
        if owner == "Self" and self._implementation:
            iterator = library.implementation(self.resolve("Self"), "Iterator")
            for own in (self._implementation, *([iterator["inner"]["impl"]] if iterator else ())):
                if found := library.associated(own, member):
                    return self.type_of(found)
            raise UnsupportedError
        if member == "Err":
            return RustType("std::num::ParseIntError")
        return self._default(name) or self._meeting(name, self._bounds[name])

    def _default(self, name: str) -> RustType | None:
        """What the type of the `impl` has there if nothing is said, such as its usual hasher."""
        path = self._implementation and self._implementation["for"].get("resolved_path")
        _, definition = kind_of(((path and self._library.item(path["id"])) or {}).get("inner"))
        own = (p["kind"] for p in (definition or {}).get("generics", {}).get("params", ()))
        kinds = (kind for kind in own if "lifetime" not in kind)
        for given, kind in zip(arguments_of(path or {})[0], kinds, strict=False):
            if given.get("generic") == name and (default := kind.get("type", {}).get("default")):
                return self.type_of(default)
        return None

    def _meeting(self, name: str, traits: list[Json]) -> RustType:
        for trait in traits:
            if candidates := self._candidates(name, trait):
                self.most = max(self.most, len(candidates))
                return candidates[self._number % len(candidates)]
        return _PLAIN

    def _candidates(self, name: str, trait: Json) -> list[RustType]:
        """None for a trait that says little, such as `Clone`."""
        library, (given, named) = self._library, arguments_of(trait)
        short = library.name_of(trait)
        if signature := (trait.get("args") or {}).get("parenthesized"):
            return [of(CLOSURE, *map(self.type_of, (*signature["inputs"], signature["output"])))]
        if short in ("IntoIterator", "Iterator", "ExactSizeIterator", "DoubleEndedIterator"):
            entry = named.get("Item")
            item = self.type_of(entry) if entry else self.resolve(f"{name}::Item")
            return [of("Vec" if short == "IntoIterator" else "std::vec::IntoIter", item)]
        if short in ("AsRef", "Borrow", "Into") and given:
            return self._convertible(short, self.type_of(given[0]))
        if short == "RangeBounds":
            return [of(f"std::ops::{own}", self.type_of(given[0])) for own in _RANGES]
        path = library.path_of(trait)
        if path in library.public.values():
            arguments = [self.type_of(own) for own in given]
            return self._implementors(trait, arguments)
        return [_BY_TRAIT[path]] if path in _BY_TRAIT else []

    def _convertible(self, trait: str, target: RustType) -> list[RustType]:
        if target.is_text:
            return [TEXT]
        if target.name == SLICE:
            return [of(REFERENCE, target)]
        found = [target]
        for item in self._library.implementations() if trait == "Into" else ():
            own = item["inner"]["impl"]
            if own["trait"] and self._library.name_of(own["trait"]) == "From":
                with contextlib.suppress(UnsupportedError):
                    inner = TypeChoice(self._library, own, None, 0)
                    source = inner.type_of(arguments_of(own["trait"])[0][0])
                    if inner.resolve("Self") == target and source.name != REFERENCE:
                        found.append(source)
        return found

    def _implementors(self, trait: Json, arguments: list[RustType]) -> list[RustType]:
        definition, found = self._library.item(trait["id"])["inner"]["trait"], []
        defaults = (
            p["kind"].get("type", {}).get("default") for p in definition["generics"]["params"]
        )
        arguments = arguments or [self.type_of(own) for own in defaults if own]
        for item in filter(None, map(self._library.item, definition["implementations"])):
            with contextlib.suppress(UnsupportedError):
                own = item["inner"]["impl"]
                inner = TypeChoice(self._library, own, None, 0)
                pairs = zip(arguments_of(own["trait"])[0], arguments, strict=False)
                inner._chosen |= {a["generic"]: value for a, value in pairs if "generic" in a}
                found.append(inner.resolve("Self"))
        if not found:
            raise UnsupportedError
        return found


def _subject(entry: Json) -> str:
    """What a `where` clause bounds. A bound on `&T` is taken for one on `T`."""
    kind, inner = kind_of(entry)
    if kind == "borrowed_ref":
        return _subject(inner["type"])
    if kind == "qualified_path":
        return f"{_subject(inner['self_type'])}::{inner['name']}"
    return str(inner) if kind == "generic" else ""
