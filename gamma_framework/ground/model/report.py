"""The one record of a campaign, of which every output is a projection."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import islice

from attrs import Factory, frozen

from gamma_framework.ground.model.finding import CasePlace, Finding
from gamma_framework.ground.model.mutant import ID_SCHEME, MutantKind, SkippedCode
from gamma_framework.ground.model.score import Score
from gamma_framework.ground.model.suggestion import ClosestCall, Search, SuggestedTest
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.text import counted
from gamma_framework.ground.model.trend import TrendPoint
from gamma_framework.ground.model.verdict import Outcome, Result

_NAMED = 10


@frozen
class Statistics:
    """How a campaign ran, and what it cost."""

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
    jobs: int = 0
    spent: Mapping[str, float] = Factory(dict)
    """Seconds of trials, summed over the jobs, by the outcome of their mutant."""
    spared: int = 0
    """Mutants that survived with no launch, because they never changed a value."""
    files: str = ""
    """`protected`, `partly protected` or `unprotected`, for files outside the scratch space."""
    ignored_tests: int = 0
    """The tests that are marked as ignored, and so did not judge."""
    baseline_suites: Mapping[str, float] = Factory(dict)
    """By suite, the seconds of its trials in the baseline. One that was stopped counts too."""
    lane_suites: Mapping[str, float] = Factory(dict)
    """The same for the trials of plain edits that ended."""
    lane_files: Mapping[str, int] = Factory(dict)
    """By file, how many mutants had a build of their own, or were waiting for one."""


@frozen
class Cost:
    """Of one test, in seconds."""

    baseline: float
    sweep: float = 0.0
    """Of all the trials in which it met a mutant that ended. A batch is split by baseline time."""
    trials: int = 0


@frozen(order=True)
class Slice:
    """A shard that went into a merge."""

    index: int
    count: int
    filtered: bool


@frozen
class Stamp:
    """When a report last held a mutant, and when it last got a verdict, if it ever did."""

    seen: int
    judged: int | None
    features: tuple[str, ...] = ()
    """Those of the report that gave the verdict."""


@frozen
class Run:
    """A campaign that gave a merged report some of its verdicts."""

    created: int
    statistics: Statistics
    notes: tuple[str, ...]


@frozen
class Ledger:
    """What a merged report keeps of its inputs, to be gated or merged again. Times are in ms."""

    stamps: Mapping[str, Stamp]
    """By mutant id."""
    read: Mapping[str, int]
    """By file, when the text in `sources` was last read."""
    listed: Mapping[str, int]
    """By file, when all its mutants were last listed; 0 if they never were."""
    swept: int = 0
    """The same for every other file: when it was last known not to exist."""
    shards: tuple[Slice, ...] = ()
    excluded: tuple[str, ...] = ()
    """The inputs that were left out because of their id scheme."""
    runs: tuple[Run, ...] = ()

    @property
    def missing_inputs(self) -> list[str]:
        """Why the merged report is incomplete: missing shards, and inputs that were left out."""
        left_out = (f"{name} was left out of the merge" for name in self.excluded)
        return [*_missing_shards(self.shards), *left_out]


def _missing_shards(shards: Sequence[Slice]) -> Iterator[str]:
    counts = sorted({shard.count for shard in shards})
    if len(counts) > 1:
        yield f"the inputs disagree about the shard count: {', '.join(map(str, counts))}"
    elif counts:
        (count,) = counts
        # A filtered shard is only part of the slice that an unfiltered set of shards needs.
        every = {shard.index for shard in shards}
        present = {shard.index for shard in shards if not shard.filtered} or every
        if missing := count - len(present):
            named = ", ".join(islice((str(n) for n in range(count) if n not in present), _NAMED))
            named += f" and {missing - _NAMED:,} more" * (missing > _NAMED)
            why = " (a filtered shard does not count beside unfiltered ones)" * (every != present)
            if missing == 1:
                yield f"shard {named} of {count} is missing{why}"
            else:
                yield f"shards {named} of {count} are missing{why}"


@frozen
class Estimate:
    """How many of the mutants that a time budget left pending would be killed, from a sample."""

    fewest_killed: int
    most_killed: int
    covers_changes: bool
    """Whether every mutant of changed code was judged."""


@frozen
class UndoneChange:
    """A part of a diff that was undone to see if a test fails. It is in no score."""

    file: str
    line: int
    item: str
    """The path of its function or constant, if it is in one."""
    new: str
    """The lines that the change has there. The first is at `line`."""
    old: str
    outcome: Outcome
    killer: str = ""

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def finding(self) -> str:
        """What to say of it, if it is untested."""
        where = f"in `{self.item}`: " if self.item else ""
        if self.outcome.undetected:
            return f"{where}no test tells the old code from the new"
        return f"{where}it is not known whether a test tells the old code from the new"

    @property
    def is_untested(self) -> bool:
        """Whether no test is known to tell the old code from the new. A hang does tell."""
        return self.outcome not in (Outcome.KILLED, Outcome.TIMEOUT, Outcome.OUTOFMEM)


@frozen
class Report:
    """Every mutant's verdict, with the source files by path."""

    results: tuple[Result, ...]
    sources: Mapping[str, bytes]
    tests: Mapping[CaseId, str] = Factory(dict)
    """Each test, with the root source file of its suite."""
    statistics: Statistics = Statistics()
    notes: tuple[str, ...] = ()
    min_score: float | None = None
    costs: Mapping[CaseId, Cost] = Factory(dict)
    project: str = ""
    """The name of the workspace's folder."""
    prefix: str = ""
    """From the top of the repository to the workspace root: empty, or a path that ends in `/`."""
    created: int = 0
    """When the source was read, in milliseconds since 1970."""
    shard: tuple[int, int] | None = None
    """An index from 0, and a count."""
    filtered: bool = False
    """Whether anything but the shard narrowed the mutants of the files in `sources`."""
    diffed: bool = False
    """Whether a diff chose the mutants, so that having none is no failure."""
    unselected: tuple[str, ...] | None = None
    """The workspace's source files that are not in `sources`, if every package was read."""
    id_scheme: str = ID_SCHEME
    ledger: Ledger | None = None
    """Only a merged report has one."""
    selection: str = ""
    """The options that narrowed the run, if any did."""
    packages: tuple[str, ...] = ()
    """The members that Cargo was given, which decide the features. Early reports have none."""
    skipped: tuple[SkippedCode, ...] = ()
    logic_lines: Mapping[str, int] = Factory(dict)
    """By file, how many lines hold code that runs. Only for the files that were read whole."""
    unmutated: tuple[SkippedCode, ...] = ()
    """Those of these lines that got no mutant."""
    kinds: tuple[MutantKind, ...] = tuple(MutantKind)
    """The kinds of mutant that its run selected."""
    findings: tuple[Finding, ...] = ()
    """In rank order. Each undetected mutant is in exactly one."""
    test_places: Mapping[CaseId, CasePlace] = Factory(dict)
    """For the tests that were found in the source."""
    features: tuple[str, ...] = ()
    """For each build, Cargo's options for its features. Early reports have none."""
    uncompiled: tuple[SkippedCode, ...] = ()
    """The shipped code that each build left out, in the files that were read whole."""
    undone: tuple[UndoneChange, ...] = ()
    searches: Mapping[str, Search] = Factory(dict)
    """By mutant id. This and the next come from `gamma suggest`."""
    suggestions: tuple[SuggestedTest, ...] = ()
    trend: tuple[TrendPoint, ...] = ()
    """The stored runs of the whole project, oldest first."""

    def suggestions_for(self, finding: Finding) -> list[SuggestedTest]:
        """The tests that kill any of its mutants."""
        return [
            test for test in self.suggestions if not {*test.mutants}.isdisjoint(finding.mutants)
        ]

    def closest_call(self, finding: Finding) -> ClosestCall | None:
        """For the first of its mutants that has one."""
        found = (self.searches[name].call for name in finding.mutants if name in self.searches)
        return next(filter(None, found), None)

    def members(self) -> dict[str, list[Result]]:
        """By the id of each finding, the results of its mutants, in the finding's order."""
        results = {result.mutant.id: result for result in self.results}
        return {f.id: [results[name] for name in f.mutants] for f in self.findings}

    estimate: Estimate | None = None
    """Only a run that its time budget stopped has one."""

    @property
    def interval(self) -> tuple[Fraction, Fraction] | None:
        """With an `estimate`: the effective score's lower end, which gates use, and its upper."""
        score = self.score
        if self.estimate is None or not score.unjudged:
            return None
        others, total = (
            score.unjudged - score.counts[Outcome.PENDING],
            score.judged + score.unjudged,
        )
        ends = self.estimate.fewest_killed, self.estimate.most_killed + others
        low, high = (Fraction(100 * (score.killed + more), total) for more in ends)
        return low, high

    @property
    def untested_changes(self) -> list[UndoneChange]:
        return [change for change in self.undone if change.is_untested]

    @property
    def gaps_of_change(self) -> str:
        """For a diff, such as `2 new survivors, 1 inherited`. It is empty if there are none."""
        missed = [r.verdict.inherited for r in self.results if r.verdict.outcome.undetected]
        parts = [counted(missed.count(False), "new survivor")] if missed else []
        parts += [f"{sum(missed):,} inherited"] if any(missed) else []
        if untested := len(self.untested_changes):
            parts.append(counted(untested, "untested change"))
        return ", ".join(parts)

    @property
    def uncompiled_code(self) -> str:
        """How much is in `uncompiled`, in words."""
        lines, files = sum(c.count for c in self.uncompiled), {c.file for c in self.uncompiled}
        where = f"{counted(lines, 'line')} in {counted(len(files), 'file')}"
        return f"{where}, for other features or platforms, in no score"

    @property
    def score(self) -> Score:
        return Score.of_verdicts(result.verdict for result in self.results)
