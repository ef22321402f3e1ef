"""Has rustfmt lay out new tests as the project's own are."""

import os
import subprocess
import textwrap
from collections.abc import Sequence
from pathlib import Path

_BETWEEN = "// gamma: next"
_SECONDS = 60


def formatted(items: Sequence[tuple[str, int]], folder: Path, edition: str) -> list[str] | None:
    """Each has its code, and the number of modules around it. `None` if rustfmt cannot be run.

    rustfmt finds the project's settings from `folder`.
    """
    # rustfmt leaves a statement as it is if one of its strings is too long for a line.
    indented = ((textwrap.indent(code, "    " * depth), depth) for code, depth in items)
    nested = (
        "mod m {\n" * depth + f"{_BETWEEN}\n{code}\n{_BETWEEN}\n" + "}\n" * depth
        for code, depth in indented
    )
    command = [
        os.environ.get("RUSTFMT", "rustfmt"),
        f"--edition={edition}",
        "--config=newline_style=Unix",
    ]
    try:
        done = subprocess.run(
            command,
            input="".join(nested).encode(),
            capture_output=True,
            cwd=folder,
            timeout=_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    found: list[str] = [""]
    for line in done.stdout.decode().split("\n"):
        if line.strip() == _BETWEEN:
            found.append("")
        else:
            found[-1] += line + "\n"
    return found[1::2] if len(found) == 2 * len(items) + 1 else None
