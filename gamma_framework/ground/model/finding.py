"""Undetected mutants, grouped by the test that would detect them."""

import re
from typing import Literal

import blake3
from attrs import frozen

from gamma_framework.ground.model.suite import CaseId

UNKNOWN = "unknown"
FINDING_ID = re.compile(r"f-[0-9a-f]{8}")


@frozen
class CasePlace:
    """Where a test is written."""

    file: str
    """Relative to the workspace root."""
    line: int


@frozen
class Finding:
    """Undetected mutants that one test would probably detect."""

    id: str
    """From `finding_id`."""
    mutants: tuple[str, ...]
    """Their ids. The first is the one to show."""
    cause: str
    """A short name, such as `branch-never-taken`. It is `unknown` if there is no evidence."""
    advice: str
    """What to write, in a sentence or two. Code is in backticks."""
    missing: Literal["input", "assertion", ""] = ""
    """What the tests lack, if the evidence shows it."""
    test: CaseId | None = None
    """The nearest test to extend. `Report.test_places` may say where it is."""
    minor: bool = False
    """Whether it is seldom worth a test. Such findings come last, and are folded away."""
    weight: float = 1.0
    """A heavier finding comes first. One mutant of a real gap weighs about 1."""
    inherited: bool = False
    """Whether all its mutants are. Gamma sets this, and puts such findings after the new ones."""


def finding_id(*parts: str) -> str:
    """The same parts give the same id. Choose those that outlast edits, so no line number."""
    key = "".join(f"{len(part)}:{part}" for part in parts)
    return f"f-{blake3.blake3(key.encode(errors='replace')).hexdigest(4)}"
