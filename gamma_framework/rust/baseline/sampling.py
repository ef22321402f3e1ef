"""Runs tests with no mutant before any has been judged, and tries again those that fail."""

import re
from collections.abc import Iterable, Iterator, Sequence

from attrs import evolve, frozen

from gamma_framework.api import RetryingHarness
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.infection import Mark
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.trial import Evidence, Limits, Need, Stop
from gamma_framework.judging.cases import RunnableSuite
from gamma_framework.judging.conditions import Company, Conditions, Fidelity
from gamma_framework.judging.entry import Entry
from gamma_framework.judging.ledger import Ledger
from gamma_framework.judging.requests import Request, Task
from gamma_framework.judging.scheduler import Scheduler
from gamma_framework.judging.thresholds import TRIES

_MARK = re.compile(b"[^\0]")

OPTIONAL_NEEDS = Need.LARGE_STACK | Need.SHRINKING | Need.USER_ENVIRONMENT | Need.ALL_FILES
"""A test gets these only if it fails without them."""


@frozen
class Sample:
    """One run with no mutant."""

    runnable: RunnableSuite
    case: CaseId
    passed: bool
    sites: frozenset[int]
    marks: dict[int, int]
    """For the sites whose probe saw something."""
    evidence: Evidence
    failed: tuple[str, ...]
    """The tests that it reported as failed."""
    trace: bytes | None = None
    """As `Case.trace`."""


@frozen
class Sampler:
    _scheduler: Scheduler
    _limits: Limits
    _site_count: int = 0
    _traces: bool = False
    _build: Fidelity = Fidelity.GUARDED
    _counts: bool = True

    @property
    def ledger(self) -> Ledger:
        return self._scheduler.ledger

    def run_suites(self, runnables: Sequence[RunnableSuite]) -> list[Sample]:
        """Runs the tests as Cargo does: each suite whole, and one after another."""
        wholes = [self._request(r, "", Company.ALONE) for r in runnables if not r.suite.separate]

        def in_order() -> Task[list[Sample]]:
            first, samples = [], []
            for request in wholes:
                seen = yield evolve(request, leads=request is not wholes[-1])
                first.append(seen)
            for request, seen in zip(wholes, first, strict=True):
                samples.append((yield from _after_retries(request, seen)))
            return samples

        (samples,) = self._scheduler.run([in_order()])
        separate = ((own, n) for own in runnables if own.suite.separate for n in own.suite.cases)
        return samples + self.each(separate)

    def each(self, cases: Iterable[tuple[RunnableSuite, str]]) -> list[Sample]:
        return list(self._scheduler.run(_sampled(self._request(*case)) for case in cases))

    def in_pairs(self, cases: Iterable[tuple[RunnableSuite, str]]) -> Iterator[Sample]:
        """Runs each test twice at the same time, which shows whether it disturbs itself."""
        traced = range(self._site_count if self._traces else 0)
        return self._scheduler.run(
            _sampled(evolve(self._request(*case), paired=is_first, traced=traced))
            for case in cases
            for is_first in (True, False)
        )

    def passes(self, sample: Sample, needs: Need = Need.NOTHING, counts: bool = False) -> bool:
        """Whether its test passes by itself."""
        request = self._request(sample.runnable, sample.case.name, Company.ALONE)
        conditions = request.conditions._replace(needs=needs, counts=counts and self._counts)

        def task() -> Task[bool]:
            return bool((yield evolve(request, conditions=conditions)).passed)

        return all(list(self._scheduler.run([task()])))

    def grant_need(self, red: Sample, offered: Need = OPTIONAL_NEEDS) -> bool:
        """Finds which of `offered` makes a failing test pass, and grants it. Says if one does."""
        granted = self.ledger.tests.needs(self._build)
        if red.evidence.stop or not self.passes(red, offered):
            return False
        for need in (*offered, offered):
            if need not in granted.of(red.runnable, [red.case]) and self.passes(red, need):
                if self.passes(red, counts=True):
                    return False
                granted.grant(red.case, need)
                if Need.ALL_FILES in need:
                    self.ledger.note(
                        f"{red.case} fails when its writes are watched, so it meets mutants "
                        "only with `--allow-unprotected`, and they may then change any file"
                    )
                return True
        return False

    def _request(
        self, runnable: RunnableSuite, name: str, company: Company = Company.ANY
    ) -> Request:
        conditions = Conditions(self._build, company, counts=self._counts)
        tests = (runnable.case(name),)
        return Request(runnable, tests, self._limits, conditions, coverage_sites=self._site_count)


def _sampled(request: Request) -> Task[Sample]:
    return (yield from _after_retries(request, (yield request)))


def _after_retries(request: Request, first: Entry) -> Task[Sample]:
    """A test that has failed runs again alone. If it then passes, the ledger takes note."""
    alone, seen = request.conditions._replace(company=Company.ALONE), first
    for _ in range(TRIES - 1):
        is_stopped_alone = seen.evidence.stop and not seen.in_parallel
        if seen.passed or is_stopped_alone or seen.evidence.stop is Stop.FAULT:
            break
        seen = yield evolve(request, conditions=alone, paired=False)
    is_red = seen.failed or seen.facts.timed_out
    if is_red and isinstance(request.runnable.harness, RetryingHarness):
        seen = yield evolve(request, conditions=alone._replace(retries=True), paired=False)
    # Only the first run of a suite had the files of those before it.
    seen = seen if seen.passed or request.tests[0].name else first
    evidence = seen.evidence
    if evidence.stop is Stop.FAULT:
        raise CampaignError(
            f"cannot run the tests of {seen.tests[0]}: {evidence.fault}",
            detail=evidence.output.decode(errors="replace").strip()[-4000:],
        )
    sites = frozenset(mark.start() for mark in _MARK.finditer(evidence.reach))
    marks = {site: bits for site in sites if (bits := evidence.reach[site]) != Mark.REACHED}
    evidence = evolve(evidence, reach=b"", output=b"" if seen.passed else evidence.output)
    test, failed = seen.tests[0], seen.facts.failed
    return Sample(request.runnable, test, seen.passed, sites, marks, evidence, failed)
