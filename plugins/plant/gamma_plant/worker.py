"""Runs the test command in one copy, contained and held to its limits."""

import threading
from pathlib import Path

from gamma_framework.api import Evidence, FolderCopy, Limits
from gamma_plant.environment import launch_for
from gamma_plant.spec import Mutation, Spec
from gamma_plant.tree import EditedCopy, NotPlantedError
from gamma_plant.verdicts import PlantOutcome, PlantResult, judge


class PlantWorker:
    """One thread at a time uses it."""

    def __init__(
        self, spec: Spec, copy: FolderCopy, go_cache: Path, cancelled: threading.Event
    ) -> None:
        original = Path(spec.root)
        self._copy = copy
        self._cancelled = cancelled
        self._edits = EditedCopy(original, copy)
        self._launch = launch_for(spec.test, original, copy, go_cache)

    def attempt(self, mutation: Mutation, limits: Limits) -> tuple[PlantResult, bytes]:
        """The result, and the end of what the tests printed."""
        try:
            edit = self._edits.plant(mutation)
        except NotPlantedError as error:
            return PlantResult(PlantOutcome.COULD_NOT_MUTATE, str(error)), b""
        evidence = self.test(limits)
        result = judge(evidence)
        if result.verdict is PlantOutcome.NOT_CAUGHT and edit.is_undone():
            result = PlantResult(PlantOutcome.COULD_NOT_MUTATE, "the test command undid the edit")
        return result, evidence.output

    def test(self, limits: Limits) -> Evidence:
        evidence = self._copy.run(self._launch, limits, self._cancelled)
        self._edits.mark_used()
        return evidence
