"""Rust's types, with no lifetimes."""

import re
from typing import NamedTuple

PATH = re.compile("«([^«»]*)»")
"""In code, a path that a test imports, so that only its last name stands there."""
INTEGERS = {
    f"{sign}{size}": (-(1 << bits - 1), (1 << bits - 1) - 1)
    if sign == "i"
    else (0, (1 << bits) - 1)
    for sign in "iu"
    for size, bits in {"8": 8, "16": 16, "32": 32, "64": 64, "128": 120, "size": 64}.items()
}
"""The least and the most that the search tries."""
SCALARS = frozenset({*INTEGERS, "bool", "char", "f32", "f64"})
REFERENCE, MUTABLE, SLICE, ARRAY, TUPLE, ITERATOR = "&", "&mut ", "[]", "[;]", "()", "Iterator"
CLOSURE = "Fn"
"""Its arguments are those of the closure, and then its result."""
COW, OS_STRING, OS_STR = "std::borrow::Cow", "std::ffi::OsString", "std::ffi::OsStr"
PATH_BUF, PATH_SLICE = "std::path::PathBuf", "std::path::Path"


class UnsupportedError(Exception):
    """The search cannot name this type, or choose one for this parameter."""


class RustType(NamedTuple):
    name: str
    """A primitive, a name of the prelude, a whole path, or one of the constants above."""
    arguments: tuple["RustType", ...] = ()

    @property
    def inner(self) -> "RustType":
        return self.arguments[0]

    @property
    def short_name(self) -> str:
        return self.name.rpartition("::")[2]

    @property
    def is_sized(self) -> bool:
        return self.name not in ("str", SLICE, OS_STR, PATH_SLICE)

    @property
    def is_text(self) -> bool:
        if self.name in (REFERENCE, COW, "Box"):
            return self.inner.is_text
        return self.name in ("str", "String", OS_STRING, OS_STR, PATH_BUF, PATH_SLICE)

    @property
    def path(self) -> str:
        """As it is written before `::` in an expression."""
        head = f"«{self.name}»" if "::" in self.name else self.name
        if not (head[0].isalpha() or head[0] == "«"):
            return f"<{self}>"
        return f"{head}::<{', '.join(map(str, self.arguments))}>" if self.arguments else head

    def __str__(self) -> str:
        inside = ", ".join(map(str, self.arguments))
        if self.name in (REFERENCE, MUTABLE):
            return self.name + inside
        if self.name in (SLICE, ARRAY):
            return f"[{'; '.join(map(str, self.arguments))}]"
        if self.name == TUPLE:
            return f"({inside},)" if len(self.arguments) == 1 else f"({inside})"
        if self.name == CLOSURE:
            return (
                f"Box<dyn Fn({', '.join(map(str, self.arguments[:-1]))}) -> {self.arguments[-1]}>"
            )
        if self.name == ITERATOR:
            return f"Box<dyn Iterator<Item = {inside}>>"
        head = f"«{self.name}»" if "::" in self.name else self.name
        return f"{head}<{inside}>" if inside else head


def of(name: str, *arguments: RustType) -> RustType:
    return RustType(name, arguments)


UNIT, BOOL, USIZE, BYTE, STRING = map(RustType, (TUPLE, "bool", "usize", "u8", "String"))
TEXT = of(REFERENCE, RustType("str"))
BYTES = of(REFERENCE, of(SLICE, BYTE))


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()
