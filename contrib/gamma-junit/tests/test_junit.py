from xml.etree.ElementTree import fromstring

import pytest

from gamma_framework.api import Outcome, Presentation, Report
from gamma_framework.testing import check_sink, sample_result
from gamma_junit import FILE, PLUGIN, JUnit


def result(outcome, text="a", file="src/lib.rs"):
    return sample_result(outcome, text, id=outcome.value, file=file, original=text, replacement="b")


def rendered(*results, **fields):
    return fromstring(JUnit().render(Report(results, {}, **fields), Presentation())[FILE])


def test_the_plugin_conforms():
    check_sink(PLUGIN)


def test_only_a_killed_mutant_passes():
    root = rendered(*map(result, Outcome))
    assert [case.get("name") for case in root.iter("testcase") if len(case) == 0] == [
        "total: replace a with b [killed]"
    ]
    counts = {"tests": "10", "failures": "4", "errors": "3", "skipped": "2"}
    assert root.attrib == {"name": "gamma", **counts}
    assert root[0].attrib == {"name": "src/lib.rs", **counts}


def test_each_file_is_a_suite_named_from_the_top_of_the_repository():
    root = rendered(*(result(Outcome.KILLED, file=f) for f in ("b.rs", "a.rs")), prefix="rust/")
    assert [suite.get("name") for suite in root] == ["rust/a.rs", "rust/b.rs"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        *((text, text) for text in ('</failure><a b="&amp;">]]><!--', "a\r\n\tb", "é🦀\x85")),
        ("\x00\x1b\udc80\uffff", r"\u{0}\u{1b}\u{dc80}\u{ffff}"),
    ],
    ids=ascii,
)
def test_text_stays_text(text, shown):
    (case,) = rendered(result(Outcome.SURVIVED, text, text)).iter("testcase")
    assert case.get("file") == shown
    assert case[0].get("message") == f"survived: {shown}"
    assert f"\n- {shown}\n" in case[0].text


def test_a_campaign_that_judged_nothing_is_no_pass():
    assert rendered().get("errors") == "1"
    assert rendered(result(Outcome.UNVIABLE)).get("errors") == "1"
    assert rendered(diffed=True).get("errors") == "0"
