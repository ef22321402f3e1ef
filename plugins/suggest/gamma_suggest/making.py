"""The operations that make a value with no function of the library's: literals and constructors."""

import contextlib
from collections.abc import Iterator

from gamma_suggest.operations import Access, Operation, Passed, Role
from gamma_suggest.rust_types import (
    ARRAY,
    BYTE,
    BYTES,
    CLOSURE,
    COW,
    INTEGERS,
    OS_STR,
    OS_STRING,
    PATH_BUF,
    PATH_SLICE,
    REFERENCE,
    SCALARS,
    SLICE,
    TEXT,
    TUPLE,
    UNIT,
    RustType,
    UnsupportedError,
    of,
    snake_case,
)
from gamma_suggest.rustdoc import Library, either, kind_of

_RANGES = {"Range": "@0..@1", "RangeInclusive": "@0..=@1", "RangeFrom": "@0..", "RangeFull": ".."}
_RANGES |= {"RangeTo": "..@0", "RangeToInclusive": "..=@0"}
_PARSED = ("std::net::IpAddr", "std::net::Ipv4Addr", "std::net::Ipv6Addr")
_LONGEST_ARRAY = 8


def is_literal(kind: RustType) -> bool:
    if kind.name == "Vec":
        return kind.inner != BYTE and (kind.inner.name in SCALARS or kind.inner == TEXT)
    return kind.name in SCALARS or kind in (TEXT, BYTES)


def _listed(count: int) -> str:
    return ", ".join(f"@{number}" for number in range(count))


def makers_of(kind: RustType, library: Library | None) -> Iterator[Operation]:
    if is_literal(kind):
        yield Operation("", "", (), Passed(kind), Role.LITERAL, code="arguments.literal()?")
        return
    forms = [*_standard(kind), *(_own(kind, library) if library else ())]
    made: dict[int, Operation] = {}
    for form, parts in forms:
        is_variant = form.startswith("«") and "»::" in form and not kind.name.startswith("std::")
        name = snake_case(form.rpartition("::")[2].partition("(")[0]) if is_variant else ""
        shorter = made.get(len(parts) - 1) if kind.name in ("Vec", "Option") else None
        own = name, form, tuple(map(Passed.of, parts)), Passed(kind)
        made[len(parts)] = Operation(*own, borrows=bool(parts), shorter=shorter)
        yield made[len(parts)]
    if kind.name == REFERENCE and kind.inner.name == SLICE:
        vector = Passed(of("Vec", kind.inner.inner), Access.SHARED)
        yield Operation("", "@0", (vector,), Passed(kind), code="&@0[..]", borrows=True)
    if kind.name == REFERENCE and kind.inner.is_sized:
        yield Operation("", "@0", (Passed.of(kind),), Passed(kind), borrows=True)
    if kind.name.startswith("std::num::NonZero"):
        number = (
            kind.inner
            if kind.arguments
            else RustType(kind.short_name.removeprefix("NonZero").lower())
        )
        form = f"{RustType(kind.name)}::new(@0)"
        yield Operation("", f"{form}.unwrap()", (Passed(number),), Passed(kind), code=f"{form}?")
    if kind.name == CLOSURE:
        yield from _closures(kind)
    if kind.name in _PARSED:
        form, code = "@0.parse().unwrap()", "@0.parse().ok()?"
        yield Operation("", form, (Passed(TEXT),), Passed(kind), code=code)


def _closures(kind: RustType) -> Iterator[Operation]:
    """One that always gives the same, and one that tests its number."""
    *inputs, result = kind.arguments
    head = f"|{', '.join('_' * len(inputs))}|"
    code = f"Box::new(move {head} @0.clone())"
    yield Operation("", f"{head} @0", (Passed(result),), Passed(kind), code=code)
    first = Passed.of(inputs[0]) if inputs else Passed(result)
    if result.name == "bool" and first.type.name in INTEGERS:
        test = (
            f"|{', '.join('n' + '_' * (len(inputs) - 1))}| {'*' * (first.type != inputs[0])}n > @0"
        )
        yield Operation(
            "", test, (Passed(first.type),), Passed(kind), code=f"Box::new(move {test})"
        )


def _standard(kind: RustType) -> Iterator[tuple[str, tuple[RustType, ...]]]:
    name, parts = kind
    if name in ("String", OS_STRING, PATH_BUF):
        yield f"{kind}::from(@0)", (TEXT,)
    elif name == REFERENCE and kind.inner.name in (OS_STR, PATH_SLICE):
        yield f"{kind.inner}::new(@0)", (TEXT,)
    elif name in (COW, "Box") and kind.is_text:
        yield "@0.into()", (TEXT,)
    elif name in ("Box", "std::io::Cursor"):
        yield f"{RustType(name)}::new(@0)", parts
    elif name == "Option":
        yield from (("None", ()), ("Some(@0)", parts))
    elif name == TUPLE and len(parts) != 1:
        yield f"({_listed(len(parts))})", parts
    elif name == ARRAY and (length := int(parts[1].name)) <= _LONGEST_ARRAY:
        yield f"[{_listed(length)}]", parts[:1] * length
    elif kind == of("Vec", BYTE):
        yield from (("@0.to_vec()", (BYTES,)), ("Vec::new()", ()))
    elif name == "Vec":
        yield f"{kind.path}::new()", ()
        yield from ((f"vec![{_listed(count)}]", parts * count) for count in range(1, 5))
    elif name == "std::vec::IntoIter":
        yield "@0.into_iter()", (of("Vec", *parts),)
    elif name.startswith("std::ops::") and (form := _RANGES.get(kind.short_name)):
        yield form, parts * form.count("@")
    elif name == "std::time::Duration":
        yield f"{kind}::new(@0, @1)", (RustType("u64"), RustType("u32"))
    elif name.endswith("::RandomState"):
        yield f"{kind}::new()", ()


def _own(kind: RustType, library: Library) -> Iterator[tuple[str, tuple[RustType, ...]]]:
    head = RustType(kind.name)
    for variant, parts in library.variants(kind).items():
        if parts is not None:
            yield f"{head}::{variant}" + (f"({_listed(len(parts))})" if parts else ""), (*parts,)
    what, inner = library.definition(kind)
    shape, details = kind_of(what == "struct" and inner["kind"])
    with contextlib.suppress(UnsupportedError):
        if shape == "unit":
            yield str(head), ()
        elif shape == "tuple":
            types = tuple(own for _, own in library.fields(kind, details))
            yield f"{head}({_listed(len(types))})", types
        elif shape == "plain" and not either(details, "has_stripped_fields", "fields_stripped"):
            fields = library.fields(kind, details["fields"])
            inside = ", ".join(f"{name}: @{number}" for number, (name, _) in enumerate(fields))
            yield f"{head} {{ {inside} }}", tuple(own for _, own in fields)


def setters_of(kind: RustType, library: Library) -> Iterator[Operation]:
    """A struct of options has a default, and its user then assigns its public fields."""
    what, inner = library.definition(kind)
    shape, details = kind_of(what == "struct" and inner["kind"])
    if shape != "plain" or not library.implementation(kind, "Default"):
        return
    with contextlib.suppress(UnsupportedError):
        for name, own in library.fields(kind, details["fields"]):
            if REFERENCE not in str(own):
                parameters = Passed(kind, Access.EXCLUSIVE), Passed(own)
                form, names = f"@0.{name} = @1", ("self", name)
                yield Operation(
                    f"set_{name}",
                    form,
                    parameters,
                    Passed(UNIT),
                    Role.LIBRARY,
                    parameter_names=names,
                )
