"""Launches Rust's test executables directly, as `cargo test` would."""

from collections.abc import Sequence

from gamma_framework.api import Binary, Build, Facts, Launch, Plugin, Suite, requested_thread_limit
from gamma_libtest.arguments import LibtestArguments
from gamma_libtest.output import listed, read_run


class Libtest:
    def suites(self, build: Build) -> Sequence[Suite]:
        arguments = LibtestArguments.parse(build.test_args)
        details = {
            "given": arguments.given,
            "choices": arguments.choices,
            "options": arguments.options,
        }
        suites = []
        for binary in build.binaries:
            cases = _cases(build, binary, arguments) if binary.libtest else ()
            if cases or not binary.libtest:
                file = build.file_of(binary.target)
                suites.append(
                    Suite(binary.package, binary.name, file, binary.launch, cases, details=details)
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


def _cases(build: Build, binary: Binary, arguments: LibtestArguments) -> tuple[str, ...]:
    def listing(*more: str) -> list[str]:
        done = build.run(
            binary.launch.extended(*arguments.filters, *more, "--list", "--format=terse")
        )
        return listed(done.checked(f"{binary.package} {binary.name} cannot list its tests"))

    # A listing includes the ignored tests, which a plain run does not run.
    names = listing()
    ignored = set(listing("--ignored")) if names and arguments.skips_ignored else set()
    build.count_ignored(len(ignored))
    return tuple(name for name in names if name not in ignored)


PLUGIN = Plugin(Libtest, api=1, summary="Rust's built-in test harness, and custom ones whole")
