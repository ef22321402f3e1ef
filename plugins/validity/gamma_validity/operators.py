"""The operators that the standard library defines between its own types.

The orphan rule lets no other crate add to these, so what is missing here cannot compile.
"""

from gamma_framework.api import Type

INTEGER = "integer"
ARITHMETIC = frozenset({"+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"})

_KINDS = {
    "{integer}": INTEGER,
    **dict.fromkeys(("f32", "f64", "{float}"), "float"),
    **dict.fromkeys(("String", "str"), "text"),
    **dict.fromkeys(("Instant", "SystemTime"), "moment"),
    **dict.fromkeys(("*const", "*mut"), "pointer"),
    **dict.fromkeys(("HashSet", "BTreeSet"), "set"),
    **{name: name for name in ("bool", "char", "Duration")},
}
_BINARY = {
    (INTEGER, INTEGER): ARITHMETIC,
    ("float", "float"): {"+", "-", "*", "/", "%"},
    ("bool", "bool"): {"&", "|", "^"},
    ("text", "text"): {"+"},
    ("set", "set"): {"-", "&", "|", "^"},
    ("moment", "moment"): {"-"},
    ("moment", "Duration"): {"+", "-"},
    ("Duration", "Duration"): {"+", "-"},
    ("Duration", INTEGER): {"*", "/"},
    (INTEGER, "Duration"): {"*"},
}


def kind_of(type_: Type) -> str | None:
    """The group of types that have the same operators; `None` for a type outside the table."""
    inner = type_.referent
    return INTEGER if inner.integers is not None else _KINDS.get(inner.std or "")


def has_binary(left: Type, symbol: str, right: Type) -> bool:
    """`False` only if it is certain."""
    first, second = kind_of(left), kind_of(right)
    return first is None or second is None or symbol in _BINARY.get((first, second), ())


def has_unary(symbol: str, type_: Type) -> bool:
    """`False` only if it is certain."""
    kind, values = kind_of(type_), type_.referent.integers
    if symbol == "-":
        return values.start < 0 if values is not None else kind in (None, INTEGER, "float")
    return symbol != "!" or kind in (None, INTEGER, "bool")
