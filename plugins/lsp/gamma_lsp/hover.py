"""A finding as Markdown. All of the user's text is in code blocks, where it cannot be markup."""

import re
import textwrap

from gamma_framework.api import Finding, Mutant, Report, counted, printable, unified_diff

_MOST_LINES = 30
# VS Code's hover holds little more.
_COLUMNS = 72


def _block(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(own) + 1 for own in re.findall("`+", text))])
    lines = [printable(line) for line in text.splitlines()[:_MOST_LINES]]
    return "\n".join([fence + language, *lines, fence])


def described(finding: Finding, mutant: Mutant, report: Report) -> str:
    source = report.sources[mutant.file]
    diff = unified_diff(mutant.file, source, mutant.apply(source)).splitlines()[2:]
    changed = "\n".join(line for line in diff if line.startswith(("+", "-")))
    reason = next(r.verdict.reason for r in report.results if r.mutant.id == mutant.id)
    evidence = [*textwrap.wrap(finding.advice, _COLUMNS), f"Why: {reason}"]
    if place := finding.test and report.test_places.get(finding.test):
        evidence.append(f"Nearest test: {place.file}:{place.line}")
    parts = [f"**Gamma** {finding.id}, {counted(len(finding.mutants), 'mutant')}"]
    parts += [_block(changed, "diff"), _block("\n".join(evidence), "text")]
    if call := report.closest_call(finding):
        values = f"// gives {call.original}, and with the mutant {call.mutated}"
        parts += ["The closest call:", _block(f"{call.code}\n{values}", "rust")]
    for test in report.suggestions_for(finding)[:1]:
        parts += ["A suggested test:", _block(textwrap.dedent(test.code), "rust")]
    return "\n\n".join(parts)
