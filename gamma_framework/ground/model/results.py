"""What a campaign was asked, and what it has found. A report is made of the two."""

from collections import Counter
from collections.abc import Mapping

from attrs import Factory, frozen

from gamma_framework.ground.model.mutant import MutantKind, SkippedCode
from gamma_framework.ground.model.report import Cost, Statistics
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.verdict import Verdict


@frozen
class RunDescription:
    """Describes the code that a run covers. See `Report` for the fields of the same name."""

    sources: Mapping[str, bytes]
    project: str
    prefix: str
    created: int
    shard: tuple[int, int] | None
    filtered: bool
    diffed: bool
    unselected: tuple[str, ...] | None
    selection: str = ""
    packages: tuple[str, ...] = ()
    skipped: tuple[SkippedCode, ...] = ()
    logic_lines: Mapping[str, int] = Factory(dict)
    unmutated: tuple[SkippedCode, ...] = ()
    kinds: tuple[MutantKind, ...] = tuple(MutantKind)
    notes: tuple[str, ...] = ()
    advice: Mapping[str, str] = Factory(dict)
    """By package, a note to add if it has undetected mutants."""
    narrow: bool = True
    """Whether it adds to the results of earlier runs, instead of replacing them."""
    features: tuple[str, ...] = ()
    uncompiled: tuple[SkippedCode, ...] = ()
    changed_logic: tuple[SkippedCode, ...] = ()
    """As in `Population`."""
    killed_before: frozenset[str] = frozenset()
    """The ids of the mutants that are in the run only because a changed test killed them."""
    has_other_builds: bool = False
    """Whether the run also has builds with other features."""


@frozen
class StageResults:
    """What one or more stages have found."""

    verdicts: Mapping[str, Verdict] = Factory(dict)
    """By mutant id."""
    statistics: Statistics = Statistics()
    notes: tuple[str, ...] = ()
    tests: Mapping[CaseId, str] = Factory(dict)
    costs: Mapping[CaseId, Cost] = Factory(dict)

    def __add__(self, later: "StageResults") -> "StageResults":
        """A later verdict replaces an earlier one."""
        return StageResults(
            {**self.verdicts, **later.verdicts},
            _added(self.statistics, later.statistics),
            tuple(dict.fromkeys((*self.notes, *later.notes))),
            {**self.tests, **later.tests},
            {
                **self.costs,
                **{t: _added_cost(self.costs.get(t), c) for t, c in later.costs.items()},
            },
        )


def _added_cost(first: Cost | None, later: Cost) -> Cost:
    if first is None:
        return later
    return Cost(later.baseline, round(first.sweep + later.sweep, 3), first.trials + later.trials)


def _added(first: Statistics, later: Statistics) -> Statistics:
    host = later if later.containment else first
    return Statistics(
        phases=_added_seconds(first.phases, later.phases),
        rounds=first.rounds + later.rounds,
        launches=first.launches + later.launches,
        containment=host.containment,
        sealed=host.sealed,
        memory=host.memory,
        peak_memory=max(first.peak_memory, later.peak_memory),
        jobs=later.jobs or first.jobs,
        spent=_added_seconds(first.spent, later.spent),
        spared=first.spared + later.spared,
        files=host.files,
        ignored_tests=first.ignored_tests + later.ignored_tests,
        baseline_suites=_added_seconds(first.baseline_suites, later.baseline_suites),
        lane_suites=_added_seconds(first.lane_suites, later.lane_suites),
        lane_files=dict(Counter(first.lane_files) + Counter(later.lane_files)),
    )


def _added_seconds(first: Mapping[str, float], second: Mapping[str, float]) -> dict[str, float]:
    """Seconds by name, in the order in which the names first come."""
    return {key: round(first.get(key, 0) + second.get(key, 0), 3) for key in {**first, **second}}
