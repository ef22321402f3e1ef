"""Reads the stored plans of earlier formats."""

from collections.abc import Mapping
from typing import Any

from attrs import fields_dict

from gamma_framework.ground.model.mutant import MutantKind
from gamma_framework.ground.model.results import RunDescription
from gamma_framework.results.reading import kinds_of_generation
from gamma_framework.rust.baseline.measure import MeasuredTests
from gamma_framework.rust.instrument.build import Guards

OLD_NAMES = {
    "solitary": "serial",
    "fickle": "fail_in_parallel",
    "green": "passed_alone",
    "steady": "stable_coverage",
    "coarse": "unmapped",
    "groups": "runnables",
    "sensors": "probe_rules",
    "controls": "unedited_copies",
}
"""The present name of each field that had another, in the plan or in the journal."""


def with_kinds(old: Mapping[str, Any]) -> dict[str, Any]:
    """Up to format 3, a plan and its mutants had a `generation`."""

    def kind(mutant: Mapping[str, Any]) -> MutantKind:
        if mutant.get("compile_time"):
            return MutantKind.CONSTANT
        is_macro = mutant.get("generation") == 2 or mutant.get("in_proc_macro")
        return MutantKind.MACRO if is_macro else MutantKind.FUNCTION

    kinds = kinds_of_generation(old["description"].get("generation"))
    return {
        **old,
        "description": {**old["description"], "kinds": kinds},
        "mutants": [{**mutant, "kind": kind(mutant)} for mutant in old["mutants"]],
    }


def from_flat_plan(old: Mapping[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 had all their fields at the top level."""
    old = _renamed(old)
    for kind in ("cases", "wholes"):
        old["baseline"][kind] = list(map(_case, old["baseline"].get(kind, ())))
    draft = old["draft"]
    return {
        "settings": old["terms"],
        "description": {**_fields_of(RunDescription, draft), "advice": old["hints"]},
        "mutants": old["mutants"],
        "scope": {
            "shared": old["shared_jury"],
            "users": old.get("users", {}),
            "later_package_sets": old.get("later_rounds", ()),
        },
        "guards": _fields_of(Guards, old),
        "tests": _fields_of(MeasuredTests, old),
        "known": {
            "verdicts": old["settled"],
            **{name: draft[name] for name in ("statistics", "tests", "costs")},
        },
        "earlier_verdicts": old.get("earlier", {}),
    }


def _renamed(content: Mapping[str, Any]) -> dict[str, Any]:
    return {OLD_NAMES.get(name, name): value for name, value in content.items()}


def _case(stored: list[Any]) -> list[Any]:
    runnable, name, costs, marks, *earlier = stored
    return [runnable, name, _renamed(costs), marks, *map(_case, earlier)]


def _fields_of(kind: type, content: Mapping[str, Any]) -> dict[str, Any]:
    return {name: content[name] for name in fields_dict(kind) if name in content}
