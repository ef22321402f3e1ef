"""Exit statuses, and the failures that users see as one message."""

import difflib
from collections.abc import Iterable
from enum import IntEnum


class Exit(IntEnum):
    PASSED = 0
    USAGE = 1
    GATE = 2
    UNTRUSTWORTHY = 3
    INTERNAL = 70
    INTERRUPTED = 130


class GammaError(Exception):
    """What happened, the evidence for it (`detail`), and what to do next (`help`)."""

    status: int = Exit.UNTRUSTWORTHY
    """The exit status."""

    def __init__(self, message: str, *, detail: str = "", help: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.detail = detail
        self.help = help


class UsageError(GammaError):
    """The command line, the configuration or the installation is wrong."""

    status = Exit.USAGE


class NotAReportError(UsageError):
    """The file is valid JSON that another program wrote."""


class CampaignError(GammaError):
    """The campaign cannot give an answer that deserves trust."""


def suggestion(word: str, valid: Iterable[str], closeness: float = 0.5) -> str:
    """A help line that names the nearest valid word, or nothing when none is near."""
    nearest = difflib.get_close_matches(word, sorted(valid), n=1, cutoff=closeness)
    return f"did you mean `{nearest[0]}`?" if nearest else ""
