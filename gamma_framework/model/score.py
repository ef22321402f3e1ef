"""The two scores. Every surface takes its counts from here."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from fractions import Fraction

from attrs import frozen

from gamma_framework.model.verdict import Outcome


@frozen
class Score:
    """How many mutants had each outcome."""

    counts: Mapping[Outcome, int]

    @classmethod
    def of(cls, outcomes: Iterable[Outcome]) -> "Score":
        seen = Counter(outcomes)
        return cls({outcome: seen[outcome] for outcome in Outcome})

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


def percent(score: Fraction | None) -> str:
    """Rounds down, so that a score never reads as meeting a gate that it misses."""
    return "n/a" if score is None else f"{math.floor(score * 10) / 10:.1f}%"
