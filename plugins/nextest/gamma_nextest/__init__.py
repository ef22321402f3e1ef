"""Runs each trial through cargo-nextest, on the executables that Gamma has built."""

from collections.abc import Sequence

from attrs import frozen

from gamma_framework.api import Build, Facts, Launch, Plugin, Suite
from gamma_nextest.output import read_failure, reporting

_LISTING_FAILED = 104


@frozen
class NextestOptions:
    profile: str | None = None
    """The nextest profile. Without one, `NEXTEST_PROFILE` or nextest's default applies."""


@frozen
class Nextest:
    _options: NextestOptions

    def suites(self, build: Build) -> Sequence[Suite]:
        from gamma_nextest.listing import list_suites

        return list_suites(build, self._options.profile)

    def launch(self, suite: Suite, cases: Sequence[str] | None, serial: bool) -> Launch:
        return _launch(suite, cases, serial, "--retries=0")

    def launch_with_retries(
        self, suite: Suite, cases: Sequence[str] | None, serial: bool
    ) -> Launch:
        return _launch(suite, cases, serial)

    def read(
        self, suite: Suite, cases: Sequence[str] | None, exit_code: int | None, output: str
    ) -> Facts:
        if exit_code == 0 or not suite.cases:
            return Facts(ok=exit_code == 0)
        if exit_code == _LISTING_FAILED and "custom" in suite.details:
            # A custom harness runs the project's code to find its tests.
            return Facts(ok=False)
        return read_failure(suite.cases, exit_code, output)


def _launch(suite: Suite, cases: Sequence[str] | None, serial: bool, *options: str) -> Launch:
    if not suite.cases:
        return suite.launch
    if cases is None:
        words = [*["--test-threads=1"] * serial, "--no-fail-fast", "--", *suite.details["filters"]]
    else:
        words = ["--test-threads=1", "--fail-fast", "--run-ignored=all", "--", "--exact", *cases]
    return reporting(suite.launch).extended(*options, *words)


PLUGIN = Plugin(
    Nextest,
    api=1,
    summary="cargo-nextest, with the project's configuration",
    options=NextestOptions,
    default=False,
    programs={"cargo-nextest": "cargo install --locked cargo-nextest"},
)
