"""Types as values, and what is known of the standard library's."""

from enum import StrEnum

from attrs import field, frozen

from gamma_framework.ground.syntax.tree import Node

_WIDTHS = {"8": 8, "16": 16, "32": 32, "64": 64, "128": 128, "size": 64}
INTEGERS = {f"u{name}": range(2**bits) for name, bits in _WIDTHS.items()} | {
    f"i{name}": range(-(2 ** (bits - 1)), 2 ** (bits - 1)) for name, bits in _WIDTHS.items()
}
FLOATS = frozenset({"f32", "f64"})
PRIMITIVES = frozenset({*INTEGERS, *FLOATS, "bool", "char", "str"})
PRELUDE = PRIMITIVES | {"Option", "Result", "Vec", "String", "Box", "Default"}
PRELUDE |= {"Iterator", "IntoIterator", "DoubleEndedIterator", "ExactSizeIterator"}

SEQUENCES = frozenset({"Vec", "VecDeque", "LinkedList", "BinaryHeap", "HashSet", "BTreeSet"})
MAPS = frozenset({"HashMap", "BTreeMap"})
POINTERS = frozenset({"Box", "Rc", "Arc"})
ALWAYS_DEFAULT = frozenset(
    {*(PRIMITIVES - {"str"}), *SEQUENCES, *MAPS, "Option", "String", "PathBuf", "OsString"}
    | {"CString", "Duration", "PhantomData", "Weak", "OnceCell", "OnceLock", "RandomState"}
    | {"DefaultHasher", "Condvar", "AtomicBool", *(f"Atomic{name.title()}" for name in INTEGERS)}
)
DEFAULT_IF_CONTENTS_ARE = frozenset(
    {*POINTERS, "tuple", "Cell", "RefCell", "UnsafeCell", "Mutex", "RwLock", "Wrapping"}
    | {"Saturating", "Reverse", "ManuallyDrop", "Range", "Cursor"}
)
NON_ZERO = frozenset({"NonZero", *(f"NonZero{name.title()}" for name in INTEGERS)})
KNOWN = PRELUDE | ALWAYS_DEFAULT | (DEFAULT_IF_CONTENTS_ARE - {"tuple"}) | NON_ZERO | {"Cow"}


class Origin(StrEnum):
    """Where a type is defined."""

    STD = "std"
    """The language or its standard library."""
    LOCAL = "local"
    GENERIC = "generic"
    UNKNOWN = "unknown"
    """Another crate, a macro, or anything else that the package's source does not show."""


@frozen
class Type:
    """A type or a trait bound, with imports, aliases and `Self` resolved."""

    name: str
    """The last segment of its path, or one of `&`, `&mut`, `*const`, `*mut`, `tuple`, `slice`,
    `array`, `impl`, `dyn` and `!`. The bounds of `impl` and `dyn` are their `arguments`."""
    arguments: "tuple[Type, ...]" = ()
    origin: Origin = Origin.STD
    bindings: "tuple[tuple[str, Type], ...]" = ()
    """Associated types, as in `Iterator<Item = u8>`."""
    length: int | None = None
    """An array's, if it is a literal."""
    declarations: tuple[Node, ...] = field(default=(), repr=False)
    """A generic's parameter, or a local type's item: several if the path could mean several."""
    spelling: str = field(default="", eq=False)
    """A path that names it where it is written, without arguments. Empty inside an alias."""

    @property
    def std(self) -> str | None:
        """Its name if it is the standard type of that name, and not a namesake."""
        return self.name if self.origin is Origin.STD else None

    @property
    def integers(self) -> range | None:
        """The values of a primitive integer type."""
        return INTEGERS.get(self.std or "")

    @property
    def is_number(self) -> bool:
        """Whether it is a primitive integer or float."""
        return self.std in INTEGERS or self.std in FLOATS

    @property
    def referent(self) -> "Type":
        """The type behind any references."""
        return self.argument(0).referent if self.std in ("&", "&mut") else self

    def argument(self, index: int) -> "Type":
        return self.arguments[index] if index < len(self.arguments) else UNKNOWN

    def mentions(self, name: str) -> bool:
        """Whether a type of this name is anywhere among its arguments and bindings."""
        parts = (*self.arguments, *(bound for _, bound in self.bindings))
        return any(part.name == name or part.mentions(name) for part in parts)


UNKNOWN = Type("_", origin=Origin.UNKNOWN)
UNIT = Type("tuple")
BOOL = Type("bool")
USIZE = Type("usize")
