"""The workspace's `gamma-hints.yaml`: optional for a run, and never lost to an update."""

import codecs
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from gamma_framework.ground.host.atomic import write_atomically
from gamma_framework.ground.model.digest import digest
from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.model.text import counted
from gamma_framework.ground.model.verdict import Outcome
from gamma_framework.results.hints_format import MAX_BYTES, BadHintsError, Hint, decode, encode
from gamma_framework.results.history import History

NAME = "gamma-hints.yaml"

# Another run, or one with other features, may yet kill these.
_UNJUDGED = (Outcome.PENDING, Outcome.NOTBUILT)


def read_hints(root: Path, warn: Callable[[str], None]) -> Mapping[str, Hint]:
    """By mutant id. Empty if the file is absent or bad."""
    try:
        return _read(root / NAME)[1]
    except BadHintsError as error:
        warn(f"{NAME} {error}; it is ignored, and `gamma hints --replace` rebuilds it")
        return {}


def update_hints(
    root: Path, history: History, *, replace: bool = False, dry_run: bool = False
) -> str:
    """Gives a line that says what changed."""
    path = root / NAME
    if replace and not history.records:
        raise UsageError(
            f"the cache holds no run to rebuild {NAME} from", help="run `gamma run` first"
        )
    try:
        before, old = _read(path)
    except BadHintsError as error:
        if not replace:
            raise UsageError(
                f"{path} {error}", help="`gamma hints --replace` discards it and writes a new one"
            ) from None
        before, old = None, {}

    new = _revised({} if replace else old, history, root)
    if not new and before is None and not replace:
        return f"No hints to write: the cache holds no {'kill' if history.records else 'run'}"
    content = encode(new)
    total = counted(len(new), "hint")
    if content == before:
        idle = "" if history.records else "; the cache holds no run"
        return f"{NAME} is unchanged, with {total}{idle}"
    if not dry_run:
        _write(path, content)
    added, dropped = len(new.keys() - old.keys()), len(old.keys() - new.keys())
    changed = sum(old.get(name, hint) != hint for name, hint in new.items())
    return (
        f"{'Would write' if dry_run else 'Wrote'} {total} to {NAME}: "
        f"{added:,} added, {changed:,} changed, {dropped:,} dropped"
    )


def _revised(hints: Mapping[str, Hint], history: History, root: Path) -> dict[str, Hint]:
    files = {hint.file for hint in hints.values()} | {r.file for r in history.records.values()}
    # Unlike `Path.is_file`, it answers for a name that is too long for this system.
    present = {file for file in files if os.path.isfile(root / file)}  # noqa: PTH113
    # A file that has changed since it was listed may have new mutants, with someone else's hints.
    listings = history.listings
    current = {f for f in present & listings.keys() if _digest(root / f) == listings[f].digest}
    revised = {
        name: hint
        for name, hint in hints.items()
        if name in history.records
        or not (hint.file in current and listings[hint.file].covers(name))
    }
    for name, record in history.records.items():
        if record.outcome is not Outcome.KILLED:
            if record.outcome not in _UNJUDGED:
                revised.pop(name, None)
        elif record.killer:
            # A run tries the hinted test first, so it names another only when the hint failed.
            revised[name] = Hint(record.file, record.item_path, record.killer)
    return {name: hint for name, hint in revised.items() if hint.file in present}


def _read(path: Path) -> tuple[bytes | None, dict[str, Hint]]:
    """The text, less what an editor or git on Windows adds to it, and its hints."""
    try:
        if not path.is_file():
            if path.exists():
                raise BadHintsError("is not a regular file")
            return None, {}
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadHintsError(f"cannot be read ({error.strerror})") from None
    hints = decode(content)
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n"), hints


def _write(path: Path, content: bytes) -> None:
    if len(content) > MAX_BYTES:
        raise UsageError(
            f"{path} would be larger than {MAX_BYTES >> 20} MiB, which no run reads",
            help="run `gamma clean`, judge fewer mutants, then run `gamma hints --replace`",
        )
    try:
        write_atomically(path, content)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def _digest(path: Path) -> str:
    try:
        return digest(path.read_bytes())
    except OSError:
        return ""
