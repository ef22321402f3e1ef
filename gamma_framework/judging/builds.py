"""The contract between the scheduler and what builds the tests, and the queue for builds."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from attrs import Factory, define, frozen

from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.verdict import Verdict
from gamma_framework.judging.cases import RunnableSuite
from gamma_framework.judging.conditions import Fidelity
from gamma_framework.judging.requests import BuildRequest
from gamma_framework.judging.suite_state import SuiteState

# A further place costs a copy of the workspace and its build, so it needs this many to serve.
_WAITING_FOR_EACH_PLACE = 6
# The unedited code goes before all but this many edits, so that their kills share its build.
_EDITS_BEFORE_A_CONTROL = 10


@frozen
class Offer:
    """Suites that are ready to run."""

    tests: SuiteState
    """What the tests of such a build did with no mutant."""
    suites: Mapping[CaseId, RunnableSuite] = Factory(dict)


class BuildProvider(Protocol):
    """Builds the tests with one fidelity."""

    @property
    def places(self) -> int:
        """How many builds it can hold at once."""

    def build(self, request: BuildRequest, place: int) -> Offer | Verdict | None:
        """Runs on a thread of its own. What the place held before is no longer needed.

        The first builds of two places never overlap. `None` says that a further place is no use.
        """


@define
class _Place:
    number: int
    request: BuildRequest | None = None
    answer: Offer | Verdict | None = None


class BuildQueue:
    """A task holds its place until it ends, or waits for a control."""

    def __init__(self, provider: BuildProvider) -> None:
        self._provider, self._most_places = provider, provider.places
        self.waiting: deque[tuple[Any, BuildRequest]] = deque()
        self._held: dict[Any, _Place] = {}
        self._free: list[_Place] = []

    def ask(self, task: Any, request: BuildRequest) -> Offer | Verdict | None:
        """Gives the answer if the task's place has it. If not, the task waits."""
        if (place := self._held.get(task)) and place.request == request:
            return place.answer
        at = 0 if place else len(self.waiting) if request.mutant else _EDITS_BEFORE_A_CONTROL
        self.waiting.insert(at, (task, request))
        return None

    def take(self) -> tuple[Any, Callable[[], Offer | Verdict | None]] | None:
        """A task that has a place now, and the work that gives its answer."""
        if not self.waiting:
            return None
        task, request = self.waiting[0]
        if task not in self._held:
            used = len(self._held)
            pays = len(self.waiting) >= _WAITING_FOR_EACH_PLACE * used
            is_opening = any(place.request is None for place in self._held.values())
            if not (self._free or (used < self._most_places and pays and not is_opening)):
                return None
            self._held[task] = self._free.pop() if self._free else _Place(used)
        self.waiting.popleft()
        place = self._held[task]

        def build() -> Offer | Verdict | None:
            if place.answer is None or place.request != request:
                place.request, place.answer = request, self._provider.build(request, place.number)
            return place.answer

        return task, build

    def served(self, task: Any, answer: Offer | Verdict | None) -> list[Any]:
        """The tasks that get the answer of a build that has ended."""
        request = self._held[task].request
        if request and answer is None:
            self._most_places = 0
            del self._held[task]
            self.waiting.appendleft((task, request))
            return []
        if not (request and request.fidelity is Fidelity.OPTIMISED):
            return [task]
        self.release(task)
        return [task, *(self.waiting.popleft()[0] for _ in range(len(self.waiting)))]

    def release(self, task: Any) -> None:
        if place := self._held.pop(task, None):
            self._free.append(place)
