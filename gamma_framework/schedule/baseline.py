"""Runs the tests with no mutant: do they pass, what does each cost, and what does it reach?"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future

from attrs import frozen

from gamma_framework.judge.verdict import Observation
from gamma_framework.model.errors import CampaignError
from gamma_framework.model.events import Listener, Progress
from gamma_framework.model.suite import CaseId
from gamma_framework.model.trial import Evidence, Limits, Stop
from gamma_framework.schedule.oracle import Group, Oracle, Request

_MARK = re.compile(b"[^\0]")


@frozen(eq=False)
class Case:
    """A test, or a whole suite if it has no name, and what it cost with no mutant."""

    id: CaseId
    group: Group
    steps: int
    cpu: float
    wall: float
    memory: int
    """The peak of its whole suite, since sampling can miss a short test's own."""


@frozen
class Baseline:
    cases: tuple[Case, ...]
    reach: Mapping[int, Sequence[Case]]
    """For each site, the cases that run it."""
    notes: tuple[str, ...]


def passes(seen: Observation) -> bool:
    if seen.evidence.stop is Stop.FAULT:
        cause = seen.evidence.output.decode(errors="replace")
        raise CampaignError(f"cannot run the tests of {seen.cases[0]}", detail=cause)
    return seen.evidence.stop is None and seen.facts.ok


def reached(seen: Observation) -> list[int]:
    return [mark.start() for mark in _MARK.finditer(seen.evidence.reach)]


class Census:
    def __init__(self, oracle: Oracle, site_count: int, limits: Limits, emit: Listener) -> None:
        self._oracle = oracle
        self._site_count = site_count
        self._limits = limits
        self._emit = emit

    def whole(self) -> dict[Group, Observation]:
        """Runs each suite as Cargo does: whole, and one after another."""
        return {group: self.run(group, None) for group in self._oracle.groups}

    def run(self, group: Group, name: str | None) -> Observation:
        request = self._request(group, name)
        return self._oracle.observe(request, self._oracle.submit(request, census=self._site_count))

    def baseline(self, wholes: Mapping[Group, Observation]) -> Baseline:
        """Runs each case of the green `wholes` in a process of its own."""
        cases: list[Case] = []
        reach: dict[int, list[Case]] = {}
        explained: dict[Group, set[int]] = {group: set() for group in wholes}

        def record(group: Group, seen: Observation, sites: Iterable[int]) -> None:
            evidence, peak = seen.evidence, wholes[group].evidence.usage.memory
            cost = (
                evidence.steps,
                evidence.usage.cpu,
                evidence.wall,
                max(peak, evidence.usage.memory),
            )
            cases.append(Case(seen.cases[0], group, *cost))
            for site in sites:
                reach.setdefault(site, []).append(cases[-1])
                explained[group].add(site)

        crowded = []
        for group, seen in self._alone(wholes):
            if passes(seen):
                record(group, seen, reached(seen))
            else:
                crowded.append((group, seen.cases[0]))
        dependent: dict[Group, CaseId] = {}
        for group, case in crowded:
            if passes(seen := self.run(group, case.name)):
                record(group, seen, reached(seen))
            else:
                dependent.setdefault(group, case)
        for group, whole in wholes.items():
            # What no single case accounts for is judged by the suite as a whole.
            known = set() if group in dependent else explained[group]
            if sites := [site for site in reached(whole) if site not in known]:
                record(group, whole, sites)
        notes = (
            f"{case} fails when run alone, so its suite runs whole" for case in dependent.values()
        )
        return Baseline(tuple(cases), reach, tuple(notes))

    def _request(self, group: Group, name: str | None) -> Request:
        return Request(group, None if name is None else (name,), self._limits, final=True)

    def _alone(self, groups: Iterable[Group]) -> Iterator[tuple[Group, Observation]]:
        requests = deque(self._request(g, name) for g in groups for name in g.suite.cases)
        total = len(requests)
        running: deque[tuple[Request, Future[Evidence]]] = deque()
        for done in range(1, total + 1):
            # Each result holds a byte for every site, so only so many may wait to be read.
            while requests and len(running) < 32 * self._oracle.capacity:
                request = requests.popleft()
                running.append((request, self._oracle.submit(request, census=self._site_count)))
            request, future = running.popleft()
            yield request.group, self._oracle.observe(request, future)
            self._emit(Progress("Mapping", done, total))
