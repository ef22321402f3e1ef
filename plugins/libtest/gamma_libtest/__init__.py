"""Launches Rust's test executables directly, as `cargo test` would."""

import os
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from gamma_framework.api import Binary, Build, Facts, Launch, Plugin, Suite
from gamma_libtest.arguments import Arguments
from gamma_libtest.output import listed, read_run


class Libtest:
    def __init__(self) -> None:
        self._arguments = Arguments.parse(())

    def suites(self, build: Build) -> Sequence[Suite]:
        self._arguments = Arguments.parse(build.test_args)
        suites = []
        for binary in build.binaries:
            cases = self._cases(build, binary) if binary.libtest else ()
            if cases or not binary.libtest:
                target = binary.target
                name = "lib" if target.is_library else f"{target.kind}/{target.name}"
                file = Path(os.path.relpath(target.root, build.root)).as_posix()
                suites.append(Suite(binary.package, name, file, binary.launch, cases))
        return suites

    def launch(self, suite: Suite, cases: Sequence[str] | None) -> Launch:
        if cases is None:
            return _extended(suite.launch, *self._arguments.given)
        options = self._arguments.options
        return _extended(suite.launch, *options, "--test-threads=1", "--exact", *cases)

    def read(self, suite: Suite, exit_code: int | None, output: str) -> Facts:
        return read_run(exit_code, output) if suite.cases else Facts(exit_code == 0)

    def _cases(self, build: Build, binary: Binary) -> tuple[str, ...]:
        def listing(*more: str) -> list[str]:
            words = (*self._arguments.filters, *more, "--list", "--format=terse")
            return listed(build.capture(_extended(binary.launch, *words)))

        # A listing includes the ignored tests, which a plain run does not run.
        names = listing()
        ignored = set(listing("--ignored")) if names and self._arguments.skips_ignored else set()
        return tuple(name for name in names if name not in ignored)


def _extended(launch: Launch, *words: str) -> Launch:
    return evolve(launch, argv=(*launch.argv, *words))


PLUGIN = Plugin(Libtest, api=1, summary="Rust's built-in test harness, and custom ones whole")
