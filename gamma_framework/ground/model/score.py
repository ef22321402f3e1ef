"""The two scores. Every surface takes its counts from here."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from fractions import Fraction

from attrs import frozen

from gamma_framework.ground.model.verdict import Outcome, Verdict


@frozen
class Score:
    """How many mutants had each outcome."""

    counts: Mapping[Outcome, int]
    cfg_false: int = 0
    """How many of the `notbuilt` mutants are in code whose `cfg` is false."""

    @classmethod
    def of(cls, outcomes: Iterable[Outcome]) -> "Score":
        seen = Counter(outcomes)
        return cls({outcome: seen[outcome] for outcome in Outcome})

    @classmethod
    def of_verdicts(cls, verdicts: Iterable[Verdict]) -> "Score":
        """Unlike `of`, this can tell code whose `cfg` is false from an unjudged mutant."""
        seen = list(verdicts)
        cfg_false = sum(v.outcome is Outcome.NOTBUILT and not v.unjudged for v in seen)
        return cls(cls.of(verdict.outcome for verdict in seen).counts, cfg_false)

    @property
    def killed(self) -> int:
        return self.counts[Outcome.KILLED]

    @property
    def judged(self) -> int:
        return self.killed + sum(n for outcome, n in self.counts.items() if outcome.undetected)

    @property
    def reached(self) -> int:
        return self.judged - self.counts[Outcome.UNCOVERED]

    @property
    def effective(self) -> Fraction | None:
        """Per cent of the judged mutants that were killed; `None` when none was judged."""
        return Fraction(100 * self.killed, self.judged) if self.judged else None

    @property
    def tested(self) -> Fraction | None:
        """The same, among the mutants that some test reaches."""
        return Fraction(100 * self.killed, self.reached) if self.reached else None

    @property
    def unjudged(self) -> int:
        """The mutants that are `flaky`, `pending`, or `notbuilt` without a false `cfg`."""
        outcomes = (Outcome.FLAKY, Outcome.PENDING, Outcome.NOTBUILT)
        return sum(self.counts.get(outcome, 0) for outcome in outcomes) - self.cfg_false

    @property
    def least_effective(self) -> Fraction | None:
        """The effective score if every unjudged mutant survived. Gates use this."""
        total = self.judged + self.unjudged
        return Fraction(100 * self.killed, total) if total else None

    @property
    def least_tested(self) -> Fraction | None:
        """The tested score if every unjudged mutant survived. Gates use this."""
        total = self.reached + self.unjudged
        return Fraction(100 * self.killed, total) if total else None

    @property
    def caveat(self) -> str:
        """Words to show beside the scores; empty if no mutant is unjudged."""
        if not self.unjudged:
            return ""
        return (
            f"{self.unjudged:,} unjudged, so gates use {percent(self.least_effective)} effective "
            f"({self.killed:,} of {self.judged + self.unjudged:,})"
        )


def percent(score: Fraction | None) -> str:
    """Rounds down, so that a score never reads as meeting a gate that it misses."""
    return "n/a" if score is None else f"{math.floor(score * 10) / 10:.1f}%"
