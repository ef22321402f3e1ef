"""The plan and the verdicts so far, on disk."""

from collections.abc import Mapping
from pathlib import Path

from attrs import astuple

from gamma_framework.api import Harness
from gamma_framework.ground.host.documents import (
    check_format,
    fingerprint,
    read_document,
    write_document,
)
from gamma_framework.ground.model.errors import CampaignError, UsageError
from gamma_framework.ground.model.events import Listener
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.verdict import Effects, Outcome, Verdict
from gamma_framework.rust.baseline.expansions import HARNESS, Replays
from gamma_framework.rust.plan.codec import plan_converter
from gamma_framework.rust.plan.migration import OLD_NAMES, from_flat_plan, with_kinds
from gamma_framework.rust.plan.run_plan import RunPlan, StoredSettings
from gamma_framework.rust.workspace.cache import CAMPAIGN
from gamma_framework.store.journal import Journal
from gamma_framework.trials.isolation import IsolationPolicy

FORMAT_VERSION = 4
"""Of the plan and of the journal, whose checksums tie it to one plan."""

_PLAN, _JOURNAL = CAMPAIGN, "verdicts.journal"


class Checkpoint:
    def __init__(self, plan: RunPlan, cache: Path, checksum: str) -> None:
        self.plan = plan
        self.cache = cache
        self._journal = Journal(cache / _JOURNAL, int(checksum[:8], 16))
        self._cases = [case.id for case in plan.tests.baseline.every_case()]
        self._cases += [case.id for case in plan.tests.baseline.whole_suites]
        self._numbers = {case: number for number, case in enumerate(self._cases)}

    @classmethod
    def begin(cls, plan: RunPlan, cache: Path) -> "Checkpoint":
        """Replaces whatever was stored."""
        discard_checkpoint(cache)
        content = plan_converter({}).unstructure(plan)
        return cls(plan, cache, write_document(cache / _PLAN, FORMAT_VERSION, content))

    def verdicts(self) -> dict[str, Verdict]:
        """The last record of a mutant stands."""

        def cases(tests: list[int | list[str]]) -> tuple[CaseId, ...]:
            return tuple(self._cases[t] if isinstance(t, int) else CaseId(*t) for t in tests)

        last = {record[0]: record for record in self._journal.records() if isinstance(record, list)}
        return {
            name: Verdict(
                Outcome(outcome),
                *(reason, cases(killers), cases(covering), infected),
                *(Effects(*more[1:]), more[0] if more else 0),
            )
            for name, outcome, reason, killers, covering, infected, *more in last.values()
            if outcome != Outcome.PENDING
        }

    def isolation(self, emit: Listener) -> IsolationPolicy:
        """What is known of the tests. What they show from now on is recorded."""
        tests = self.plan.tests
        known = IsolationPolicy(
            emit,
            self.plan.settings.tests.capacities,
            serial=set(tests.serial),
            fail_in_parallel=set(tests.fail_in_parallel),
            flaky=set(tests.flaky),
            needs=dict(tests.needs),
        )
        sets = {name: getattr(known, name) for name in ("serial", "fail_in_parallel", "flaky")}
        for record in (r for r in self._journal.records() if isinstance(r, dict)):
            for name in record["is"]:
                sets[OLD_NAMES.get(name, name)].add(CaseId(*record["test"]))
            known.note(record["note"])

        def remember(test: CaseId, note: str) -> None:
            kinds = [name for name, tests in sets.items() if test in tests]
            self._journal.append({"test": astuple(test), "is": kinds, "note": note})

        known.on_change = remember
        return known

    def record(self, name: str, verdict: Verdict) -> None:
        tests = (
            [self._numbers[c] if c in self._numbers else astuple(c) for c in own]
            for own in (verdict.killed_by, verdict.covered_by)
        )
        effects = astuple(verdict.effects) if verdict.outcome is Outcome.SURVIVED else ()
        outcome, reason = verdict.outcome, verdict.reason
        self._journal.append(
            [name, outcome, reason, *tests, verdict.infected, verdict.reused_from, *effects]
        )

    def __enter__(self) -> "Checkpoint":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._journal.close()


class StoredCampaign:
    """An interrupted campaign."""

    def __init__(self, cache: Path) -> None:
        if not (cache / _PLAN).exists():
            raise UsageError(
                "there is no campaign to resume: the last one ended, or had not begun to judge",
                help="start one with `gamma run`",
            )
        self._cache = cache
        self._content, self._checksum = read_document(cache / _PLAN, FORMAT_VERSION)
        if "terms" in self._content:
            self._content = from_flat_plan(self._content)
        if "kinds" not in self._content["description"]:
            self._content = with_kinds(self._content)
        self.settings = plan_converter({}).structure(self._content["settings"], StoredSettings)
        executables = self._content["tests"]["executables"]
        changed = [p for p, was in executables.items() if fingerprint(p) != was]
        if changed:
            raise CampaignError(
                "the campaign cannot be resumed, because its build has changed",
                detail="\n".join(changed[:10]),
                help="start again with `gamma run`",
            )

    def reopen(self, harnesses: Mapping[str, Harness]) -> Checkpoint:
        plan = plan_converter({**harnesses, HARNESS: Replays()}).structure(self._content, RunPlan)
        return Checkpoint(plan, self._cache, self._checksum)


def discard_checkpoint(cache: Path) -> None:
    check_format(cache / _PLAN, FORMAT_VERSION)
    (cache / _PLAN).unlink(missing_ok=True)
    (cache / _JOURNAL).unlink(missing_ok=True)
