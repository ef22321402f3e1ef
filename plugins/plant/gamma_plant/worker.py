"""Runs the test command in one copy, contained and held to its limits."""

from pathlib import Path

from gamma_framework.api import Evidence, Limits, ScratchSpace
from gamma_plant.environment import launch_for
from gamma_plant.spec import Mutation, Spec
from gamma_plant.tree import EditedCopy, NotPlantedError
from gamma_plant.verdicts import PlantOutcome, PlantResult, judge


class PlantWorker:
    """One thread at a time uses it."""

    def __init__(self, spec: Spec, space: ScratchSpace) -> None:
        original = Path(spec.root)
        self._copy = space.copy(original)
        self._edits = EditedCopy(original, self._copy)
        self._launch = launch_for(spec.test, original, self._copy, space.folder / "go")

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
        evidence = self._copy.run(self._launch, limits)
        self._edits.mark_used()
        return evidence
