"""Flags that several commands have, and that are no setting of a campaign."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from gamma_framework.config.options import between
from gamma_framework.model.errors import UsageError

MinScore = Annotated[
    float | None, Parameter(help="Fail if the effective score is below this percentage.")
]
MaxFlaky = Annotated[int | None, Parameter(help="Fail if more mutants than this are flaky.")]


def check_range(highest: float = float("inf"), /, **flags: float | None) -> None:
    for name, value in flags.items():
        # A whole number can be too large to become a float.
        if value is not None and (wanted := between(0, highest)(min(value, 1e300))):
            raise UsageError(f"`--{name.replace('_', '-')}` must be {wanted}, not {value}")


def check_outputs(paths: Sequence[Path]) -> None:
    if len({path.resolve() for path in paths}) < len(paths):
        raise UsageError("`--json-report` and `--html-report` name the same file")
    for path in paths:
        # Output replaces its path by renaming, which must not happen to a device or a pipe.
        if path.exists() and not path.is_file():
            raise UsageError(f"cannot write a report to {path}", help="name an ordinary file")
