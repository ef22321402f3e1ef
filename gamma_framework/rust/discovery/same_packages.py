"""Gives a run of known mutants the packages of the run that found them."""

from collections.abc import Collection, Sequence

from attrs import evolve

from gamma_framework.ground.model.project import Project
from gamma_framework.ground.settings.options import Settings
from gamma_framework.results.origins import MutantOrigin


def origin_of(project: Project, settings: Settings) -> MutantOrigin:
    select, tests = settings.select, settings.tests
    # In a member's folder, Cargo selects that member as `-p` would.
    by_folder = project.folder != project.root and select.since is None and select.in_diff is None
    packages = select.packages or (project.default_packages if by_folder else ())
    return MutantOrigin(
        packages, select.workspace, tests.test_packages, tests.test_workspace, tests.own_tests
    )


def as_when_found(
    project: Project, settings: Settings, origins: Sequence[MutantOrigin]
) -> Settings:
    """Options that are given now stand. The packages decide both the features and the tests."""
    select, tests = settings.select, settings.tests
    if not origins or select.packages or select.workspace:
        return settings

    def members(names: Collection[str]) -> tuple[str, ...]:
        return tuple(package.name for package in project.packages if package.name in names)

    if any(origin.workspace for origin in origins):
        select = evolve(select, workspace=True)
    elif any(origin.packages for origin in origins):
        named = {name for own in origins for name in own.packages or project.default_packages}
        select = evolve(select, packages=members(named))
    choices = {(own.test_packages, own.test_workspace, own.own_tests) for own in origins}
    if len(choices) == 1 and not (tests.test_packages or tests.test_workspace or tests.own_tests):
        packages, everything, own_tests = choices.pop()
        tests = evolve(
            tests, test_packages=members(packages), test_workspace=everything, own_tests=own_tests
        )
    return evolve(settings, select=select, tests=tests)


def may_reach(
    project: Project, mutated: Collection[str], origins: Sequence[MutantOrigin]
) -> set[str]:
    """The members whose tests link one of `mutated`, or have been seen to run these mutants."""
    return project.dependents(mutated).union(*(origin.reached_by for origin in origins))
