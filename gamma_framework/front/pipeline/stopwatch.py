"""Where a campaign's wall time goes. It still knows that when the campaign is stopped."""

import contextlib
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from attrs import evolve

from gamma_framework.ground.model.report import Statistics
from gamma_framework.ground.model.results import StageResults
from gamma_framework.judging.entry import Entry
from gamma_framework.rust.plan.checkpoint import Checkpoint


class Stopwatch:
    """The judge times its own phases, since they overlap. This has all the others."""

    def __init__(self) -> None:
        self._last = time.monotonic()
        self._phases = defaultdict[str, float](float)
        self.baseline_suites = defaultdict[str, float](float)
        self._lane_suites = defaultdict[str, float](float)
        self._lane_mutants: dict[str, str] = {}

    def go_on_from(self, earlier: Statistics) -> None:
        """For a resumed campaign, which may build and measure again."""
        self._phases.update({p: s for p, s in earlier.phases.items() if p in ("build", "baseline")})
        self.baseline_suites.update(earlier.baseline_suites)

    def lap(self, phase: str) -> None:
        """Adds to `phase` the time since the last phase ended."""
        before, self._last = self._last, time.monotonic()
        self._phases[phase] += self._last - before

    @contextlib.contextmanager
    def phase(self, name: str) -> Iterator[None]:
        self._last = time.monotonic()
        try:
            yield
        finally:
            self.lap(name)

    def watch_lane(self, checkpoint: Checkpoint) -> None:
        """A mutant with no guard needs a build, and any other may turn out to."""
        plan = checkpoint.plan
        files = {m.id: m.file for m in plan.mutants if m.id not in plan.known.verdicts}
        self._lane_mutants |= {n: f for n, f in files.items() if n not in plan.guards.activations}

        def add(entry: Entry) -> None:
            if entry.is_plain:
                self._lane_suites[str(entry.suite)] += entry.evidence.wall
                if entry.mutant:
                    self._lane_mutants[entry.mutant] = files[entry.mutant]

        checkpoint.file.ledger.on_entry.append(add)

    def timed(self, results: StageResults) -> StageResults:
        """With these totals in place of any that it had."""
        statistics = evolve(
            results.statistics,
            phases={**results.statistics.phases, **_rounded(self._phases)},
            baseline_suites=_rounded(self.baseline_suites),
            lane_suites=_rounded(self._lane_suites),
            lane_files=dict(Counter(self._lane_mutants.values())),
        )
        return evolve(results, statistics=statistics)


def _rounded(seconds: Mapping[str, float]) -> dict[str, float]:
    return {name: round(own, 3) for name, own in seconds.items()}
