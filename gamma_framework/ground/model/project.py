"""A Cargo workspace, as far as a campaign needs to know it."""

from collections.abc import Collection, Mapping
from pathlib import Path

from attrs import frozen

_LIBRARY_KINDS = frozenset({"lib", "rlib", "dylib", "cdylib", "staticlib", "proc-macro"})


@frozen
class Target:
    """One crate of a package."""

    name: str
    kind: str
    """Cargo's word: `lib`, `proc-macro`, `bin`, `test`, `example`, `bench`, ..."""
    root: Path
    edition: str
    required_features: tuple[str, ...] = ()
    doctest: bool = False
    test: bool = True

    @property
    def is_library(self) -> bool:
        return self.kind in _LIBRARY_KINDS

    @property
    def is_product(self) -> bool:
        """Whether this is code that the package ships, and so code to mutate."""
        return self.is_library or self.kind == "bin"

    @property
    def is_mutable(self) -> bool:
        """Whether a diff that changes it has mutants."""
        return self.is_product or self.kind == "custom-build"


@frozen
class Dependency:
    """What a package's manifest asks of another package."""

    package: str
    alias: str
    """The name that the dependent's feature table uses."""
    features: tuple[str, ...]
    default_features: bool
    optional: bool = False
    development: bool = False
    """Whether only tests, examples and benches may use it."""
    for_build: bool = False
    """Whether only the build script may use it."""


@frozen
class Package:
    """A member of the workspace."""

    name: str
    version: str
    manifest: Path
    targets: tuple[Target, ...]
    features: Mapping[str, tuple[str, ...]]
    dependencies: tuple[Dependency, ...]

    @property
    def spec(self) -> str:
        """Names this package to Cargo even when a dependency has the same name."""
        return f"{self.name}@{self.version}"


@frozen
class Project:
    root: Path
    target_dir: Path
    packages: tuple[Package, ...]
    default_packages: tuple[str, ...]
    """What a bare `cargo test` selects in `folder`."""
    folder: Path
    """Where the user stands, which decides the configuration that Cargo reads."""

    def dependents(self, names: Collection[str]) -> set[str]:
        """The members whose tests link one of these members, and these themselves."""

        def using(used: Collection[str], development: bool) -> set[str]:
            return {
                package.name
                for package in self.packages
                for dependency in package.dependencies
                if dependency.package in used and dependency.development == development
            }

        found = set(names)
        while more := using(found, development=False) - found:
            found |= more
        return found | using(found, development=True)

    def run_by_build(self) -> set[str]:
        """The members that a proc macro or a build script is made of."""
        scripts = {d.package for p in self.packages for d in p.dependencies if d.for_build}
        return self._with_dependencies(scripts | self.run_by_compiler())

    def run_by_compiler(self) -> set[str]:
        """The members that are proc macros, and the members that those use."""
        macros = {p.name for p in self.packages if any(t.kind == "proc-macro" for t in p.targets)}
        return self._with_dependencies(macros)

    def _with_dependencies(self, names: set[str]) -> set[str]:
        uses = {
            p.name: {d.package for d in p.dependencies if not d.development} for p in self.packages
        }
        found = names & uses.keys()
        while more := {used for name in found for used in uses[name] if used in uses} - found:
            found |= more
        return found
