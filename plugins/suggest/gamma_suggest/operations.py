"""One thing that a test can do: write a literal, call a function, or look at a value."""

import re
from enum import Enum
from typing import NamedTuple

from attrs import frozen

from gamma_suggest.rust_types import MUTABLE, REFERENCE, RustType

PLACEHOLDER = re.compile(r"([@#])(\d+)")
"""`@0` is the first argument as it is passed, and `#0` is the value itself, with no `&`."""


class Access(Enum):
    OWNED = ""
    SHARED = REFERENCE
    EXCLUSIVE = MUTABLE


class Role(Enum):
    LITERAL = "literal"
    LIBRARY = "library"
    """It calls the code under test."""
    STANDARD = "standard"
    UNWRAP = "unwrap"
    """The steps that need its result are left out if it fails."""
    CHECK = "check"
    """It becomes an assertion."""


class Passed(NamedTuple):
    """A parameter or a result. A reference to text or to a slice counts as a type of its own."""

    type: RustType
    access: Access = Access.OWNED

    @classmethod
    def of(cls, kind: RustType) -> "Passed":
        if kind.name in (REFERENCE, MUTABLE) and kind.inner.is_sized:
            return cls(kind.inner, Access(kind.name))
        return cls(kind)

    def serves(self, parameter: "Passed") -> bool:
        is_enough = self.access in (Access.OWNED, parameter.access)
        return self.type == parameter.type and (is_enough or parameter.access is Access.SHARED)


@frozen(eq=False)
class Operation:
    name: str
    form: str
    """How a test writes it."""
    parameters: tuple[Passed, ...]
    result: Passed
    role: Role = Role.STANDARD
    code: str = ""
    """How the search's program writes it, if not as `form`. It may use `?` on an `Option`."""
    borrows: bool = False
    """Whether its result may refer to its arguments."""
    looks: bool = False
    """Whether it shows something of its one argument, and so is tried on every such value."""
    traits: tuple[str, ...] = ()
    """Those that have to be imported."""
    may_panic: bool = False
    """Whether its documentation says so."""
    owner: str = ""
    """The name of the type whose function it is."""
    place: tuple[str, int, int] | None = None
    """The file and the lines of its function."""
    shorter: "Operation | None" = None
    """The same with one argument less, as for a list."""
    parameter_names: tuple[str, ...] = ()
    is_program: bool = False
    helper: str = ""
    """The Rust of a function that its form calls."""
