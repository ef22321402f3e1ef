"""The ways in which Gamma's build departs from the user's, only for speed or safety."""

from enum import StrEnum
from pathlib import Path

from attrs import frozen


class Difference(StrEnum):
    """Each value says what holds once the difference is removed."""

    NO_DEBUG_INFORMATION = "debug information is on"
    LINKS_TO_IGNORED_FILES = "more ignored files are copied"
    TARGET_OUTSIDE_COPY = "plain edits are built inside the copy"


class DifferenceRemovedError(Exception):
    """The copy must be prepared and built again."""


@frozen
class Differences:
    """One that a test could not pass with stays removed, until the cache is cleaned."""

    _folder: Path

    def has(self, difference: Difference) -> bool:
        return not self._mark(difference).exists()

    def remove(self, difference: Difference) -> None:
        self._mark(difference).touch()

    def _mark(self, difference: Difference) -> Path:
        return self._folder / f"without-{difference.name.lower()}"
