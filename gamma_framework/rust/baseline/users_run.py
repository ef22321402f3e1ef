"""When Gamma's build of the unmutated code fails, tries the user's own `cargo test` on a copy."""

import re
from collections.abc import Collection, Iterator, Sequence

from gamma_framework.ground.host.files import remove
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.events import Status
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.trial import Completed, Launch
from gamma_framework.judging.cases import RunnableSuite
from gamma_framework.judging.runners import Runners
from gamma_framework.rust.cargo.messages import BuildOutput
from gamma_framework.rust.cargo.protected_tools import keeping_links
from gamma_framework.rust.instrument.builder import Builder
from gamma_framework.rust.instrument.differences import Difference
from gamma_framework.rust.workspace.ignored import LARGE_ROOM
from gamma_framework.rust.workspace.scratch import Scratch

_MOST_SECONDS = 3600
_KINDS = ("bin", "test", "example", "bench")


def failing_under_cargo(
    failed: Collection[CaseId], suites: Sequence[RunnableSuite], builder: Builder, runners: Runners
) -> set[CaseId]:
    """Those of `failed` that fail there too. `suites` are all that ran."""
    if builder.passed_under_cargo.issuperset(failed):
        return set()
    builder.emit(Status("Checking", "whether `cargo test` passes"))
    arguments = ("--no-fail-fast", "--", *builder.scope.settings.tests.cargo_test_args)
    groups = list(_commands(failed, suites))
    runs = _run(builder, runners, [(*flags, *arguments) for flags, _ in groups])
    results = ((case, done) for (_, own), done in zip(groups, runs, strict=True) for case in own)
    builder.passed_under_cargo.update(case for case, done in results if _has_passed(case, done))
    return set(failed) - builder.passed_under_cargo


def unbuilt_error(build: BuildOutput, builder: Builder, runners: Runners) -> CampaignError:
    """For a build that fails with no mutant. It may find that another try is worth making."""
    located = [error for error in build.errors if error.primary]
    detail = "".join(error.rendered for error in located or build.errors)
    detail = (detail if located else detail + build.stderr).strip()
    root = builder.scope.project.root
    # Nothing that Gamma changes makes the user's own source break a rule of the language.
    is_in_source = any(e.code and root.joinpath(e.primary[0].file).is_file() for e in located)
    if not is_in_source or any(error.code == "E0583" for error in located):
        builder.emit(Status("Checking", "whether `cargo test --no-run` passes"))
        if _run(builder, runners, [("--no-run",)])[0].status == 0:
            builder.retry_without(Difference.NO_DEBUG_INFORMATION)
            return CampaignError(
                "`cargo test --no-run` passes, but Gamma's build of the same code fails",
                detail=detail,
                help="this is a fault in Gamma; `--show-build` shows Cargo's output",
            )
    return CampaignError(
        "the tests do not compile, even with no mutant",
        detail=detail,
        help="make `cargo test --no-run` pass" + builder.advice_on_copy(),
    )


def _commands(
    failed: Collection[CaseId], suites: Sequence[RunnableSuite]
) -> Iterator[tuple[Sequence[str], list[CaseId]]]:
    """Cargo's flags, and the tests that they run. Cargo takes `--doc` only alone."""
    if doctests := [case for case in failed if case.suite.startswith("doc/")]:
        yield ["--doc"], doctests
    if others := [case for case in failed if case not in doctests]:
        names = [(runnable.suite.package, runnable.suite.name) for runnable in suites]
        # A test may need the files that an earlier suite leaves.
        earlier = names[: max(names.index((case.package, case.suite)) for case in others) + 1]
        targets = dict.fromkeys(name for _, name in earlier)
        own = (name for name in targets if name == "lib" or name.partition("/")[0] in _KINDS)
        yield [f"--{name.replace('/', '=', 1)}" for name in own], others


def _has_passed(case: CaseId, done: Completed) -> bool:
    line = rf"^test {re.escape(case.name)}(?: - [a-z ]+)? \.\.\. (\w+)"
    return done.status == 0 or set(re.findall(line, done.stdout, re.MULTILINE)) == {"ok"}


def _run(builder: Builder, runners: Runners, commands: Sequence[Sequence[str]]) -> list[Completed]:
    """If they pass only with more of the ignored files copied, Gamma starts again with those."""

    def attempt(scratch: Scratch, cargo: Launch) -> list[Completed]:
        project, folders = builder.scope.project, [scratch.cache]
        run = keeping_links(runners.local, builder.wrapper, scratch, project, folders)
        return [run(cargo.extended(*words), _MOST_SECONDS, None) for words in commands]

    try:
        scratch, cargo = builder.prepare_users_copy(None)
        lacked, runs = {*scratch.linked, *scratch.missing}, attempt(scratch, cargo)
        if lacked and any(done.status for done in runs):
            scratch, cargo = builder.prepare_users_copy(LARGE_ROOM)
            is_new = {*scratch.linked, *scratch.missing} != lacked
            if is_new and not any(done.status for done in attempt(scratch, cargo)):
                builder.retry_without(Difference.LINKS_TO_IGNORED_FILES)
        return runs
    finally:
        remove(builder.cache / "plain")
