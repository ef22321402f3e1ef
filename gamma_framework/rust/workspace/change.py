"""What a diff has changed. Paths are from the workspace root, and may start with `../`."""

from collections.abc import Iterator, Mapping, Sequence

from attrs import frozen


@frozen
class EditedFile:
    """A Rust file. Lines count from 1."""

    path: str
    old_path: str
    before: bytes
    """Empty for a new file, as `now` is for a deleted one."""
    now: bytes
    added: frozenset[int]
    kept: Mapping[int, int]
    """For each old line that the change keeps, its number now."""

    @classmethod
    def of(
        cls,
        path: str,
        old_path: str,
        now: Sequence[bytes],
        before: Sequence[tuple[int | None, bytes]],
    ) -> "EditedFile":
        """`before` is as `FileDiff.before` gives it."""
        kept = {old: new for old, (new, _) in enumerate(before, 1) if new}
        added = frozenset(range(1, len(now) + 1)).difference(kept.values())
        old_text, text = (b"".join(x + b"\n" for x in own) for own in ([t for _, t in before], now))
        return cls(path, old_path or path, old_text, text, added, kept)

    def hunks(self) -> Iterator[tuple[range, range]]:
        """The old and the new lines of each place that differs. One of the two may be empty."""
        ends = self.before.count(b"\n") + 1, self.now.count(b"\n") + 1
        last_old = last_new = 0
        for old, new in (*self.kept.items(), ends):
            if old > last_old + 1 or new > last_new + 1:
                yield range(last_old + 1, old), range(last_new + 1, new)
            last_old, last_new = old, new


@frozen
class Change:
    files: tuple[EditedFile, ...]
    commit: str = ""
    """The commit before it, if git was asked."""
    others: tuple[str, ...] = ()
    """With a `commit`, the other files of the workspace that may differ from it."""

    @property
    def added(self) -> dict[str, frozenset[int]]:
        return {file.path: file.added for file in self.files if file.added}


def lines_around(lines: range) -> range:
    """One side of a hunk, or the lines on both sides of it if it is empty."""
    return lines or range(lines.start - 1, lines.start + 1)
