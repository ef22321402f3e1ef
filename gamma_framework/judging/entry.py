"""One trial, as the ledger has it: what ran, under which conditions, and how it ended."""

from attrs import define, evolve

from gamma_framework.ground.model.suite import CaseId, Facts
from gamma_framework.ground.model.trial import UNKNOWN_STATE, Evidence, Need, Purpose, Stop
from gamma_framework.judging.conditions import Conditions, Fidelity, Patience
from gamma_framework.judging.requests import Request

BUSY = (Stop.STEPS, Stop.CPU)
OUT_OF_MEMORY = (Stop.MEMORY, Stop.LEAK)
PASSED = "passed"
Summary = tuple[bool, bool, str, bool, bool, bool]
"""All that a later run needs of a trial, as `Entry.summary` gives it."""

# A user, a supervisor or a host that is short of memory sends these. A shell adds 128.
_OUTSIDE_SIGNALS = {1: "SIGHUP", 2: "SIGINT", 9: "SIGKILL", 15: "SIGTERM"}
# SIGSEGV, and the access violation and stack overflow of Windows, each as minus an exit code.
_SEGFAULTS = frozenset((11, 2**32 - 0xC0000005, 2**32 - 0xC00000FD))


@define(eq=False)
class Entry:
    mutant: str
    """Its id, or empty for a control, which has no mutant."""
    tests: tuple[CaseId, ...]
    conditions: Conditions
    evidence: Evidence
    facts: Facts
    failing: tuple[CaseId, ...] = ()
    """The tests that it reported as failed."""
    purpose: Purpose = Purpose.MUTANT
    started: int = 0
    ended: int = 0
    """Both are ticks of the ledger's clock. They are zero for a trial of an earlier run."""
    in_parallel: bool = False
    had_own_copy: bool = False
    changed_workspace: bool = False
    overlapped_sharing: bool = False
    """Whether a trial beside it used a file or a port that others use. The ledger sets this."""
    earlier_passes: int = 0
    """For a failure, how often its test had passed by then. The ledger sets this."""

    @classmethod
    def of(cls, request: Request, evidence: Evidence) -> "Entry":
        runnable, output = request.runnable, evidence.output.decode(errors="replace")
        facts = runnable.harness.read(runnable.suite, request.names, evidence.exit_code, output)
        if evidence.stop is None and facts.fault:
            evidence = evolve(evidence, stop=Stop.FAULT, fault=facts.fault)
        elif evidence.stop is None and facts.timed_out:
            evidence = evolve(evidence, stop=Stop.WALL)
        if request.activation is None and request.purpose is Purpose.MUTANT:
            # A plain edit has no guard to say that it ran.
            evidence = evolve(evidence, activated=True)
        failing = tuple(runnable.case(n) for n in facts.failed if n in runnable.suite.cases)
        asked = request.mutant, request.tests, request.conditions
        return cls(*asked, evidence, facts, failing, request.purpose)

    def summary(self) -> Summary:
        evidence = self.evidence
        end = PASSED if self.is_full_pass else str(evidence.stop) if self.ran_away else ""
        state = bool(evidence.left_state), evidence.activated_only_in_children
        return evidence.activated, evidence.left_files, end, self.is_final, *state

    @classmethod
    def recalled(cls, mutant: str, tests: tuple[CaseId, ...], summary: Summary) -> "Entry":
        """A trial of an earlier run. Unless it passed or ran away, it counts as a fault."""
        activated, left_files, end, is_final, has_left_state, only_in_children = summary
        stop = None if end == PASSED else Stop(end or Stop.FAULT)
        state = (UNKNOWN_STATE,) if has_left_state else ()
        evidence = Evidence(0, stop, b"", activated, 1, left_files=left_files, left_state=state)
        evidence = evolve(evidence, activated_only_in_children=only_in_children)
        conditions = Conditions(patience=Patience.FINAL if is_final else Patience.QUICK)
        return cls(mutant, tests, conditions, evidence, Facts(ok=not stop))

    @property
    def suite(self) -> CaseId:
        return self.tests[0].whole_suite

    @property
    def is_plain(self) -> bool:
        return self.conditions.build is Fidelity.PLAIN

    @property
    def is_optimised(self) -> bool:
        return self.conditions.build is Fidelity.OPTIMISED

    @property
    def is_final(self) -> bool:
        return self.conditions.patience >= Patience.FINAL

    @property
    def outside_signal(self) -> str:
        """The name of the signal that ended it, if that usually comes from outside."""
        code = self.evidence.exit_code or 0
        return _OUTSIDE_SIGNALS.get(self.facts.signal or (-code if code < 0 else code - 128), "")

    @property
    def passed(self) -> bool:
        return self.evidence.stop is None and self.facts.ok and not self.outside_signal

    @property
    def failed(self) -> bool:
        return self.evidence.stop is None and not (self.facts.ok or self.outside_signal)

    @property
    def no_result(self) -> bool:
        """Whether Gamma, the host or somebody else kept the tests from giving a result."""
        return self.evidence.stop is Stop.FAULT or bool(self.outside_signal)

    @property
    def was_refused(self) -> bool:
        """Whether it was kept from changing a file or from connecting.

        It might then have ended otherwise by hand, however it ended here.
        """
        writes = self.evidence.usage.writes
        return bool(writes.refused or writes.refused_connections)

    @property
    def is_full_pass(self) -> bool:
        """Whether each of its tests ran to its end and passed, in a way that needs no repeat."""
        had_more_stack = Need.LARGE_STACK in self.conditions.needs
        is_doubted = self.was_refused or self.is_too_fast or had_more_stack
        return self.passed and not (self.facts.cut_short or is_doubted)

    @property
    def is_too_fast(self) -> bool:
        """Whether it is optimised, and a test may have noticed that."""
        return self.is_optimised and self.evidence.may_read_clock

    @property
    def ran_away(self) -> bool:
        """Whether its one test or suite was shown not to end, or to exceed its memory."""
        stop = self.evidence.stop
        is_sure = stop in (Stop.CYCLE, Stop.MEMORY) or (self.is_final and stop is not None)
        is_doubted = self.no_result or self.was_refused or self.is_too_fast
        return is_sure and len(self.tests) == 1 and self.evidence.activated and not is_doubted

    @property
    def overflowed(self) -> bool:
        return b"has overflowed its stack" in self.evidence.output

    @property
    def crashed(self) -> bool:
        return not _SEGFAULTS.isdisjoint((self.facts.signal, -(self.evidence.exit_code or 0)))

    def repeats(self, failure: "Entry") -> bool:
        """Whether it ran the mutant and failed, by one of the same tests if it names any."""
        is_same = not (self.failing and failure.failing) or {*self.failing} & {*failure.failing}
        return self.failed and self.evidence.activated and bool(is_same)

    def result_of(self, test: CaseId) -> bool | None:
        """Whether one of its tests passed, or `None` if that one did not end."""
        if test in self.failing:
            return False
        return (self.passed and not self.facts.cut_short) or test.name in self.facts.passed or None

    def drop_details(self) -> None:
        """A failure is kept to the end of the campaign, and its output is then not needed."""
        if not self.passed:
            self.evidence = evolve(self.evidence, output=b"", trace=b"", entered=b"")
            self.drop_reads()

    def drop_reads(self) -> None:
        """What the trial read is then unknown, so no later run can reuse it."""
        usage = self.evidence.usage
        if usage.writes.read is not None:
            usage = evolve(usage, writes=evolve(usage.writes, read=None))
            self.evidence = evolve(self.evidence, usage=usage)
