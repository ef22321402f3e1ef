"""Which members of the workspace a run mutates, tests and gives to Cargo."""

from collections.abc import Collection, Iterable

from attrs import frozen

from gamma_framework.ground.model.errors import UsageError, suggestion
from gamma_framework.ground.model.project import Package, Project
from gamma_framework.ground.settings.options import Select, Tests


@frozen
class Members:
    """By name."""

    mutated: tuple[str, ...]
    tested: tuple[str, ...]
    built: tuple[str, ...]
    """Cargo resolves features for all these together, whichever of them it has to compile."""


def packages_named(project: Project, names: Collection[str]) -> list[Package]:
    members = [package.name for package in project.packages]
    for name in names:
        if name not in members:
            hint = suggestion(name, members) or f"its packages are: {', '.join(members)}"
            raise UsageError(f"the workspace has no package `{name}`", help=hint)
    return [package for package in project.packages if package.name in names]


def choose_members(
    project: Project, select: Select, tests: Tests, touched: Collection[str]
) -> Members:
    """`touched` are the members whose code a diff changes, or that hold a mutant given by id."""

    def ordered(*groups: Iterable[str]) -> tuple[str, ...]:
        names = {name for group in groups for name in group}
        return tuple(package.name for package in packages_named(project, names))

    everything = [package.name for package in project.packages]
    named = ordered(everything if select.workspace else select.packages)
    usual = named or project.default_packages
    if select.since is not None or select.in_diff is not None:
        mutated = named or ordered(touched)
        users = project.dependents({*touched} & {*mutated})
    else:
        # A mutant that a diff found outside the default members meets the same tests again.
        others = set() if named else {*touched} - {*usual}
        mutated, users = ordered(usual, others), project.dependents(others)
    given = everything if tests.test_workspace else tests.test_packages
    tested = ordered(given) or ordered(mutated, () if tests.own_tests else users)
    return Members(mutated, tested, ordered(usual, mutated, tested))
