"""Finds the features with which a build has some code that the present one leaves out."""

from collections.abc import Sequence
from itertools import combinations

from attrs import evolve

from gamma_framework.ground.model.project import Package, Project
from gamma_framework.ground.settings.options import Features
from gamma_framework.ground.syntax.cfg import Cfg
from gamma_framework.ground.syntax.tokens import tokens
from gamma_framework.rust.discovery.conditions import first_false

_MOST_TO_SWITCH = 4


def features_for(
    predicates: Sequence[str], project: Project, package: Package, cfg: Cfg, given: Features
) -> Features | None:
    """Switches as few as it can. `None` if no features would do, as for another platform."""
    words = {word.strip('"') for predicate in predicates for word in tokens(predicate)}
    named = sorted(words & package.features.keys())
    on = {name for name, state in cfg.features.items() if state}
    for switched in (c for n in range(1, _MOST_TO_SWITCH + 1) for c in combinations(named, n)):
        off = on.intersection(switched)
        wanted = {n for n in on.symmetric_difference(switched) if not off & _implied(n, package)}
        implied = {other for name in wanted for other in _implied(name, package)}
        states = {name: name in implied for name in package.features}
        if first_false(predicates, evolve(cfg, features=states)):
            continue
        # Cargo's first resolver takes `PACKAGE/NAME` in the package's own folder for a dependency.
        manifests = (folder / "Cargo.toml" for folder in (project.folder, *project.folder.parents))
        is_here = next(path for path in manifests if path.is_file()) == package.manifest
        prefix = "" if is_here else f"{package.name}/"
        if off:
            return Features(tuple(prefix + n for n in sorted(wanted)), no_default_features=True)
        return evolve(given, features=(*given.features, *(prefix + n for n in switched)))
    return None


def _implied(name: str, package: Package) -> set[str]:
    """The feature, and all that it turns on."""
    found, waiting = set[str](), [name]
    while waiting:
        if (own := waiting.pop()) in package.features and own not in found:
            found.add(own)
            waiting += [entry.partition("/")[0] for entry in package.features[own]]
    return found
