"""The docket and the verdicts so far, on disk."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cattrs
from attrs import astuple

from gamma_framework.api import Harness
from gamma_framework.campaign.baseline.docket import Docket, Terms
from gamma_framework.model.errors import CampaignError, UsageError
from gamma_framework.model.suite import CaseId, Suite
from gamma_framework.model.verdict import Outcome, Verdict
from gamma_framework.schedule.baseline import Baseline, Case
from gamma_framework.schedule.oracle import Group
from gamma_framework.state.documents import check_format, fingerprint, read_document, write_document
from gamma_framework.state.journal import Journal

FORMAT_VERSION = 1
"""Of the docket and of the journal, whose checksums tie it to one docket."""

_DOCKET, _JOURNAL = "campaign.json", "verdicts.journal"
_COSTS = ("steps", "cpu", "wall", "memory", "green", "measured", "steady", "coarse", "exit_code")


class Checkpoint:
    def __init__(self, docket: Docket, cache: Path, checksum: str) -> None:
        self.docket = docket
        self._journal = Journal(cache / _JOURNAL, int(checksum[:8], 16))
        self._cases = [case.id for case in docket.baseline.every_case()]
        self._numbers = {case: number for number, case in enumerate(self._cases)}

    @classmethod
    def begin(cls, docket: Docket, cache: Path) -> "Checkpoint":
        content = _converter({}).unstructure(docket)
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
        self.terms = _converter({}).structure(self._content["terms"], Terms)
        changed = [p for p, was in self._content["executables"].items() if fingerprint(p) != was]
        if changed:
            raise CampaignError(
                "the campaign cannot be resumed, because its build has changed",
                detail="\n".join(changed[:10]),
                help="start again with `gamma run`",
            )

    def reopen(self, harnesses: Mapping[str, Harness]) -> Checkpoint:
        docket = _converter(harnesses).structure(self._content, Docket)
        return Checkpoint(docket, self._cache, self._checksum)


def discard(cache: Path) -> None:
    check_format(cache / _DOCKET, FORMAT_VERSION)
    (cache / _DOCKET).unlink(missing_ok=True)
    (cache / _JOURNAL).unlink(missing_ok=True)


def _converter(harnesses: Mapping[str, Harness]) -> cattrs.Converter:
    """Cases share their groups, and sites their cases, so those are stored once and numbered."""
    converter = cattrs.Converter(detailed_validation=False)
    groups: list[Group] = []

    def group_out(group: Group) -> Any:
        groups.append(group)
        return [converter.unstructure(group.suite), group.harness_name, group.outward]

    def group_in(data: Any, _: type) -> Group:
        suite, name, outward = data
        if name not in harnesses:
            raise UsageError(f"the campaign needs the harness `{name}`, which is not installed")
        groups.append(Group(converter.structure(suite, Suite), harnesses[name], name, outward))
        return groups[-1]

    def baseline_out(baseline: Baseline) -> Any:
        owners = {group: number for number, group in enumerate(groups)}
        numbers = {case: number for number, case in enumerate(baseline.cases)}
        return {
            "cases": [
                [
                    owners[case.group],
                    case.id.name,
                    {key: getattr(case, key) for key in _COSTS},
                    list(case.marks.items()),
                ]
                for case in baseline.cases
            ],
            "reach": {site: [numbers[c] for c in cases] for site, cases in baseline.reach.items()},
        }

    def baseline_in(data: Any, _: type) -> Baseline:
        cases = [
            Case(groups[n].case(name), groups[n], **costs, marks=dict(marks))
            for n, name, costs, marks in data["cases"]
        ]
        reach = {int(site): [cases[n] for n in numbers] for site, numbers in data["reach"].items()}
        return Baseline(tuple(cases), reach)

    converter.register_unstructure_hook(Group, group_out)
    converter.register_structure_hook(Group, group_in)
    converter.register_unstructure_hook(Baseline, baseline_out)
    converter.register_structure_hook(Baseline, baseline_in)
    # JSON has no key but a string.
    tests = Mapping[CaseId, str]
    converter.register_unstructure_hook_func(
        lambda kind: kind == tests,
        lambda files: [[astuple(case), file] for case, file in files.items()],
    )
    converter.register_structure_hook_func(
        lambda kind: kind == tests, lambda pairs, _: {CaseId(*case): file for case, file in pairs}
    )
    converter.register_unstructure_hook(bytes, bytes.decode)
    converter.register_structure_hook(bytes, lambda text, _: text.encode())
    converter.register_structure_hook_func(lambda kind: kind is object, lambda value, _: value)
    return converter
