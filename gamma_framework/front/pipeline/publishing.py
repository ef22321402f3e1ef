"""What a campaign tells the user before it builds, and what it does with its report."""

from collections.abc import Callable
from pathlib import Path

from attrs import evolve

from gamma_framework.front.pipeline.past_runs import PastRuns
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.events import Caution, Listener, Status
from gamma_framework.ground.model.mutant import UNDO, Population
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.text import counted
from gamma_framework.ground.model.verdict import Outcome
from gamma_framework.ground.registry.plugins import Registry
from gamma_framework.ground.settings.options import Control, Select
from gamma_framework.results.analysis import analysed
from gamma_framework.results.case_places import case_places, reader_of
from gamma_framework.results.gates import enforce
from gamma_framework.rust.plan.checkpoint import discard_checkpoint


def announce(population: Population, select: Select, emit: Listener) -> None:
    undone = sum(mutant.mutator == UNDO for mutant in population.mutants)
    found, files = len(population.mutants) - undone, len(population.files)
    more = f", and {counted(undone, 'change')} to undo" if undone else ""
    emit(Status("Found", f"{counted(found, 'mutant')} in {counted(files, 'file')}{more}"))
    for note in population.notes:
        emit(Caution(note))
    if not found and select.only_survivors and select.since is None and select.in_diff is None:
        raise CampaignError("no survivor is left to judge", help="`gamma run` judges them all")


def analyse(report: Report, root: Path, registry: Registry) -> Report:
    return analysed(
        evolve(report, test_places=case_places(report.tests, reader_of(root))), registry
    )


def publish_and_gate(
    report: Report,
    publish: Callable[[Report], None],
    past_runs: PastRuns,
    control: Control,
    cache: Path,
    is_interrupted: bool,
) -> None:
    publish(report)
    past_runs.record(report)
    if is_interrupted:
        raise KeyboardInterrupt
    # A campaign with pending mutants can still be resumed.
    if not report.score.counts[Outcome.PENDING]:
        discard_checkpoint(cache)
    try:
        past_runs.update_hints_file()
    finally:
        enforce(report, control)
