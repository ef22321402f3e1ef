import json

import pytest
from attrs import evolve

from gamma_diagnostics import DiagnosticsSink
from gamma_framework.api import (
    CaseId,
    Cost,
    Presentation,
    Report,
    Statistics,
)
from gamma_framework.testing import sample_result

CASE = CaseId("secret", "test/secret", "secret")
PRIVATE = dict.fromkeys(("package", "file", "item_path", "original", "replacement"), "secret")
REPORT = Report(
    tuple(
        sample_result("unviable", reason, **PRIVATE)
        for reason in ("E0308: secret", "secret: E0308:")
    ),
    {"secret": b"secret"},
    {CASE: "secret"},
    Statistics({"build": 1.0}),
    notes=("secret",),
    costs={CASE: Cost(0.5, 2.0, 4)},
    project="secret",
    prefix="secret/",
)


def render(report=REPORT, **options):
    return json.loads(
        DiagnosticsSink().render(report, Presentation(**options))["gamma-diagnostics.json"]
    )


@pytest.mark.parametrize("options", [{}, {"diag_names": "omitted"}])
def test_none_of_the_projects_words_appear(options):
    assert "secret" not in str(render(**options))


def test_plain_names_are_only_those_of_packages_and_tests():
    document = render(diag_names="names")
    assert document.pop("byPackage") == [{"name": "secret", "counts": {"unviable": 2}}]
    assert document.pop("tests")["dearest"][0]["suite"] == "test/secret"
    assert "secret" not in str(document)


def test_a_hash_joins_rows_and_needs_the_source_to_guess():
    hashed = render()["byPackage"][0]["name"]
    assert hashed == render()["tests"]["dearest"][0]["package"]
    assert hashed != render(evolve(REPORT, sources={}))["byPackage"][0]["name"]


def test_unviable_mutants_are_counted_by_error_code():
    assert render()["unviableByCode"] == {"E0308": 1, "other": 1}


def test_tests_that_are_not_listed_are_counted():
    tests = render(
        evolve(REPORT, costs={CaseId("p", "lib", str(n)): Cost(1, n) for n in range(53)})
    )["tests"]
    assert (tests["dearest"][0]["sweepSeconds"], len(tests["dearest"]), tests["notListed"]) == (
        52,
        50,
        3,
    )


@pytest.mark.parametrize("results", [(), (sample_result("pending"),), (sample_result(),)])
def test_a_report_without_timings_names_no_host(results):
    document = render(Report(results, {}))
    assert (document["format"], document["host"]) == (1, None)
    assert sum(document["counts"].values()) == len(results)
