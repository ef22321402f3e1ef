"""The tests that judge, and the means of running them."""

from collections.abc import Sequence
from concurrent.futures import Future

from attrs import frozen

from gamma_framework.api import Executor, Harness
from gamma_framework.judge.verdict import Observation
from gamma_framework.model.suite import CaseId, Suite
from gamma_framework.model.trial import Activation, Evidence, Limits, Stop, Trial


@frozen(eq=False)
class Group:
    """A suite with the harness that runs it."""

    suite: Suite
    harness: Harness

    def case(self, name: str) -> CaseId:
        return CaseId(self.suite.package, self.suite.name, name)


@frozen
class Request:
    group: Group
    names: tuple[str, ...] | None
    """`None` runs the suite whole."""
    limits: Limits
    final: bool = False


class Oracle:
    def __init__(self, groups: Sequence[Group], executor: Executor, capacity: int) -> None:
        self.groups = groups
        self.capacity = capacity
        self.launches = 0
        self._executor = executor

    def submit(
        self, request: Request, activation: Activation | None = None, census: int = 0
    ) -> Future[Evidence]:
        self.launches += 1
        launch = request.group.harness.launch(request.group.suite, request.names)
        return self._executor.submit(Trial(launch, request.limits, activation, census))

    def observe(self, request: Request, future: Future[Evidence]) -> Observation:
        try:
            evidence = future.result()
        except Exception as error:
            evidence = Evidence(None, Stop.FAULT, f"{type(error).__name__}: {error}".encode())
        group = request.group
        output = evidence.output.decode(errors="replace")
        facts = group.harness.read(group.suite, evidence.exit_code, output)
        cases = tuple(map(group.case, request.names or ("",)))
        return Observation(cases, evidence, facts, request.final)
