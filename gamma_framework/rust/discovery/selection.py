"""Which files and mutants the user asked for."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence

from attrs import Factory, frozen
from pathspec import GitIgnoreSpec

from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.model.mutant import UNDO, Mutant
from gamma_framework.ground.model.shards import shard_of
from gamma_framework.ground.model.text import printable
from gamma_framework.results.origins import MutantOrigin
from gamma_framework.rust.workspace.change import Change

PlacedEdit = tuple[int, int, str, str]
"""A mutant's line, column, mutator and replacement."""


@frozen
class Glob:
    """Matches as a line of `.gitignore` at the workspace root would."""

    text: str
    _spec: GitIgnoreSpec

    @classmethod
    def parse(cls, text: str) -> "Glob":
        try:
            return cls(text, GitIgnoreSpec.from_lines([re.sub(r"^\./", "/", text)]))
        except ValueError:
            raise UsageError(f"`{text}` is not a valid glob") from None

    def matches(self, path: str) -> bool:
        return self._spec.match_file(path)


def patterns(expressions: Sequence[str], flag: str) -> list[Callable[[str], object]]:
    """Unlike `re`, `regex` reads `\\p{L}`, `[[:alpha:]]` and `(?<name>..)` as Rust does."""
    found: list[Callable[[str], object]] = []
    for text in expressions:
        import regex

        try:
            found.append(regex.compile(text).search)
        except regex.error as error:
            raise UsageError(f"`{flag} {text!r}` is not a regular expression: {error}") from None
    return found


@frozen
class Selection:
    files: Sequence[Glob] = ()
    excluded_files: Sequence[Glob] = ()
    names: Sequence[Callable[[str], object]] = ()
    excluded_names: Sequence[Callable[[str], object]] = ()
    changed: Mapping[str, frozenset[int]] | None = None
    ids: frozenset[str] | None = None
    shard: tuple[int, int] | None = None
    """An index and a count."""
    items: Mapping[str, Collection[str]] | None = None
    """By file, the paths of the items that hold `ids`, if they are all known."""
    findings: Mapping[str, Collection[str]] = Factory(dict)
    """The mutants of each finding that was named. They are among `ids`."""
    origins: Sequence[MutantOrigin] = ()
    """Those of `ids`, if they are all known."""
    change: Change | None = None
    """What `changed` comes from."""
    killed_before: Mapping[str, Collection[PlacedEdit]] = Factory(dict)
    """By file, the mutants that are taken beside `changed`, since a changed test killed them."""

    def lines_in(self, path: str) -> frozenset[int] | None:
        """The lines on which it takes mutants, if it has a diff."""
        if self.changed is None:
            return None
        others = (line for line, *_ in self.killed_before.get(path, ()))
        return self.changed.get(path, frozenset()).union(others)

    def is_changed(self, mutant: Mutant) -> bool:
        lines = range(mutant.start.line, mutant.end.line + 1)
        changed = (self.changed or {}).get(mutant.file, frozenset())
        return mutant.mutator == UNDO or not changed.isdisjoint(lines)

    def was_killed(self, mutant: Mutant) -> bool:
        edit = mutant.start.line, mutant.start.column, mutant.mutator, mutant.replacement
        return edit in self.killed_before.get(mutant.file, ())

    def takes_file(self, path: str) -> bool:
        return (
            (self.changed is None or path in self.changed or path in self.killed_before)
            and (self.items is None or path in self.items)
            and (not self.files or any(glob.matches(path) for glob in self.files))
            and not any(glob.matches(path) for glob in self.excluded_files)
        )

    def names_file(self, path: str) -> bool:
        """Whether the user asked for this very file, and not for a pattern."""
        named = (glob.text.removeprefix("./").removeprefix("/") for glob in self.files)
        return path in named or path in (self.items or ())

    @property
    def takes_few(self) -> bool:
        """Whether it selects a few mutants: by a diff, by id or by name."""
        return bool(self.names) or (self.changed, self.ids) != (None, None)

    @property
    def splits_files(self) -> bool:
        """Whether it can take some of a file's mutants and not others."""
        narrowing = (self.changed, self.ids, self.shard)
        return bool(self.names or self.excluded_names) or narrowing != (None, None, None)

    def takes(self, mutant: Mutant) -> bool:
        if self.ids is not None and mutant.id not in self.ids:
            return False
        if self.changed is not None and not self.is_changed(mutant):
            # The run that found these has applied the other options.
            return self.was_killed(mutant)
        if self.names or self.excluded_names:
            line = printable(mutant.listing)
            if self.names and not any(matches(line) for matches in self.names):
                return False
            if any(matches(line) for matches in self.excluded_names):
                return False
        return self.shard is None or shard_of(mutant.id, self.shard[1]) == self.shard[0]
