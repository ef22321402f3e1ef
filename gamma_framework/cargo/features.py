"""Which features of a workspace member a build turns on."""

from collections.abc import Iterable, Sequence

from attrs import frozen

from gamma_framework.model.project import Package

_Feature = tuple[str, str]


@frozen
class Features:
    """The user's feature options."""

    named: tuple[str, ...] = ()
    all: bool = False
    default: bool = True

    @property
    def arguments(self) -> list[str]:
        return [
            *(f"--features={name}" for name in self.named),
            *(["--all-features"] if self.all else []),
            *([] if self.default else ["--no-default-features"]),
        ]


def resolve_features(
    members: Sequence[Package], selected: Sequence[Package], options: Features
) -> dict[str, dict[str, bool | None]]:
    """For each member's features: on, off, or `None` where unification may turn one on."""
    packages = {package.name: package for package in members}
    asked: list[_Feature] = []
    for package in selected:
        names = [*package.features] if options.all else ["default"] * options.default
        names += [name.removeprefix(f"{package.name}/") for name in options.named]
        asked += [(package.name, name) for name in names]
    offered = [
        (dependency.package, name)
        for package in members
        for dependency in package.dependencies
        for name in (*dependency.features, *["default"] * dependency.default_features)
    ]
    certain = _closure(packages, asked, across=False)
    possible = _closure(packages, asked + offered, across=True)
    return {
        package.name: {
            name: True if key in certain else None if key in possible else False
            for name in package.features
            for key in [(package.name, name)]
        }
        for package in members
    }


def _closure(
    packages: dict[str, Package], start: Iterable[_Feature], across: bool
) -> set[_Feature]:
    found: set[_Feature] = set()
    waiting = list(start)
    while waiting:
        owner, name = key = waiting.pop()
        if key in found or owner not in packages:
            continue
        found.add(key)
        package = packages[owner]
        waiting += [(owner, enabled) for enabled in package.features.get(name, ())]
        alias, slash, theirs = name.partition("/")
        if slash and across:
            # `dep/feature` also turns on the feature `dep`, if `dep` is optional.
            waiting.append((owner, alias))
            dependencies = (d for d in package.dependencies if d.alias == alias.rstrip("?"))
            waiting += [(dependency.package, theirs) for dependency in dependencies]
    return found
