"""Plain output for the commands that only list things."""

import json
import re
import sys
from collections.abc import Iterable, Sequence

from gamma_framework.model.text import printable

# GitHub obeys a line that starts with `::`.
_COMMAND, _ESCAPED = re.compile(r"^(\s*)::"), r"\1\\::"


def print_lines(lines: Iterable[str]) -> None:
    sys.stdout.write("".join(f"{_COMMAND.sub(_ESCAPED, printable(line))}\n" for line in lines))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print_lines("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def warn(notes: Iterable[str]) -> None:
    sys.stderr.writelines(f"warning: {printable(note)}\n" for note in notes)
