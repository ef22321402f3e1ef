"""Plausible values of a type, as code."""

from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

from gamma_framework.api import Node, Origin, PackageFacts, Type

_MAX_DEPTH = 4
_MAX_WIDTH = 8
_SEQUENCES = frozenset({"Vec", "VecDeque", "LinkedList", "BinaryHeap", "HashSet", "BTreeSet"})
_MAPS = frozenset({"HashMap", "BTreeMap"})
_ITERATORS = frozenset(
    {"Iterator", "IntoIterator", "DoubleEndedIterator", "ExactSizeIterator", "FusedIterator"}
)
_MARKERS = frozenset({"Clone", "Send", "Sync", "Unpin"})
_PRELUDE = {"Some": "option::Option::", "None": "option::Option::", "Default": "default::"}
_PRELUDE |= {"Ok": "result::Result::", "Err": "result::Result::"}


class Guess(NamedTuple):
    transform: str
    """The `fn_value` mutator that offers it."""
    code: str


class Guesser:
    """Uses only `core` and the paths in the signature, so guesses compile under `no_std` too."""

    def __init__(self, facts: PackageFacts, body: Node, edition: str) -> None:
        self._facts = facts
        self._body = body
        self._edition = edition

    def guesses(self, type_: Type) -> list[Guess]:
        # The body must give a concrete type for each `impl Trait`, which is easy only for
        # iterators.
        if type_.mentions("impl"):
            return []
        if type_.std == "impl":
            return list(self._iterator(type_))
        return self._values(type_, 0)

    def error(self, type_: Type, value: str) -> str | None:
        """`value` as the error of `type_`, if that is a `Result`."""
        if not _is_result(type_) or type_.mentions("impl") or _cannot_fail(type_):
            return None
        return f"{self._prelude('Err')}({value})"

    def _values(self, type_: Type, depth: int) -> list[Guess]:
        found = (
            list(islice(self._shaped(type_, depth + 1), _MAX_WIDTH)) if depth < _MAX_DEPTH else []
        )
        if not found and self._facts.has_default(type_):
            return [Guess("default", self._default())]
        return found

    def _shaped(self, type_: Type, depth: int) -> Iterator[Guess]:
        name, inner = type_.std or "", type_.argument(0)
        if _is_result(type_):
            yield from self._result(type_, depth)
        elif name == "Option":
            yield Guess("none", self._prelude("None"))
            for transform, code in self._values(inner, depth):
                kind = "some_default" if transform == "default" else "some"
                yield Guess(kind, f"{self._prelude('Some')}({code})")
        elif name == "tuple" and type_.arguments:
            for parts in product(*(self._values(part, depth) for part in type_.arguments)):
                comma = "," if len(parts) == 1 else ""
                yield Guess("tuple", f"({', '.join(part.code for part in parts)}{comma})")
        elif name in _SEQUENCES or name in _MAPS:
            yield from self._collection(type_, depth)
        elif name in ("Box", "Rc", "Arc", "Cow"):
            yield from self._pointer(type_, depth)
        elif name in ("&", "&mut") and inner.std == "slice":
            yield Guess("empty_collection", "&[]" if name == "&" else "&mut []")
        elif name == "&" and inner.std == "str":
            yield from (Guess("empty_string", '""'), Guess("xyzzy_string", '"xyzzy"'))
        elif name == "String":
            empty = f"{type_.spelling}::new()" if type_.spelling else self._default()
            yield from (
                Guess("empty_string", empty),
                Guess("xyzzy_string", _from(type_, '"xyzzy"')),
            )
        elif name in ("*const", "*mut") and inner.std not in ("str", "slice", "dyn"):
            yield Guess(
                "default", self._core("ptr::null()" if name == "*const" else "ptr::null_mut()")
            )
        elif name.startswith("NonZero"):
            path = type_.spelling or self._core(f"num::{name}")
            yield Guess("one", f"{path}::new(1).unwrap()")
            yield Guess("two", f"{path}::new(2).unwrap()")
        else:
            yield from _scalar(type_)

    def _result(self, type_: Type, depth: int) -> Iterator[Guess]:
        success, error = type_.argument(0), type_.argument(1)
        for transform, code in self._values(success, depth):
            # Aliases such as `fmt::Result` do not spell their `Ok` type, so its value counts as the
            # default.
            implied = transform == "default" or (transform == "unit" and not success.spelling)
            yield Guess("ok_default" if implied else "ok", f"{self._prelude('Ok')}({code})")
        if not _cannot_fail(type_) and self._facts.has_default(error):
            yield Guess("err_default", f"{self._prelude('Err')}({self._default()})")

    def _collection(self, type_: Type, depth: int) -> Iterator[Guess]:
        is_map = type_.name in _MAPS
        # With a hasher or an allocator of its own, a collection has neither `new` nor `from`.
        plain = len(type_.arguments) == 1 + is_map
        spelt = plain and type_.spelling
        yield Guess("empty_collection", f"{type_.spelling}::new()" if spelt else self._default())
        element = Type("tuple", type_.arguments[:2]) if is_map else type_.argument(0)
        for _, code in self._values(element, depth)[: 1 if is_map else None]:
            collected = f"{self._core('iter::once')}({code}).collect()"
            yield Guess("one_element", _from(type_, f"[{code}]") if plain else collected)

    def _pointer(self, type_: Type, depth: int) -> Iterator[Guess]:
        inner = type_.argument(0)
        if inner.std == "str":
            borrowed = type_.name == "Cow"
            yield Guess("default", self._default()) if borrowed else _empty_string(type_)
            yield Guess("xyzzy_string", _from(type_, '"xyzzy"'))
        elif type_.name != "Cow" and type_.spelling:
            for transform, code in self._values(inner, depth):
                yield Guess(transform, f"{type_.spelling}::new({code})")

    def _iterator(self, type_: Type) -> Iterator[Guess]:
        bounds = type_.arguments
        items = [item for bound in bounds for name, item in bound.bindings if name == "Item"]
        if items and all(bound.std in _ITERATORS or bound.name in _MARKERS for bound in bounds):
            yield Guess("empty_collection", f"{self._core('iter::empty')}()")
            for _, code in self._values(items[0], 1):
                yield Guess("one_element", f"{self._core('iter::once')}({code})")

    def _default(self) -> str:
        return f"{self._prelude('Default')}::default()"

    def _prelude(self, name: str) -> str:
        shadowed = self._facts.is_shadowed(name, self._body)
        return self._core(_PRELUDE[name] + name) if shadowed else name

    def _core(self, path: str) -> str:
        if not self._facts.is_shadowed("core", self._body):
            return f"core::{path}"
        # In 2015 a leading `::` is the crate's root, where `core` is not declared.
        return f"::std::{path}" if self._edition == "2015" else f"::core::{path}"


def _is_result(type_: Type) -> bool:
    return type_.name == "Result" and type_.origin in (Origin.STD, Origin.UNKNOWN)


def _cannot_fail(result: Type) -> bool:
    """`to_string` panics when a `fmt::Result` is an error, whatever a test asserts."""
    error = result.argument(1)
    return error.std == "fmt::Error" and not error.spelling


def _from(type_: Type, code: str) -> str:
    return f"{type_.spelling}::from({code})" if type_.spelling else f"{code}.into()"


def _empty_string(type_: Type) -> Guess:
    return Guess("empty_string", _from(type_, '""'))


def _scalar(type_: Type) -> list[Guess]:
    if type_.std == "tuple":
        return [Guess("unit", "()")]
    if type_.std == "bool":
        return [Guess("bool_true", "true"), Guess("bool_false", "false")]
    if type_.std in ("f32", "f64"):
        return [Guess("zero", "0.0"), Guess("one", "1.0"), Guess("minus_one", "-1.0")]
    numbers = {"zero": 0, "one": 1, "minus_one": -1}
    return [Guess(name, str(n)) for name, n in numbers.items() if n in (type_.integers or ())]
