"""What `list --json` prints, for either gamma."""

import json
import sys
from collections.abc import Sequence
from typing import Any

import cattrs
from attrs import frozen

from bench.corpus import Copy
from bench.errors import BenchError
from bench.limits import Limits, run_limited

GAMMA_COMMAND = (sys.executable, "-m", "gamma_framework")


@frozen
class Listed:
    id: str
    file: str
    line: int
    mutator: str
    start: int
    end: int
    original: str
    replacement: str
    shape: str = ""
    """What cargo-gamma says that the span holds."""
    prover: str = ""
    reason: str = ""

    @property
    def key(self) -> tuple[str, int, str]:
        return self.file, self.line, self.mutator

    @property
    def change(self) -> tuple[str, int, int, str]:
        return self.file, self.start, self.end, self.replacement

    def __str__(self) -> str:
        return f"{self.file}:{self.line} `{_short(self.original)}` -> `{_short(self.replacement)}`"


def _short(code: str) -> str:
    line = " ".join(code.split())
    return line if len(line) <= 70 else f"{line[:40]} ... {line[-25:]}"


@frozen
class Lister:
    command: Sequence[str]
    copy: Copy
    limits: Limits

    def records(self, *args: str) -> Any:
        out, log = self.copy.root.with_name("listing.json"), self.copy.root.with_name("listing.log")
        command = [*self.command, "list", *args, "--json"]
        # The log takes both streams, and a warning would spoil the JSON.
        ended = run_limited(
            ["sh", "-c", 'exec "$@" >"$0"', str(out), *command], self.copy, self.limits, log
        )
        if ended.status != 0:
            raise BenchError(f"`{' '.join(command)}` failed:\n{log.read_text(errors='replace')}")
        return json.loads(out.read_bytes())

    def mutants(self, *args: str) -> list[Listed]:
        records = self.records("mutants", *args)
        return [cattrs.structure(record | record["span"], Listed) for record in records]
