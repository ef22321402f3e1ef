"""Which packages' tests, and which of their targets, judge a mutant."""

from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase

from attrs import frozen

from gamma_framework.ground.model.errors import UsageError, suggestion
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.project import Package, Project, Target
from gamma_framework.ground.settings.options import Tests
from gamma_framework.rust.discovery.packages import packages_named


@frozen
class JudgingTests:
    packages: Sequence[Package]
    shared: bool
    """Whether they all judge every mutant. If not, each package judges only its own."""
    options: Tests

    @classmethod
    def of(
        cls, project: Project, tested: Collection[str], tests: Tests, diffed: bool
    ) -> "JudgingTests":
        shared = bool(tests.test_workspace or tests.test_packages) or not tests.own_tests
        judging_tests = cls(packages_named(project, tested), shared, tests)
        # Options that suit one change must not be refused for the next.
        known = project.packages if diffed else judging_tests.packages
        targets = [t for package in known for t in package.targets if judging_tests._may_judge(t)]
        if tests.test_lib and not any(target.test for target in targets):
            raise UsageError("`--test-lib` needs a library with unit tests, and none is selected")
        names = sorted({target.name for target in targets})
        for glob in (*tests.include_tests, *tests.exclude_tests):
            if not any(_matches(name, glob) for name in names):
                hint = suggestion(glob, names) or f"the test targets are: {', '.join(names)}"
                raise UsageError(f"no test target matches `{glob}`", help=hint)
        return judging_tests

    def packages_for(self, mutants: Sequence[Mutant]) -> frozenset[str]:
        """The packages that have one of `mutants` to judge."""
        return frozenset(
            [p.name for p in self.packages] if self.shared else [m.package for m in mutants]
        )

    def package_sets(
        self, mutants: Sequence[Mutant], changed: Collection[str] | None
    ) -> list[tuple[str, ...]]:
        """The packages that judge first, and any that wait until some mutants are seen to remain.

        `changed` has the packages that a change touches. With `None`, none waits.
        """
        judging = self.packages_for(mutants)
        near = judging if changed is None else {*changed, *(m.package for m in mutants)}
        package_sets = (tuple(sorted(names)) for names in (judging & near, judging - near))
        return [names for names in package_sets if names] or [()]

    @property
    def has_examples(self) -> bool:
        return any(t.kind == "example" for package in self.packages for t in package.targets)

    def admits(self, target: Target) -> bool:
        included, excluded = self.options.include_tests or ("*",), self.options.exclude_tests
        return (
            self._may_judge(target)
            and any(_matches(target.name, glob) for glob in included)
            and not any(_matches(target.name, glob) for glob in excluded)
        )

    def documented(self) -> dict[str, Target]:
        """By package, the libraries whose doctests judge."""
        if self.options.no_doctests or self.options.test_lib:
            return {}
        return {
            package.name: target
            for package in self.packages
            for target in package.targets
            if target.is_library and target.doctest and self.admits(target)
        }

    def _may_judge(self, target: Target) -> bool:
        wanted = target.is_library or not self.options.test_lib
        return wanted and (target.test or target.doctest)


def unused_dependents(project: Project, judging_tests: JudgingTests) -> Iterator[tuple[str, str]]:
    """For each package that other members use without judging it, a note that says so."""
    judging = (
        {package.name for package in judging_tests.packages} if judging_tests.shared else set()
    )
    for name in (package.name for package in project.packages):
        users = [
            package.name
            for package in project.packages
            if package.name not in (name, *judging)
            and any(dependency.package == name for dependency in package.dependencies)
        ]
        if users:
            some = ", ".join(users[:3]) + ", ..." * (len(users) > 3)
            yield (
                name,
                f"{name} is used by {some}, whose tests judge it only with `--test-workspace`",
            )


def _matches(name: str, glob: str) -> bool:
    """Cargo turns the dashes in a library's name into underscores."""
    return fnmatchcase(name, glob) or fnmatchcase(name, glob.replace("-", "_"))
