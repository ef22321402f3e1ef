"""Reads what libtest prints. A test can print the same, so only the exit code is relied on."""

import re

from gamma_framework.api import Facts

_LISTED = re.compile(r"^(.+): (?:test|benchmark)\r?$", re.MULTILINE)
_BEGAN = re.compile(r"^running \d+ tests?\r?$|RUST_TEST_THREADS is `", re.MULTILINE)
_STARTED = re.compile(r"^test (\S+)(?: - should panic)? \.\.\. (ok|FAILED|ignored)?", re.MULTILINE)
_SUMMARY = re.compile(r"^failures:\r?\n((?:    \S+\r?\n)+)\r?\ntest result: ", re.MULTILINE)


def listed(output: str) -> list[str]:
    return _LISTED.findall(output)


def began_a_run(output: str) -> bool:
    return bool(_BEGAN.search(output))


def read_run(exit_code: int | None, output: str) -> Facts:
    ended = "\ntest result: " in output[-400:]
    if exit_code == 0 and ended:
        return Facts(ok=True)
    started = _STARTED.findall(output)
    summaries = _SUMMARY.findall(output)
    failed = [name for name, result in started if result == "FAILED"]
    unfinished = started and not started[-1][1] and not summaries
    return Facts(
        ok=exit_code == 0,
        cut_short=not ended,
        passed=tuple(name for name, result in started if result == "ok"),
        failed=tuple(summaries[-1].split() if summaries else failed),
        running=started[-1][0] if unfinished else None,
    )
