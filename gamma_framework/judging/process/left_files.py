"""Names the files that a trial left for a later test to find."""

import os
from pathlib import Path

from attrs import evolve

from gamma_framework.ground.model.trial import Evidence
from gamma_framework.ground.model.writes import Writes

_MOST_TEMPORARY = 16


def names_of_left_files(writes: Writes, temporary: Path | None) -> set[str]:
    """`temporary` is the trial's own `TMPDIR`, unless that is as it was given."""
    paths = [*writes.changed, *filter(os.path.lexists, writes.created)]
    if temporary:
        try:
            entries = sorted(entry.name for entry in temporary.iterdir())
        except OSError:
            entries = []
        # With no entry to name, the test has removed the folder itself or changed its mode.
        paths += entries[:_MOST_TEMPORARY] or ["."]
    return {f"file {path}" for path in paths}


def with_files_in_workspace(evidence: Evidence) -> Evidence:
    return evolve(evidence, left_files=True, left_state=(*evidence.left_state, "workspace"))
