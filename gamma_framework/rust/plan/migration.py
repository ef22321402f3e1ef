"""Reads the campaigns of earlier releases: formats 1 and 3, each a plan and a journal."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import fields_dict

from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.mutant import MutantKind
from gamma_framework.ground.model.results import RunDescription
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.trial import Need
from gamma_framework.ground.model.verdict import Effects, Outcome, Verdict
from gamma_framework.judging.conditions import Company, Fidelity
from gamma_framework.judging.ledger import Ledger
from gamma_framework.results.reading import kinds_of_generation
from gamma_framework.rust.plan.run_plan import RunPlan

JOURNAL = "verdicts.journal"

_OF_FORMAT_1 = {"green": "passed_alone", "steady": "stable_coverage", "coarse": "unmapped"}
# These reasons stood for a mutant that was still to be built as a plain edit.
_AWAITING_A_BUILD = (
    "it cannot share a build with the original code",
    "a test can tell its copy of the function from the original",
    "the guards change how much stack it uses",
)


def upgraded(old: Mapping[str, Any], version: int) -> dict[str, Any]:
    if version not in (1, 3):
        raise CampaignError(
            f"the campaign cannot be resumed, because no release of Gamma wrote format {version}",
            help="start again with `gamma run`",
        )
    return _from_format_3(_from_format_1(old) if version == 1 else old)


def _from_format_1(old: Mapping[str, Any]) -> dict[str, Any]:
    for _, _, costs, _ in old["baseline"]["cases"]:
        costs |= {new: costs.pop(name) for name, new in _OF_FORMAT_1.items()}
    draft = old["draft"]
    described = {name: draft[name] for name in fields_dict(RunDescription) if name in draft}
    return {
        "settings": old["terms"],
        "description": {**described, "advice": old["hints"]},
        "mutants": old["mutants"],
        "scope": {"shared": old["shared_jury"], "users": {}, "later_package_sets": ()},
        "guards": {
            **{name: old[name] for name in ("activations", "reached_at")},
            "unedited_copies": old["controls"],
            "probe_rules": old["sensors"],
            # What ran in the compiler was not measured.
            "rebuilt_if_undetected": [m["id"] for m in old["mutants"] if m.get("in_proc_macro")],
        },
        "tests": {
            **{name: old[name] for name in ("baseline", "executables", "watched", "entries")},
            "runnables": [[*suite, False, False, "", False] for suite in old["groups"]],
            "serial": old["solitary"],
            "fail_in_parallel": old["fickle"],
        },
        "known": {
            "verdicts": old["settled"],
            **{name: draft[name] for name in ("statistics", "tests", "costs")},
        },
    }


def _from_format_3(old: Mapping[str, Any]) -> dict[str, Any]:
    def kind(mutant: Mapping[str, Any]) -> MutantKind:
        if mutant.get("compile_time"):
            return MutantKind.CONSTANT
        is_macro = mutant.get("generation") == 2 or mutant.get("in_proc_macro")
        return MutantKind.MACRO if is_macro else MutantKind.FUNCTION

    runnables = [
        [suite, harness, executable, shrinks, None]
        for suite, harness, _, _, shrinks, executable, _ in old["tests"]["runnables"]
    ]
    known, is_built = old["known"]["verdicts"], old["tests"]["watched"]
    kept = {n: v for n, v in known.items() if not (is_built and v["reason"] in _AWAITING_A_BUILD)}
    kinds = kinds_of_generation(old["description"].get("generation"))
    return {
        **old,
        "description": {**old["description"], "kinds": kinds},
        "mutants": [{**mutant, "kind": kind(mutant)} for mutant in old["mutants"]],
        "tests": {**old["tests"], "runnables": runnables},
        "known": {**old["known"], "verdicts": kept},
    }


def read_journal(
    cache: Path, checksum: str, content: Mapping[str, Any], plan: RunPlan, ledger: Ledger
) -> None:
    """Each line has a checksum that ties it to the plan. The last record of a mutant stands."""
    baseline, marks, tests = plan.tests.baseline, ledger.tests, content["tests"]
    numbered = [case.id for case in (*baseline.every_case(), *baseline.whole_suites)]

    def mark(test: CaseId, kind: str) -> None:
        if kind == "serial":
            ledger.tests.move(test, Company.ALONE, "")
        else:
            (marks.flaky if kind == "flaky" else marks.fail_in_suite).add(test)

    def cases(own: list[int | list[str]]) -> tuple[CaseId, ...]:
        return tuple(numbered[t] if isinstance(t, int) else CaseId(*t) for t in own)

    for kind in ("serial", "fail_in_parallel", "flaky"):
        for test in tests.get(kind, ()):
            mark(CaseId(**test), kind)
    for test, need in tests.get("needs", ()):
        ledger.tests.needs(Fidelity.GUARDED).grant(CaseId(**test), Need(need))
    last = {}
    for line in (cache / JOURNAL).read_bytes().split(b"\n") if (cache / JOURNAL).exists() else ():
        crc, _, body = line.partition(b" ")
        if not body or crc != b"%08x" % zlib.crc32(body, int(checksum[:8], 16)):
            continue
        if isinstance(record := json.loads(body), list):
            last[record[0]] = record
            continue
        for kind in record["is"]:
            mark(CaseId(*record["test"]), kind)
        ledger.note(record["note"])
    doubted = marks.flaky | marks.fail_in_suite
    for name, outcome, reason, killers, covering, infected, *more in last.values():
        own = Outcome(outcome), reason, cases(killers), cases(covering), infected
        verdict = Verdict(*own, Effects(*more[1:]), more[0] if more else 0)
        is_open = outcome == Outcome.PENDING or reason in _AWAITING_A_BUILD
        if not is_open and doubted.isdisjoint(verdict.killed_by):
            ledger.decide(name, verdict)
