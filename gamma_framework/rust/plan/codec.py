"""A plan as JSON, and back."""

import base64
from collections.abc import Mapping
from typing import Any, get_args, get_origin

import cattrs
from attrs import astuple, fields

from gamma_framework.api import Harness
from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.model.suite import CaseId, Suite
from gamma_framework.judging.cases import Baseline, Case, RunnableSuite

_APART = ("id", "runnable", "marks", "after", "trace")
_COSTS = [field.name for field in fields(Case) if field.name not in _APART]


def plan_converter(harnesses: Mapping[str, Harness]) -> cattrs.Converter:
    """Cases share their suites, and sites their cases, so those are stored once and numbered."""
    converter = cattrs.Converter(
        detailed_validation=False, unstruct_collection_overrides={frozenset: sorted}
    )
    runnables: list[RunnableSuite] = []

    def suite_out(runnable: RunnableSuite) -> Any:
        runnables.append(runnable)
        own = runnable.executable, runnable.shrinks, runnable.statics
        return [converter.unstructure(runnable.suite), runnable.harness_name, *own]

    def suite_in(data: Any, _: type) -> RunnableSuite:
        suite, name, executable, shrinks, statics = data
        if name not in harnesses:
            raise UsageError(f"the campaign needs the harness `{name}`, which is not installed")
        statics = None if statics is None else tuple(map(tuple, statics))
        own = harnesses[name], name, executable, shrinks, statics
        runnables.append(RunnableSuite(converter.structure(suite, Suite), *own))
        return runnables[-1]

    def baseline_out(baseline: Baseline) -> Any:
        owners = {runnable: number for number, runnable in enumerate(runnables)}
        numbers = {case: number for number, case in enumerate(baseline.cases)}

        def case_out(case: Case) -> Any:
            costs = {key: getattr(case, key) for key in _COSTS}
            if case.trace is not None:
                costs["trace"] = base64.b64encode(case.trace).decode()
            after = map(case_out, case.after)
            return [owners[case.runnable], case.id.name, costs, list(case.marks.items()), *after]

        return {
            "cases": list(map(case_out, baseline.cases)),
            "wholes": list(map(case_out, baseline.whole_suites)),
            "reach": {site: [numbers[c] for c in cases] for site, cases in baseline.reach.items()},
        }

    def case_in(data: Any) -> Case:
        number, name, costs, marks, *earlier = data
        runnable, after = runnables[number], tuple(map(case_in, earlier))
        if "trace" in costs:
            costs = {**costs, "trace": base64.b64decode(costs["trace"])}
        if "left_state" in costs:
            costs = {**costs, "left_state": tuple(costs["left_state"])}
        return Case(runnable.case(name), runnable, **costs, marks=dict(marks), after=after)

    def baseline_in(data: Any, _: type) -> Baseline:
        cases, whole_suites = (list(map(case_in, data.get(key, ()))) for key in ("cases", "wholes"))
        reach = {int(site): [cases[n] for n in numbers] for site, numbers in data["reach"].items()}
        return Baseline(tuple(cases), reach, tuple(whole_suites))

    def by_test_out(values: Mapping[CaseId, object]) -> Any:
        return [[astuple(case), converter.unstructure(value)] for case, value in values.items()]

    def by_test_in(pairs: Any, kind: Any) -> Any:
        return {CaseId(*pair[0]): converter.structure(pair[1], get_args(kind)[1]) for pair in pairs}

    converter.register_unstructure_hook(RunnableSuite, suite_out)
    converter.register_structure_hook(RunnableSuite, suite_in)
    converter.register_unstructure_hook(Baseline, baseline_out)
    converter.register_structure_hook(Baseline, baseline_in)
    # JSON has no key but a string.
    converter.register_unstructure_hook_func(_is_by_test, by_test_out)
    converter.register_structure_hook_func(_is_by_test, by_test_in)
    converter.register_unstructure_hook(bytes, bytes.decode)
    converter.register_structure_hook(bytes, lambda text, _: text.encode())
    converter.register_structure_hook_func(lambda kind: kind is object, lambda value, _: value)
    return converter


def _is_by_test(kind: Any) -> bool:
    return get_origin(kind) is Mapping and get_args(kind)[0] is CaseId
