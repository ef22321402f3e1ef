"""What a campaign tells the user before it builds, and what it does with its report."""

from collections.abc import Callable
from pathlib import Path

from attrs import evolve

from gamma_framework.config.options import Control, Select
from gamma_framework.model.errors import CampaignError
from gamma_framework.model.events import Caution, Listener, Status
from gamma_framework.model.mutant import Population
from gamma_framework.model.report import Report
from gamma_framework.model.text import counted
from gamma_framework.model.verdict import Outcome
from gamma_framework.pipeline.past_runs import PastRuns
from gamma_framework.plan.checkpoint import discard_checkpoint
from gamma_framework.registry.plugins import Registry
from gamma_framework.report.analysis import analysed
from gamma_framework.report.case_places import case_places, reader_of
from gamma_framework.report.gates import enforce


def announce(population: Population, select: Select, emit: Listener) -> None:
    found, files = len(population.mutants), len(population.files)
    emit(Status("Found", f"{counted(found, 'mutant')} in {counted(files, 'file')}"))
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
) -> None:
    publish(report)
    past_runs.record(report)
    # A campaign with pending mutants can still be resumed.
    if not report.score.counts[Outcome.PENDING]:
        discard_checkpoint(cache)
    try:
        past_runs.update_hints_file()
    finally:
        enforce(report, control)
