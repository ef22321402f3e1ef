"""Which tests are flaky, which must not run beside others, and what each needs."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping

from attrs import define, evolve, field

from gamma_framework.decide.from_tests import Observation
from gamma_framework.ground.model.events import Caution, Listener
from gamma_framework.ground.model.suite import CaseId, Resource
from gamma_framework.ground.model.trial import Need, Purpose, Stop
from gamma_framework.trials.requests import Concurrency, Request, RunnableSuite

# After this many of a test's kills in parallel have held on a second try, it needs no more.
_TRUSTED_AFTER = 32


@define
class IsolationPolicy:
    _emit: Listener
    _capacities: Mapping[str, int]
    """How many tests may use each resource at once. These override what a suite says."""
    serial: set[CaseId] = field(factory=set)
    """The tests that run with nothing beside them."""
    fail_in_parallel: set[CaseId] = field(factory=set)
    """The tests that failed beside others and then passed alone."""
    flaky: set[CaseId] = field(factory=set)
    """The tests that failed alone with no mutant, and so kill nothing."""
    needs: dict[CaseId, Need] = field(factory=dict)
    on_change: Callable[[CaseId, str], None] = lambda *_: None
    """Called when a test joins one of the sets above, with the note that says so."""
    notes: list[str] = field(factory=list)
    _confirmed: Counter[CaseId] = field(factory=Counter)

    def add_suites(self, runnables: Iterable[RunnableSuite]) -> None:
        self.serial.update(g.case(name) for g in runnables for name in g.suite.solitary)

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)
            self._emit(Caution(message))

    def isolate(self, case: CaseId, why: str) -> None:
        if case not in self.serial:
            self.serial.add(case)
            self._announce(case, f"{case} {why}, so it runs alone")

    def record_unrelated_failure(self, runnable: RunnableSuite, failure: Observation) -> None:
        """Marks tests that failed through no fault of a mutant as flaky, or as serial."""
        whole = not failure.cases[0].name
        shared = whole and len(runnable.suite.cases) > 1 and failure.failing
        for case in failure.failing if whole and failure.failing else failure.cases:
            if not (failure.in_parallel or shared):
                self.mark_flaky(case)
            elif case not in self.fail_in_parallel:
                self.fail_in_parallel.add(case)
                self.serial.add(case)
                others = "a copy of itself" if failure.beside_same_test else "other tests"
                self._announce(case, f"{case} fails beside {others}, so it runs alone")

    def mark_flaky(self, case: CaseId) -> None:
        if case not in self.flaky:
            self.flaky.add(case)
            self._announce(
                case,
                f"{case} is flaky: it both passed and failed with no mutant, so it kills nothing",
            )

    def _announce(self, case: CaseId, message: str) -> None:
        self.on_change(case, message)
        self.note(message)

    def is_flaky(self, failure: Observation) -> bool:
        """Whether each test that failed is known to fail in the same way with no mutant."""
        if failure.cases[0] in self.flaky or failure.cases[0].name or not failure.failing:
            return failure.cases[0] in self.flaky
        return all(case in self.flaky or case in self.fail_in_parallel for case in failure.failing)

    def needs_of(self, request: Request) -> Need:
        needs = Need.NOTHING
        for name in ("", *(request.names or request.runnable.suite.cases)) if self.needs else ():
            needs |= self.needs.get(request.runnable.case(name), Need.NOTHING)
        if Need.NETWORK in needs:
            names = request.names or request.runnable.suite.cases
            is_one_test = request.names is None and len(names) == 1
            if not (is_one_test or all(self.connects(request.runnable.case(n)) for n in names)):
                needs &= ~Need.NETWORK
        return needs

    def connects(self, case: CaseId) -> bool:
        """Whether it was seen to connect beyond loopback with no mutant."""
        return Need.NETWORK in self.needs.get(case, Need.NOTHING)

    def learn_connections(self, request: Request, seen: Observation) -> None:
        has_mutant = request.activation is not None or request.purpose is Purpose.MUTANT
        if seen.evidence.usage.writes.connections and len(seen.cases) == 1 and not has_mutant:
            (case,) = seen.cases
            self.needs[case] = self.needs.get(case, Need.NOTHING) | Need.NETWORK

    def has_unequal_rights(self, runnable: RunnableSuite) -> bool:
        """Whether a run of the whole suite could give one test what only another needs."""
        rights = self._suite_needs(runnable) & (Need.NETWORK | Need.ALL_FILES)
        return bool(rights) and len(runnable.suite.cases) > 1

    def after_its_tests(self, request: Request, earlier: Iterable[Observation]) -> Request:
        """Lets a whole suite connect, if its tests have run singly and none was refused."""
        if request.names or Need.NETWORK not in self._suite_needs(request.runnable):
            return request
        if any(seen.was_refused or seen.evidence.stop for seen in earlier):
            return request
        return evolve(request, needs=request.needs | Need.NETWORK)

    def _suite_needs(self, runnable: RunnableSuite) -> Need:
        needs = Need.NOTHING
        for case, need in self.needs.items():
            if (case.package, case.suite) == (runnable.suite.package, runnable.suite.name):
                needs |= need
        return needs

    def second_try(self, runnable: RunnableSuite, seen: Observation) -> Concurrency | None:
        """How to repeat a trial that another may have disturbed, or `None` if none can have."""
        case = seen.cases[0]
        if seen.exceeds_a_limit:
            # It may have waited for a lock that a hung copy held.
            return (
                Concurrency.OTHERS
                if seen.beside_same_test and seen.evidence.stop is Stop.WALL
                else None
            )
        if not seen.kills or self.is_trusted(case):
            return None
        if seen.in_parallel and (runnable.uses_io or case in self.fail_in_parallel):
            return Concurrency.NONE
        return Concurrency.OTHERS if seen.beside_same_test else None

    def is_trusted(self, case: CaseId) -> bool:
        return self._confirmed[case] >= _TRUSTED_AFTER and case not in self.fail_in_parallel

    def copy_forces_rerun(self, request: Request) -> bool:
        """Whether running this test twice at once would force a rerun."""
        names, runnable = request.names or (), request.runnable
        may_kill = request.activation is not None and len(names) == 1 and not request.final
        return may_kill and not (runnable.uses_io or self.is_trusted(runnable.case(names[0])))

    def count_repeated_kill(self, case: CaseId) -> None:
        self._confirmed[case] += 1

    def reset_trust(self, case: CaseId) -> None:
        self._confirmed[case] = 0

    def runs_alone(self, request: Request) -> bool:
        if not self.serial:
            return False
        names = request.names or ("", *request.runnable.suite.cases)
        return any(request.runnable.case(name) in self.serial for name in names)

    def resources(self, request: Request) -> Iterator[Resource]:
        claims = request.runnable.suite.resources
        for name in claims if request.names is None or not claims else ("", *request.names):
            for resource in claims.get(name, ()):
                yield Resource(
                    resource.name, self._capacities.get(resource.name, resource.capacity)
                )
