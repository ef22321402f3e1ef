"""Lists the tests of an executable, and runs none, even if Cargo's runner drops the arguments."""

import os

from attrs import evolve

from gamma_framework.api import Binary, Build, Completed
from gamma_libtest.arguments import LibtestArguments
from gamma_libtest.output import began_a_run, listed

_GIVEN = "gamma: the arguments are"
# libtest rejects this before it starts a test, and does not read it for a listing.
_NO_TEST_STARTS = {"RUST_TEST_THREADS": "0"}


def runner_drops_arguments(build: Build) -> bool:
    """Gives the runner a script in place of a test. One that cannot run it proves nothing."""
    binary = next((binary for binary in build.binaries if binary.libtest), None)
    if binary is None or os.name != "posix" or not (runner := _runner(binary)):
        return False
    script = build.folder / "print-arguments"
    script.write_text(f'#!/bin/sh\necho "{_GIVEN} $*"\n')
    script.chmod(0o755)
    done = build.run(evolve(binary.launch, argv=(*runner, str(script), "--list")))
    _, found, given = done.stdout.rpartition(_GIVEN)
    return bool(found) and "--list" not in given


def cases_of(build: Build, binary: Binary, arguments: LibtestArguments) -> tuple[str, ...] | None:
    """Those that a plain run would run. `None` if the runner keeps it from listing them."""

    def listing(*more: str) -> Completed:
        launch = binary.launch.extended(*arguments.filters, *more, "--list", "--format=terse")
        return build.run(launch.with_env(**_NO_TEST_STARTS) if _runner(binary) else launch)

    done, failure = listing(), f"{binary.package} {binary.name} cannot list its tests"
    if _runner(binary) and began_a_run(done.stdout + done.stderr):
        return None
    # A listing includes the ignored tests, which a plain run does not run.
    names, ignored = listed(done.checked(failure)), set()
    if names and arguments.skips_ignored:
        ignored = set(listed(listing("--ignored").checked(failure)))
    build.count_ignored(len(ignored))
    return tuple(name for name in names if name not in ignored)


def _runner(binary: Binary) -> tuple[str, ...]:
    argv = binary.launch.argv
    return argv[: argv.index(binary.executable)] if binary.executable in argv else ()
