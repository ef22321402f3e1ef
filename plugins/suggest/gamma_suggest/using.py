"""The operations of Rust's own with which a test takes a value apart, and looks at it."""

import contextlib
from collections.abc import Iterator

from gamma_suggest.operations import Access, Operation, Passed, Role
from gamma_suggest.rust_types import (
    ARRAY,
    BOOL,
    BYTE,
    COW,
    ITERATOR,
    MUTABLE,
    REFERENCE,
    SCALARS,
    SLICE,
    STRING,
    TEXT,
    TUPLE,
    UNIT,
    USIZE,
    RustType,
    UnsupportedError,
    of,
)
from gamma_suggest.rustdoc import Library, is_derived, kind_of, looking_up

_CONTAINERS = ("Option", "Result", "Vec", REFERENCE, MUTABLE, SLICE, TUPLE, "std::ops::Range")
_DISPLAYED = ("std::io::Error", "std::net::", "std::num::", "anyhow::Error")
_TEXT_ITERATORS = ("Split", "SplitN", "RSplit", "Lines", "SplitWhitespace", "SplitTerminator")
_FORMATS = {
    "Display": {"alternate_format": "{:#}", "padded_format": "{:>12}", "centered_format": "{:^9}"},
    "Binary": {"binary_format": "{:b}", "prefixed_binary_format": "{:#b}"},
    "LowerHex": {"hex_format": "{:x}", "prefixed_hex_format": "{:#x}"},
    "UpperHex": {"upper_hex_format": "{:X}"},
}
_ELEMENTS_SEEN = 3


def can_be_written(kind: RustType, library: Library | None, depth: int = 0) -> bool:
    """Whether a test can compare it with a literal."""
    if kind.name == MUTABLE and not kind.inner.is_sized:
        return False
    if kind.name in SCALARS or kind.is_text or kind.name == "std::cmp::Ordering":
        return True
    if kind.name in _CONTAINERS or kind.name == ARRAY:
        parts = kind.arguments[:1] if kind.name == ARRAY else kind.arguments
        return all(can_be_written(part, library, depth) for part in parts)
    if not (library and depth < 3 and library.implementation(kind, "PartialEq")):
        return False
    debug, variants = library.implementation(kind, "Debug"), library.variants(kind).values()
    return bool(debug and is_derived(debug) and variants) and all(
        own is not None and all(can_be_written(part, library, depth + 1) for part in own)
        for own in variants
    )


def _look(
    name: str, form: str, kind: RustType, result: RustType | Passed, code: str = ""
) -> Operation:
    passed = result if isinstance(result, Passed) else Passed(result)
    own = (Passed(kind, Access.SHARED),)
    borrows = passed.access is not Access.OWNED or passed.type.name in (REFERENCE, COW)
    role = Role.UNWRAP if name.startswith("unwrap") else Role.STANDARD
    return Operation(name, form, own, passed, role, code, borrows, looks=True)


def _part(name: str, form: str, kind: RustType, part: RustType, reference: str) -> Operation:
    """`reference` is code that gives a reference to the part."""
    if (passed := Passed.of(part)).access is not Access.OWNED:
        return _look(name, form, kind, Passed(passed.type, Access.SHARED), f"&**{reference}")
    return _look(name, form, kind, Passed(part, Access.SHARED), reference)


def uses_of(kind: RustType, library: Library | None) -> Iterator[Operation]:
    if kind == UNIT:
        return
    is_written = can_be_written(kind, library)
    if kind == of("Vec", BYTE):
        form, code = (
            "String::from_utf8_lossy(@0)",
            "std::borrow::Cow::from(std::str::from_utf8(@0).ok()?)",
        )
        yield _look("text", form, kind, of(COW, RustType("str")), code)
    if is_written:
        shown = (Passed(kind, Access.SHARED),)
        yield Operation("", "", shown, Passed(UNIT), Role.CHECK, looks=True)
    if kind.name in ("Option", "Result"):
        yield from _unwrapping(kind, library, is_written)
    elif kind == STRING or kind == of(COW, RustType("str")):
        as_text = (Passed(kind, Access.SHARED),)
        yield Operation("", "@0", as_text, Passed(TEXT), code="&@0[..]", borrows=True)
    elif kind.name == TUPLE and not is_written:
        for number, part in enumerate(kind.arguments):
            yield _part("", f"@0.{number}", kind, part, f"&@0.{number}")
    elif not is_written and (sequence := kind.inner if kind.name == REFERENCE else kind).name in (
        "Vec",
        SLICE,
    ):
        yield _look("len", "@0.len()", kind, USIZE)
        for number in range(_ELEMENTS_SEEN):
            yield _part("", f"@0[{number}]", kind, sequence.inner, f"@0.get({number})?")
    elif kind.name.startswith(_DISPLAYED):
        yield _look("to_string", "@0.to_string()", kind, STRING)
    with contextlib.suppress(UnsupportedError):
        if item := _item_of(kind, library):
            yield from _iterating(kind, item, library)
    if library and library.definition(kind)[0]:
        yield from _of_library(kind, library, is_written)


