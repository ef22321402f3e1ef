import json

import pytest
from attrs import evolve

from gamma_framework.api import (
    Mutant,
    Outcome,
    Position,
    Presentation,
    Report,
    Result,
    Span,
    Verdict,
)
from gamma_sarif import SarifSink

MUTANT = Mutant(
    id="0123456789ab",
    package="shop",
    file="src/lib.rs",
    digest="",
    span=Span(0, 1),
    start=Position(2, 5),
    end=Position(2, 10),
    mutator="arith.add_to_sub",
    item_path="total",
    original="a + b",
    replacement="a - b",
)


def result(outcome="survived", reason="", **changes):
    return Result(evolve(MUTANT, **changes), Verdict(Outcome(outcome), reason))


def render(results, level="note", **fields):
    report = Report(tuple(results), {}, **fields)
    return SarifSink().render(report, Presentation(sarif_level=level))["gamma-report.sarif"]


def run(*args, **named):
    return json.loads(render(*args, **named))["runs"][0]


def caveats(log):
    return [n["message"]["text"] for n in log["invocations"][0]["toolExecutionNotifications"]]


def test_only_undetected_mutants_are_results_and_survivors_lead():
    log = run(result(outcome, "why") for outcome in reversed(Outcome))
    outcomes = [entry["properties"]["outcome"] for entry in log["results"]]
    assert outcomes == ["survived", "timeout", "outofmem", "uncovered"]
    assert (
        log["results"][0]["message"]["text"]
        == "Mutant 0123456789ab: replace a + b with a - b in total (survived: why)"
    )
    assert log["results"][0]["partialFingerprints"] == {"gammaMutantId/v1": MUTANT.id}
    assert [rule["id"] for rule in log["tool"]["driver"]["rules"]] == [MUTANT.mutator]


@pytest.mark.parametrize("level", ["note", "warning", "error"])
def test_the_level_is_written_out(level):
    assert run([result()], level)["results"][0]["level"] == level


def test_a_path_is_prefixed_and_percent_encoded():
    (entry,) = run([result(file="src/é #1%.rs")], prefix="c:d/")["results"]
    assert (
        entry["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        == "c%3Ad/src/%C3%A9%20%231%25.rs"
    )


def test_links_placeholders_and_escapes_stay_text():
    (entry,) = run([result(reason="\\[a](1) {0} \x1b")])["results"]
    assert entry["message"]["text"].endswith(r"\\\[a\](1) {{0}} \\x1b)")


def test_no_results_is_an_empty_list_so_that_old_alerts_close():
    assert run([])["results"] == []
    assert caveats(run([])) == []


def test_a_listing_says_that_nothing_was_judged():
    assert caveats(run([result("pending")])) == ["1 mutant not judged, so results may be missing."]


def test_results_past_the_cap_are_counted():
    log = run([result("uncovered")] * 5000 + [result()] * 2)
    assert len(log["results"]) == 5000
    assert log["results"][1]["properties"]["outcome"] == "survived"
    assert caveats(log)[0].startswith("2 undetected mutants left out")


def test_the_size_is_capped():
    content = render([result(reason="🦀" * 2000)] * 1000)
    log = json.loads(content)["runs"][0]
    assert 9_000_000 < len(content) <= 10_000_000
    assert len(log["results"]) + log["properties"]["omittedResults"] == 1000
