"""The one record of a campaign, of which every output is a projection."""

from collections.abc import Mapping

from attrs import Factory, frozen

from gamma_framework.model.score import Score
from gamma_framework.model.suite import CaseId
from gamma_framework.model.verdict import Result


@frozen
class Statistics:
    phases: Mapping[str, float] = Factory(dict)
    """Wall seconds, in the order in which the phases ran."""
    rounds: int = 0
    """Compiler runs that the schema took, the successful one included."""
    launches: int = 0
    containment: str = ""
    sealed: bool = False
    """Whether no process could leave its trial. If not, containment was best effort."""
    memory: str = "off"
    """`kernel` or `sampled` for how ceilings were held, or else `measured` or `off`."""
    peak_memory: int = 0
    """Of any test in the baseline, in bytes."""


@frozen
class Report:
    results: tuple[Result, ...]
    sources: Mapping[str, bytes]
    tests: Mapping[CaseId, str] = Factory(dict)
    """Each test, with the root source file of its suite."""
    statistics: Statistics = Statistics()
    notes: tuple[str, ...] = ()
    min_score: float | None = None

    @property
    def score(self) -> Score:
        return Score.of(result.verdict.outcome for result in self.results)