def _unwrapping(kind: RustType, library: Library | None, is_written: bool) -> Iterator[Operation]:
    def has_debug(part: RustType) -> bool:
        is_ours = library and library.definition(part)[0]
        own = not is_ours or (library and library.implementation(part, "Debug"))
        return bool(own) and all(map(has_debug, part.arguments))

    is_result = kind.name == "Result"
    form = "@0.ok().unwrap()" if is_result and not has_debug(kind.arguments[1]) else "@0.unwrap()"
    present = ".ok()?" if is_result else "?"
    taken, result = (Passed(kind),), Passed.of(kind.inner)
    if kind.inner != UNIT and not can_be_written(kind.inner, None):
        yield Operation("unwrap", form, taken, result, Role.UNWRAP, f"@0{present}", borrows=True)
    if is_written:
        return
    test = "is_ok" if is_result else "is_some"
    yield _look(test, f"@0.{test}()", kind, BOOL)
    if kind.inner != UNIT:
        yield _part("unwrap", form, kind, kind.inner, f"@0.as_ref(){present}")
    if is_result and kind.arguments[1] != UNIT:
        form = "@0.unwrap_err()" if has_debug(kind.inner) else "@0.err().unwrap()"
        yield _part("unwrap_err", form, kind, kind.arguments[1], "@0.as_ref().err()?")


def _item_of(kind: RustType, library: Library | None) -> RustType | None:
    if kind.name == ITERATOR:
        return kind.inner
    if kind.name.startswith("std::str::"):
        is_text = kind.short_name in _TEXT_ITERATORS
        return TEXT if is_text else RustType("char") if kind.short_name == "Chars" else None
    if kind.name == "std::slice::Iter":
        return of(REFERENCE, kind.inner)
    if not (library and (item := library.implementation(kind, "Iterator"))):
        return None
    own = item["inner"]["impl"]
    return library.type_of(library.associated(own, "Item"), looking_up(library.bound_by(own, kind)))


def _iterating(kind: RustType, item: RustType, library: Library | None) -> Iterator[Operation]:
    """Each only borrows the iterator, which may be a part of another value."""

    def operation(
        name: str, form: str, result: RustType, *more: RustType, looks: bool = False
    ) -> Operation:
        own = (Passed(kind, Access.EXCLUSIVE), *map(Passed, more))
        return Operation(name, form, own, Passed(result), borrows=True, looks=looks)

    items = of("Vec", item)
    yield operation("collect", "@0.collect::<Vec<_>>()", items, looks=True)
    yield operation("nth", "@0.nth(@1)", of("Option", item), USIZE)
    yield operation("count", "@0.count()", USIZE)
    yield operation("last", "@0.last()", of("Option", item))
    if library and library.implementation(kind, "DoubleEndedIterator"):
        yield operation("rev", "@0.rev().collect::<Vec<_>>()", items)
    if library and library.implementation(kind, "ExactSizeIterator"):
        yield operation("len", "@0.len()", USIZE)


def _of_library(kind: RustType, library: Library, is_written: bool) -> Iterator[Operation]:
    own = (Passed(kind, Access.SHARED),)
    if library.implementation(kind, "Display"):
        yield _look("to_string", "@0.to_string()", kind, STRING)
    for trait, formats in _FORMATS.items():
        item = library.implementation(kind, trait)
        span = item and item["span"]
        place = span and (span["filename"], span["begin"][0], span["end"][0])
        for name, text in formats.items() if item else ():
            form = f'format!("{text}", #0)'
            yield Operation(name, form, own, Passed(STRING), Role.LIBRARY, place=place)
    what, inner = library.definition(kind)
    shape, details = kind_of(what == "struct" and inner["kind"])
    for number in details["fields"] if shape == "plain" else details or ():
        with contextlib.suppress(UnsupportedError):
            ((name, part),) = library.fields(kind, [number])
            yield _part(name, f"@0.{name}", kind, part, f"&@0.{name}")
    for variant, parts in {} if is_written else library.variants(kind).items():
        rest = " { .. }" if parts is None else "(..)" if parts else ""
        yield _look(
            f"is_{variant}", f"matches!(#0, {RustType(kind.name)}::{variant}{rest})", kind, BOOL
        )
