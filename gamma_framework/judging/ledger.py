"""The one record of a campaign's trials and verdicts. All that judges reads it."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from gamma_framework.ground.model.events import Caution, Listener
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.verdict import Verdict
from gamma_framework.judging.conditions import Company
from gamma_framework.judging.entry import Entry
from gamma_framework.judging.histories import Histories
from gamma_framework.judging.requests import ControlRequest
from gamma_framework.judging.thresholds import ENOUGH_CONTROLS


class Ledger:
    """It does no I/O. `LedgerFile` follows it, and keeps it on disk."""

    def __init__(self, emit: Listener) -> None:
        self._emit = emit
        self.clock = 0
        """Ticks when a trial starts or ends."""
        self.tests = Histories(self.note, self._withdraw_kills_of)
        self.verdicts: dict[str, Verdict] = {}
        self.notes: list[str] = []
        self.disturbed: set[str] = set()
        """The mutants that have had a kill withdrawn because of what ran beside it."""
        self.on_entry: list[Callable[[Entry], None]] = []
        self.on_verdict: list[Callable[[str, Verdict | None], None]] = []
        """They get `None` when a kill is withdrawn."""
        self._entries: defaultdict[str, list[Entry]] = defaultdict(list)
        self._failed: defaultdict[str, dict[CaseId, Entry]] = defaultdict(dict)
        self._kills: defaultdict[CaseId, set[str]] = defaultdict(set)
        self._first_users: dict[str, tuple[int, int, tuple[CaseId, ...]] | None] = {}
        self._failures: list[Entry] = []
        self._killing: dict[str, Entry | None] = {}
        self._last_sharing = 0

    def tick(self) -> int:
        self.clock += 1
        return self.clock

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)
            self._emit(Caution(message))

    def entries(self, mutant: str) -> Sequence[Entry]:
        """Its trials so far. Once it has a verdict, only the file has them."""
        return self._entries.get(mutant, ())

    def recall(self, entry: Entry) -> None:
        """Adds a trial of an earlier run, which says nothing of how its test behaves today."""
        if not entry.no_result:
            self._entries[entry.mutant].append(entry)

    def add(self, entry: Entry) -> None:
        self._learn_sharing(entry)
        if entry.mutant:
            self._entries[entry.mutant].append(entry)
        if entry.conditions.counts and not entry.no_result:
            self.tests.learn(entry)
            if entry.mutant:
                self._find_contradictions(entry)
        for listener in self.on_entry:
            listener(entry)

    def decide(self, mutant: str, verdict: Verdict, killing: Entry | None = None) -> None:
        self.verdicts[mutant] = verdict
        for test in (*verdict.killed_by, *(killing.tests if killing else ())):
            self._kills[test].add(mutant)
        self._killing[mutant] = killing
        for entry in self._entries.pop(mutant, ()):
            entry.drop_details()
        self._failed.pop(mutant, None)
        for listener in self.on_verdict:
            listener(mutant, verdict)

    def is_disturbed(self, seen: Entry) -> bool:
        """Whether what ran beside a trial can account for its bad end."""
        if not seen.in_parallel:
            return False
        test, conditions = seen.tests[0], seen.conditions
        needed = self.tests.companies.get(test, Company.ANY)
        if needed > max(conditions.company, Company.OWN_COPY):
            return True
        passes = self.tests.of(test, conditions.build).passes_beside_sharing
        return seen.overlapped_sharing and passes < ENOUGH_CONTROLS

    def missing_passes(self, control: ControlRequest) -> int:
        """How many more runs with no mutant `control` waits for."""
        test, build = control.test, control.build
        if self.tests.kills_nothing(test, build):
            return 0
        past, suite = self.tests.of(test, build), self.tests.of(control.case.runnable.id, build)
        last_pass = max(past.last_pass, suite.last_pass if test.name else -1)
        missing = control.total - past.controls if control.total else 0
        return max(missing, last_pass <= control.since)

    def _find_contradictions(self, entry: Entry) -> None:
        if entry.passed:
            failed = self._failed.get(entry.mutant)
            # More stack is meant to cure a failure, and a plain edit is another program.
            for test in failed.keys() & entry.tests if failed else ():
                failure = self._failed[entry.mutant].pop(test)
                is_alike = failure.conditions.needs == entry.conditions.needs
                if is_alike and failure.is_plain == entry.is_plain:
                    self.tests.learn_contradiction(test, failure)
        elif entry.failed and entry.evidence.activated:
            own = entry.tests if len(entry.tests) == 1 else ()
            self._failed[entry.mutant] |= dict.fromkeys((*entry.failing, *own), entry)

    def _learn_sharing(self, entry: Entry) -> None:
        """A name that only one trial has used, such as a random one, is shared with none."""
        entry.overlapped_sharing = entry.in_parallel and self._last_sharing > entry.started
        users = set()
        for name in entry.evidence.usage.writes.shared:
            own = entry.started, entry.ended, entry.tests
            first = self._first_users.setdefault(name, own)
            if first is not own:
                users |= {own, first or own}
                self._first_users[name] = None
        for started, ended, tests in users:
            self.tests.sharing.update((*tests, tests[0].whole_suite))
            self._last_sharing = max(self._last_sharing, ended)
            entry.overlapped_sharing |= entry.in_parallel and entry.started < ended < entry.ended
            for failure in reversed(self._failures):
                if failure.ended < started:
                    break
                if failure.started < ended and failure.started != started:
                    self._mark_overlap(failure)
        if entry.in_parallel and not entry.passed:
            self._failures.append(entry)

    def _mark_overlap(self, failure: Entry) -> None:
        failure.overlapped_sharing = True
        if self._killing.get(failure.mutant) is failure and self.is_disturbed(failure):
            self.disturbed.add(failure.mutant)
            self._withdraw(failure.mutant)

    def _withdraw_kills_of(self, test: CaseId) -> None:
        for mutant in sorted(self._kills.pop(test, ())):
            self._withdraw(mutant)

    def _withdraw(self, mutant: str) -> None:
        """The only way in which a verdict is taken back. The mutant is then judged afresh."""
        if (verdict := self.verdicts.get(mutant)) and verdict.killed_by:
            del self.verdicts[mutant]
            del self._killing[mutant]
            for listener in self.on_verdict:
                listener(mutant, None)
