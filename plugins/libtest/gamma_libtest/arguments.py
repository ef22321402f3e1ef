"""Splits the user's libtest arguments into those that select tests and those that affect a run."""

from collections.abc import Sequence

from attrs import frozen

_TAKE_A_VALUE = frozenset(
    {"--skip", "--test-threads", "--format", "--color", "--logfile", "--shuffle-seed", "-Z"}
)
_IGNORED = frozenset({"--ignored", "--include-ignored"})
_CHOOSE = frozenset({"--skip", "--exact"})
# Gamma sets these itself when it runs single cases, and libtest refuses a repeat.
_OURS = frozenset({"--test-threads", "--format", "--color", "--quiet", "-q"})


@frozen
class LibtestArguments:
    given: tuple[str, ...]
    filters: tuple[str, ...]
    """For listing the cases."""
    options: tuple[str, ...]
    """For running cases that are named exactly."""

    @classmethod
    def parse(cls, given: Sequence[str]) -> "LibtestArguments":
        filters: list[str] = []
        options: list[str] = []
        words = iter(given)
        for word in words:
            whole = [word, next(words, "")] if word in _TAKE_A_VALUE else [word]
            name = word.partition("=")[0]
            chooses = name in _CHOOSE or not word.startswith("-")
            if chooses or name in _IGNORED:
                filters += whole
            if not chooses and name not in _OURS:
                options += whole
        return cls(tuple(given), tuple(filters), tuple(options))

    @property
    def skips_ignored(self) -> bool:
        return _IGNORED.isdisjoint(self.options)

    @property
    def choices(self) -> tuple[str, ...]:
        """The filters that `options` does not repeat."""
        return tuple(word for word in self.filters if word not in _IGNORED)
