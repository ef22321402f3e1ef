"""What a search for the missing tests has found."""

from attrs import frozen


@frozen
class ClosestCall:
    """The call that came closest to showing a mutant."""

    code: str
    """Rust statements, with their arguments."""
    original: str
    mutated: str
    """This and `original` are what the last statement gave, as `Debug` prints it."""
    path: tuple[str, ...] = ()
    """The functions from the public one to the mutant's."""
    test: str = ""
    """The name of the existing test that makes this call, if one does."""


@frozen
class Search:
    """For one undetected mutant. It changes no verdict."""

    runs: int
    """How many inputs ran it."""
    changes: int
    """In how many of those it changed a value, or the path through its function."""
    call: ClosestCall | None = None
    was_seen: bool = False
    """Whether a caller could see its change in any run."""


@frozen
class SuggestedTest:
    """It compiled with no warning, passed on the plain code, and failed on each of its mutants."""

    name: str
    file: str
    """Relative to the workspace root. It may not exist yet."""
    after: str
    """The existing test that it follows. If empty, it goes at the end of the file."""
    code: str
    mutants: tuple[str, ...]
    helper: str = ""
    """A function that it calls. The file needs that once."""
