"""Plain output for commands. Control characters and CI commands in the text are escaped."""

import re
import sys
from collections.abc import Iterable, Sequence

from gamma_framework.ground.model.text import printable

# GitHub obeys a line that starts with `::`.
_COMMAND, _ESCAPED = re.compile(r"^(\s*)::"), r"\1\\::"


def print_lines(lines: Iterable[str]) -> None:
    """Prints each line on standard output."""
    sys.stdout.write("".join(f"{_COMMAND.sub(_ESCAPED, printable(line))}\n" for line in lines))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Prints rows of equal length, with their columns aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print_lines("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def warn(notes: Iterable[str]) -> None:
    """Prints each note on standard error, after `warning:`."""
    sys.stderr.writelines(f"warning: {printable(note)}\n" for note in notes)
