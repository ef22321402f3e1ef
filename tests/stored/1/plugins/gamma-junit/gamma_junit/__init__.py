"""Gamma's verdicts as JUnit XML: a suite for each file, and a test case for each mutant."""

import re
from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gamma_framework.api import Outcome, Plugin, Presentation, Report, Result

FILE = "gamma-junit.xml"

# XML 1.0 has no way to write these, not even as character references.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LEFT_OUT = (Outcome.UNVIABLE, Outcome.IGNORED, Outcome.NOTBUILT)
_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


class JUnit:
    def render(self, report: Report, presentation: Presentation) -> Mapping[str, bytes]:
        root = Element("testsuites", name="gamma")
        suites: dict[str, Element] = {}
        for result in sorted(report.results, key=_position):
            file = report.prefix + result.mutant.file
            if file not in suites:
                suites[file] = _add(root, "testsuite", name=file)
            _add_case(suites[file], file, result)
        if not report.score.judged and (report.results or not report.diffed):
            # With only skipped cases, a CI server would show a pass.
            suite = _add(root, "testsuite", name="gamma")
            case = _add(suite, "testcase", classname="gamma", name="campaign")
            _add(case, "error", message="no mutant was judged")
        for group in (root, *root):
            for attribute, tag in _COUNTS.items():
                group.set(attribute, str(len(group.findall(f".//{tag}"))))
        indent(root)
        document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
        # A parser would read a bare carriage return as a line feed.
        return {FILE: document.replace(b"\r", b"&#13;") + b"\n"}


def _position(result: Result) -> tuple[str, int, str]:
    return result.mutant.file, result.mutant.span.start, result.mutant.id


def _add_case(suite: Element, file: str, result: Result) -> None:
    mutant, verdict = result.mutant, result.verdict
    # CI servers follow a test by its name, so the name holds the id and no line number.
    name = f"{mutant.item_path}: {mutant.change} [{mutant.id}]"
    line = str(mutant.start.line)
    case = _add(suite, "testcase", classname=file, name=name, file=file, line=line)
    if verdict.outcome is Outcome.KILLED:
        return
    message = f"{verdict.outcome}: {verdict.reason}" if verdict.reason else verdict.outcome
    if verdict.outcome in _LEFT_OUT:
        _add(case, "skipped", message=message)
        return
    tag = "failure" if verdict.outcome.undetected else "error"
    text = f"{mutant.place} [{mutant.mutator}]\n- {mutant.original}\n+ {mutant.replacement}"
    _add(case, tag, message=message, type=verdict.outcome).text = _legal(text)


def _add(parent: Element, tag: str, **attributes: str) -> Element:
    return SubElement(parent, tag, {key: _legal(value) for key, value in attributes.items()})


def _legal(text: str) -> str:
    return _FORBIDDEN.sub(lambda found: f"\\u{{{ord(found[0]):x}}}", text)


PLUGIN = Plugin(JUnit, api=1, summary=f"Writes {FILE}")
