"""Runs each trial through cargo-nextest, on the executables that Gamma has built."""

import re
import signal
from collections.abc import Sequence

from attrs import frozen

from gamma_framework.api import Build, Facts, Launch, Plugin, Suite

_TESTS_FAILED = 100
_STATUS = re.compile(
    r"^ *(?:TRY \d+ )?([A-Z][A-Z0-9/+ -]*?) \[[^\]]*\] (?:\([^)]*\) )?\S+ (\S+)\r?$", re.MULTILINE
)
_REPORTING = ("--status-level=pass", "--final-status-level=none", "--success-output=never")
_TIMED_OUT = ("TIMEOUT", "TMT")


@frozen
class Options:
    profile: str | None = None
    """The nextest profile. Without one, `NEXTEST_PROFILE` or nextest's default applies."""


@frozen
class Nextest:
    _options: Options

    def suites(self, build: Build) -> Sequence[Suite]:
        from gamma_nextest.listing import list_suites

        return list_suites(build, self._options.profile)

    def launch(self, suite: Suite, cases: Sequence[str] | None, serial: bool) -> Launch:
        if not suite.cases:
            return suite.launch
        if cases is None:
            words = [
                *["--test-threads=1"] * serial,
                "--no-fail-fast",
                "--",
                *suite.details["filters"],
            ]
        else:
            words = [
                "--test-threads=1",
                "--fail-fast",
                "--run-ignored=all",
                "--",
                "--exact",
                *cases,
            ]
        return suite.launch.extended(*_REPORTING, *words)

    def read(
        self, suite: Suite, cases: Sequence[str] | None, exit_code: int | None, output: str
    ) -> Facts:
        if exit_code == 0 or not suite.cases:
            return Facts(ok=exit_code == 0)
        if exit_code not in (None, _TESTS_FAILED):
            return Facts(ok=False, fault=f"nextest exited with status {exit_code}")
        # The last try of a test decides.
        results = {name: status for status, name in _STATUS.findall(output) if status != "SLOW"}
        passed = tuple(name for name, status in results.items() if status in ("PASS", "LEAK"))
        late = [name for name, status in results.items() if status in _TIMED_OUT]
        failed = tuple(name for name in results if name not in passed and name not in late)
        unfinished = sorted(set(cases or ()) - results.keys()) if exit_code is None else []
        return Facts(
            ok=False,
            passed=passed,
            failed=failed,
            running=next(iter(late or unfinished), None),
            timed_out=bool(late) and not failed,
            signal=_signal({results[name] for name in failed}),
        )


def _signal(statuses: set[str]) -> int:
    """The one signal that ended every failed test, which nextest shows as `SIGTERM` or `TERM`."""
    name = "SIG" + min(statuses).removeprefix("SIG") if len(statuses) == 1 else ""
    return signal.Signals.__members__.get(name, 0)


PLUGIN = Plugin(
    Nextest,
    api=1,
    summary="cargo-nextest, with the project's configuration",
    options=Options,
    default=False,
)
