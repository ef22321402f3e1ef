import json

import pytest

from gamma_framework.api import (
    Outcome,
    Presentation,
    Report,
)
from gamma_framework.testing import sample_result
from gamma_sarif import SarifSink


def render(results, level="note", **fields):
    report = Report(tuple(results), {}, **fields)
    return SarifSink().render(report, Presentation(sarif_level=level))["gamma-report.sarif"]


def run(*args, **named):
    return json.loads(render(*args, **named))["runs"][0]


def caveats(log):
    return [n["message"]["text"] for n in log["invocations"][0]["toolExecutionNotifications"]]


def test_only_undetected_mutants_are_results_and_survivors_lead():
    log = run(sample_result(outcome, "why") for outcome in reversed(Outcome))
    outcomes = [entry["properties"]["outcome"] for entry in log["results"]]
    assert outcomes == ["survived", "timeout", "outofmem", "uncovered"]
    assert (
        log["results"][0]["message"]["text"]
        == "Mutant 0123456789ab: replace a + b with a - b in total (survived: why)"
    )
    assert log["results"][0]["partialFingerprints"] == {
        "gammaMutantId/v1": sample_result().mutant.id,
        "primaryLocationLineHash": "0123456789ab:1",
    }
    assert [rule["id"] for rule in log["tool"]["driver"]["rules"]] == [
        sample_result().mutant.mutator
    ]


@pytest.mark.parametrize("level", ["note", "warning", "error"])
def test_the_level_is_written_out(level):
    assert run([sample_result()], level)["results"][0]["level"] == level


def test_a_path_is_prefixed_and_percent_encoded():
    (entry,) = run([sample_result(file="src/é #1%.rs")], prefix="c:d/")["results"]
    assert (
        entry["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        == "c%3Ad/src/%C3%A9%20%231%25.rs"
    )


def test_links_placeholders_and_escapes_stay_text():
    (entry,) = run([sample_result(reason="\\[a](1) {0} \x1b")])["results"]
    assert entry["message"]["text"].endswith(r"\\\[a\](1) {{0}} \\x1b)")


def test_no_results_is_an_empty_list_so_that_old_alerts_close():
    assert run([])["results"] == []
    assert caveats(run([])) == []


def test_a_listing_says_that_nothing_was_judged():
    assert caveats(run([sample_result("pending")])) == [
        "1 mutant not judged, so results may be missing."
    ]


def test_results_past_the_cap_are_counted():
    log = run([sample_result("uncovered")] * 5000 + [sample_result()] * 2)
    assert len(log["results"]) == 5000
    assert log["results"][1]["properties"]["outcome"] == "survived"
    assert caveats(log)[0].startswith("2 undetected mutants left out")


def test_the_size_is_capped():
    content = render([sample_result(reason="🦀" * 2000)] * 1000)
    log = json.loads(content)["runs"][0]
    assert 9_000_000 < len(content) <= 10_000_000
    assert len(log["results"]) + log["properties"]["omittedResults"] == 1000
