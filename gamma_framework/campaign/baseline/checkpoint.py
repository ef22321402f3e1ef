"""The docket and the verdicts so far, on disk."""

from collections.abc import Mapping
from pathlib import Path

from gamma_framework.api import Harness
from gamma_framework.campaign.baseline.codec import docket_converter
from gamma_framework.campaign.baseline.docket import Docket, Terms
from gamma_framework.model.errors import CampaignError, UsageError
from gamma_framework.model.suite import CaseId
from gamma_framework.model.verdict import Outcome, Verdict
from gamma_framework.state.documents import check_format, fingerprint, read_document, write_document
from gamma_framework.state.journal import Journal

FORMAT_VERSION = 1
"""Of the docket and of the journal, whose checksums tie it to one docket."""

_DOCKET, _JOURNAL = "campaign.json", "verdicts.journal"


class Checkpoint:
    def __init__(self, docket: Docket, cache: Path, checksum: str) -> None:
        self.docket = docket
        self._journal = Journal(cache / _JOURNAL, int(checksum[:8], 16))
        self._cases = [case.id for case in docket.baseline.every_case()]
        self._numbers = {case: number for number, case in enumerate(self._cases)}

    @classmethod
    def begin(cls, docket: Docket, cache: Path) -> "Checkpoint":
        content = docket_converter({}).unstructure(docket)
        return cls(docket, cache, write_document(cache / _DOCKET, FORMAT_VERSION, content))

    def verdicts(self) -> dict[str, Verdict]:
        def cases(numbers: list[int]) -> tuple[CaseId, ...]:
            return tuple(self._cases[number] for number in numbers)

        return {
            name: Verdict(Outcome(outcome), reason, cases(killers), cases(covering), infected)
            for name, outcome, reason, killers, covering, infected in self._journal.records()
            if outcome != Outcome.PENDING
        }

    def record(self, name: str, verdict: Verdict) -> None:
        tests = ([self._numbers[c] for c in own] for own in (verdict.killed_by, verdict.covered_by))
        self._journal.append([name, verdict.outcome, verdict.reason, *tests, verdict.infected])

    def __enter__(self) -> "Checkpoint":
        return self

    def __exit__(self, *_: object) -> None:
        self._journal.close()


class Stored:
    """An interrupted campaign."""

    def __init__(self, cache: Path) -> None:
        if not (cache / _DOCKET).exists():
            raise UsageError(
                "there is no campaign to resume: the last one ended, or had not begun to judge",
                help="start one with `gamma run`",
            )
        self._cache = cache
        self._content, self._checksum = read_document(cache / _DOCKET, FORMAT_VERSION)
        self.terms = docket_converter({}).structure(self._content["terms"], Terms)
        changed = [p for p, was in self._content["executables"].items() if fingerprint(p) != was]
        if changed:
            raise CampaignError(
                "the campaign cannot be resumed, because its build has changed",
                detail="\n".join(changed[:10]),
                help="start again with `gamma run`",
            )

    def reopen(self, harnesses: Mapping[str, Harness]) -> Checkpoint:
        docket = docket_converter(harnesses).structure(self._content, Docket)
        return Checkpoint(docket, self._cache, self._checksum)


def discard(cache: Path) -> None:
    check_format(cache / _DOCKET, FORMAT_VERSION)
    (cache / _DOCKET).unlink(missing_ok=True)
    (cache / _JOURNAL).unlink(missing_ok=True)
