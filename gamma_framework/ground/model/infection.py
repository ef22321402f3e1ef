"""Whether a mutant's value ever differs from the original's, going by the baseline."""

from enum import IntFlag

from attrs import frozen


class Mark(IntFlag):
    """The bits of a site's byte. `gamma_rt/runtime/src/probe.rs` sets them."""

    REACHED = 1
    LESS = 2
    EQUAL = 4
    GREATER = 8
    OPAQUE = 16
    """The operands were not two primitives in an order."""
    TRUE = 32
    FALSE = 64
    SKIPPED = 128
    """The right operand of `&&` or `||` was not read."""


@frozen
class ProbeRule:
    """What a probe can tell of one mutant."""

    infects: int
    """The marks under which its value differs."""
    decides: bool
    """Whether the value is all that it changes. If not, it may also drop a call or a panic."""
    lacking: str
    """What no test does, if none infects it."""
    doubts: int = Mark.OPAQUE.value
    """The marks under which it may differ."""

    def differs(self, marks: int) -> bool | None:
        """Whether a test with these marks infects it, or `None` if they do not say."""
        if marks & self.infects:
            return True
        return None if marks <= Mark.REACHED or marks & self.doubts else False
