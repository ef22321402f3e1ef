"""Doctests, compiled once by rustdoc and then launched directly."""

from collections.abc import Sequence

from attrs import evolve

from gamma_doctest.collection import Doctest, collect
from gamma_framework.api import Build, Facts, Launch, Plugin, Suite, requested_thread_limit

_PANIC, _PLAIN = "should_panic", "plain"


class Doctests:
    def suites(self, build: Build) -> Sequence[Suite]:
        """One for each file. `details` gives each case's kind, program and own variables."""
        if not build.libraries:
            return []
        by_file: dict[tuple[str, str], list[Doctest]] = {}
        found = sorted(collect(build), key=lambda doctest: doctest.name)
        for doctest in found:
            by_file.setdefault((doctest.package, doctest.file), []).append(doctest)
        suites = [_suite(build, *key, doctests) for key, doctests in sorted(by_file.items())]
        limit = requested_thread_limit(build.test_args, (d.launch.env for d in found if d.launch))
        return limit.apply(build, suites) if limit else suites

    def launch(self, suite: Suite, cases: Sequence[str] | None, serial: bool) -> Launch:
        (case,) = cases or ()
        _, program, *variables = suite.details[case]
        own = dict(zip(variables[::2], variables[1::2], strict=True))
        return suite.launch.extended(program).with_env(**own)

    def read(
        self, suite: Suite, cases: Sequence[str] | None, exit_code: int | None, output: str
    ) -> Facts:
        (case,) = cases or ()
        # Like rustdoc, this takes any failure for the panic that was asked for.
        panics = suite.details[case][0] == _PANIC
        return Facts(ok=exit_code is not None and (exit_code != 0) == panics)


def _suite(build: Build, package: str, file: str, doctests: Sequence[Doctest]) -> Suite:
    launches = {doctest.name: doctest.launch for doctest in doctests if doctest.launch}
    first = next(iter(launches.values()), build.cargo())
    shared = {
        name: value
        for name, value in first.env.items()
        if all(launch.env.get(name) == value for launch in launches.values())
    }
    details = {
        doctest.name: (
            _PANIC if doctest.should_panic else _PLAIN,
            doctest.launch.argv[-1],
            *(
                word
                for pair in doctest.launch.env.items()
                if pair[0] not in shared
                for word in pair
            ),
        )
        for doctest in doctests
        if doctest.launch
    }
    return Suite(
        package,
        f"doc/{file}",
        file,
        evolve(first, argv=first.argv[:-1], env=shared),
        tuple(launches),
        separate=True,
        broken={doctest.name: doctest.failure for doctest in doctests if not doctest.launch},
        details=details,
    )


PLUGIN = Plugin(Doctests, api=1, summary="Doctests, compiled once and named by file and line")
