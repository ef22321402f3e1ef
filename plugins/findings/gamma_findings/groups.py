"""Mutants with one cause, and the finding that they become."""

import math
from collections.abc import Sequence
from typing import Literal

from attrs import Factory, define, frozen

from gamma_findings.code import Item, Placed
from gamma_framework.api import CaseId, Finding, finding_id

_OPENINGS = {"input": "An input is missing: ", "assertion": "An assertion is missing: ", "": ""}
_MASKED = " If later code masks it, that takes another input."


@frozen
class Cause:
    name: str
    missing: Literal["input", "assertion", ""]
    weight: float
    """How likely a new test is to detect one such mutant, and to be worth having."""
    minor: bool = False


NEVER_CALLED = Cause("function-never-called", "input", 1.0)
NEVER_TAKEN = Cause("branch-never-taken", "input", 1.0)
NO_ERROR = Cause("error-never-provoked", "input", 0.9)
NO_FAILURE = Cause("error-never-provoked", "input", 0.45)
"""For a `?`, which often passes on an error that cannot occur."""
BOUNDARY = Cause("boundary-never-met", "input", 0.6)
SAME_VALUE = Cause("value-never-varied", "input", 0.6)
RESULT = Cause("result-never-checked", "assertion", 0.9)
PRIVATE_RESULT = Cause("result-never-checked", "", 0.45)
"""Later code may mask the change, here and for `VALUE` and `BRANCH`, so no assertion may see it."""
ERROR = Cause("error-never-checked", "assertion", 0.9)
VALUE = Cause("value-never-checked", "", 0.45)
BRANCH = Cause("branch-never-checked", "", 0.25)
SAME_RESULT = Cause("result-never-changed", "input", 0.25)
EQUIVALENT = Cause("likely-equivalent", "", 0.1, minor=True)
RUNAWAY = Cause("test-never-ends", "", 0.1)
UNKNOWN = Cause("unknown", "", 0.1)


@define(eq=False)
class Group:
    item: Item
    cause: Cause
    anchor: str
    """The code that sets it apart from the item's other groups of this cause."""
    advice: str
    """It follows the opening words of its cause."""
    mutants: list[Placed] = Factory(list)
    """The first is shown."""
    near: Sequence[Placed] = ()
    """Mutants whose tests come closest, if no test reaches its own."""

    def _elsewhere(self) -> str:
        """The advice of such a group is about its first mutant alone."""
        first = self.mutants[0].mutant.start.line
        others = sorted({each.mutant.start.line for each in self.mutants} - {first})
        if not others or self.cause not in (NO_FAILURE, ERROR, VALUE, BRANCH, SAME_VALUE):
            return ""
        lines = ", ".join(map(str, others[:6])) + ", ..." * (len(others) > 6)
        return f" The same gap is on line{'s' * (len(others) > 1)} {lines}."

    def finding(self, test: CaseId | None) -> Finding:
        cause = self.cause
        # Many mutants on one line are one gap, so lines count for more than mutants.
        lines = len({(each.mutant.file, each.mutant.start.line) for each in self.mutants})
        masked = _MASKED if cause in (VALUE, BRANCH) else ""
        advice = _OPENINGS[cause.missing] + self.advice + masked + self._elsewhere()
        return Finding(
            finding_id(self.item.file, self.item.path, cause.name, "".join(self.anchor.split())),
            tuple(each.mutant.id for each in self.mutants),
            cause.name,
            advice[:1].upper() + advice[1:],
            cause.missing,
            test,
            cause.minor,
            cause.weight * math.sqrt(lines * len(self.mutants)),
        )
