"""Launches Rust's test executables directly, as `cargo test` would."""

from collections.abc import Sequence

from gamma_framework.api import Build, Facts, Launch, Plugin, Suite, requested_thread_limit
from gamma_libtest.arguments import LibtestArguments
from gamma_libtest.listing import cases_of, runner_drops_arguments
from gamma_libtest.output import read_run


class Libtest:
    def suites(self, build: Build) -> Sequence[Suite]:
        arguments = LibtestArguments.parse(build.test_args)
        details = {
            "given": arguments.given,
            "choices": arguments.choices,
            "options": arguments.options,
        }
        suites = []
        can_list = not runner_drops_arguments(build)
        for binary in build.binaries:
            cases = cases_of(build, binary, arguments) if binary.libtest and can_list else None
            if cases is None and binary.libtest:
                build.warn("Cargo's runner does not pass `--list` on, so each suite runs whole")
            if cases is None or cases:
                file, launch = build.file_of(binary.target), binary.launch
                suites.append(
                    Suite(binary.package, binary.name, file, launch, cases or (), details=details)
                )
        limit = requested_thread_limit(build.test_args, (suite.launch.env for suite in suites))
        return limit.apply(build, suites) if limit else suites

    def launch(self, suite: Suite, cases: Sequence[str] | None, serial: bool) -> Launch:
        if not suite.cases or (cases is None and not serial):
            return suite.launch.extended(*suite.details["given"])
        chosen = suite.details["choices"] if cases is None else ("--exact", *cases)
        return suite.launch.extended(*suite.details["options"], "--test-threads=1", *chosen)

    def read(
        self, suite: Suite, cases: Sequence[str] | None, exit_code: int | None, output: str
    ) -> Facts:
        return read_run(exit_code, output) if suite.cases else Facts(exit_code == 0)


PLUGIN = Plugin(Libtest, api=1, summary="Rust's built-in test harness, and custom ones whole")
