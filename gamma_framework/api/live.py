"""A campaign that a command keeps, and has judge again after each edit. Provisional."""

from typing import Protocol

from attrs import frozen

from gamma_framework.ground.model.events import Event
from gamma_framework.ground.model.report import Report


@frozen
class Updated(Event):
    """All that is known of the project now."""

    report: Report


@frozen
class Idle(Event):
    """There is no more work until the next call of `judge`."""

    error: str = ""
    """Why the work ended early, such as a compile error. It may have several lines."""
    is_current: bool = False
    """Whether the last `Updated` has the verdicts that a fresh run would give."""


class LiveCampaign(Protocol):
    """Its listener gets `Status`, `Progress`, `Caution`, `Updated` and `Idle`, on one thread.

    It holds the project only while it works, and builds in folders of its own.
    """

    def judge(self) -> None:
        """Drops the present work, and begins to judge the files as they are. It returns at once.

        The edited functions and tests come first, and then all else that the edits can affect.
        """

    def judge_if_edited(self) -> None:
        """As `judge`, if a Rust or TOML file has changed since the last call.

        After a change to any other that no `.gitignore` names, the present work ends first.
        """

    def cancel(self) -> None:
        """Drops the present work, and returns once another run can use the project."""
