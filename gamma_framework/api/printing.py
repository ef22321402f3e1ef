"""Plain output for commands. Control characters and CI commands in the text are escaped."""

import json
import re
import sys
from collections.abc import Iterable, Sequence

from gamma_framework.ground.model.text import printable

# GitHub obeys a line that starts with `::`.
_COMMAND, _ESCAPED = re.compile(r"^(\s*)::"), r"\1\\::"


def print_lines(lines: Iterable[str]) -> None:
    """Prints each line on standard output."""
    sys.stdout.write(_safe(lines))


def print_notes(lines: Iterable[str]) -> None:
    """Prints each line on standard error."""
    sys.stdout.flush()
    sys.stderr.write(_safe(lines))


def _safe(lines: Iterable[str]) -> str:
    return "".join(f"{_COMMAND.sub(_ESCAPED, printable(line))}\n" for line in lines)


def print_patch(patch: str) -> None:
    """Prints it as any lines on a terminal. Elsewhere it is exact, as `git apply` needs."""
    if sys.stdout.isatty():
        print_lines(line.rstrip("\r") for line in patch.split("\n")[:-1])
    else:
        sys.stdout.buffer.write(patch.encode())


def print_json(document: object, *, indent: int | None = None) -> None:
    """Prints it on standard output, in one line unless there is an `indent`."""
    text = json.dumps(document, indent=indent, separators=None if indent else (",", ":"))
    # CI runners obey `##[` anywhere in a line. It can only be inside a string.
    print(text.replace("##[", "##\\u005b"))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Prints rows of equal length, with their columns aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print_lines("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def warn(notes: Iterable[str]) -> None:
    """Prints each note on standard error, after `warning:`."""
    sys.stderr.writelines(f"warning: {printable(note)}\n" for note in notes)
