"""What becomes of each key of `.cargo/mutants.toml`."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any, Literal

from gamma_framework.config.configuration import ENTRIES
from gamma_framework.config.migration.arguments import translate_arguments
from gamma_framework.config.migration.draft import Draft, Fate, Origin, Remark
from gamma_framework.config.migration.globs import translate_globs
from gamma_framework.config.migration.regexes import (
    translate_exclusions,
    translate_inclusions,
)
from gamma_framework.config.strict import structure
from gamma_framework.model.errors import suggestion
from gamma_framework.model.mutant import Population
from gamma_framework.model.project import Project

_ARGUMENTS = ("additional_cargo_args", "additional_cargo_test_args")
_LISTS = "error_values examine_globs examine_re exclude_globs exclude_re features skip_calls"
_SWITCHES = "all_features cap_lints copy_target copy_vcs gitignore no_default_features"
TYPES: Mapping[str, Any] = {
    **dict.fromkeys((*_ARGUMENTS, *_LISTS.split(), "test_package"), tuple[str, ...]),
    **dict.fromkeys((*_SWITCHES.split(), "skip_calls_defaults", "test_workspace"), bool),
    **dict.fromkeys(
        ("build_timeout_multiplier", "minimum_test_timeout", "timeout_multiplier"), float
    ),
    **dict.fromkeys(("output", "profile", "sharding"), str),
    "test_tool": Literal["cargo", "nextest"],
}

# The option that takes the same value, and what differs.
_RENAMED = {
    "all_features": ("all_features", ""),
    "build_timeout_multiplier": ("build_timeout_multiplier", ""),
    "error_values": ("errors", ""),
    "features": ("features", ""),
    "minimum_test_timeout": ("minimum_test_timeout", "a busy test is held to CPU time instead"),
    "no_default_features": ("no_default_features", ""),
    "profile": ("profile", ""),
    "test_workspace": ("test_workspace", ""),
    "timeout_multiplier": ("test_timeout_multiplier", "it multiplies each test's own time"),
}
_UNNECESSARY = {
    "cap_lints": "lints never cost Gamma a mutant",
    "copy_target": "Gamma keeps a build of its own between runs",
    "copy_vcs": "the copy always sees git's history, though no other system's",
}
_LOST = {
    "sharding": "a mutant's id decides its shard",
    "skip_calls": "these calls are mutated, so the scope grows; mark them `// gamma::skip`",
}


def translate(old: Mapping[str, Any], where: str, project: Project, found: Population) -> Draft:
    """`found` is all that Gamma could mutate, to try the globs and regexes on."""
    draft, arguments = Draft(), []
    for key, value in old.items():
        if key not in TYPES:
            note = suggestion(key, TYPES, 0.7) or "cargo-mutants 27 has no such key"
            draft.remarks.append(Remark(Fate.UNKNOWN, key, value, note=note))
            continue
        structure(value, TYPES[key], f"{where}: `{key}`")
        origin = Origin(draft, key, value)
        if value == []:
            origin.unnecessary("it is empty")
        elif key in _ARGUMENTS:
            arguments.append(origin)
        elif key in _RENAMED:
            _rename(origin, *_RENAMED[key])
        elif key in _UNNECESSARY:
            origin.unnecessary(_UNNECESSARY[key])
        elif key in _LOST:
            origin.lost(_LOST[key])
        else:
            _reinterpret(origin, project, found)
    # Last, so that an argument wins over a key that contradicts it.
    translate_arguments(arguments, project, old.get("test_tool") == "nextest")
    return draft


def _rename(origin: Origin, name: str, note: str) -> None:
    entry = ENTRIES[name]
    if entry.option.check and (wanted := entry.option.check(origin.value)):
        origin.lost(f"`{entry.key}` must be {wanted}, so it keeps its default")
    else:
        origin.becomes(entry.key, origin.value, note)


def _reinterpret(origin: Origin, project: Project, found: Population) -> None:
    match origin.key, origin.value:
        case "examine_globs", _:
            translate_globs(origin, "files", found.sources)
        case "exclude_globs", _:
            translate_globs(origin, "exclude-files", found.sources)
        case "examine_re", _:
            translate_inclusions(origin, found.mutants)
        case "exclude_re", _:
            translate_exclusions(origin, found.mutants)
        case "test_package", _:
            _test_packages(origin, project)
        case "gitignore", honoured:
            origin.becomes("copy-ignored", not honoured)
        case "test_tool", "nextest":
            origin.becomes("nextest", True)
            origin.becomes("no-doctests", True, "nextest runs none; remove this and they judge too")
        case "output", folder if PurePath(folder).parts:
            origin.becomes("artifact-dir", folder, "it gets Gamma's reports, and no mutants.out")
        case "output", _:
            origin.unnecessary("reports go to target/cargo-gamma")
        case "skip_calls_defaults", False:
            origin.lost("a collection's `with_capacity` is still spared, so the scope shrinks")
        case "skip_calls_defaults", True:
            origin.unnecessary("a collection's `with_capacity` is spared, though no other type's")
        case _:
            origin.unnecessary("it is Gamma's default")


def _test_packages(origin: Origin, project: Project) -> None:
    for part in origin.parts():
        if any(package.name == part.value for package in project.packages):
            part.becomes("test-packages", [part.value])
        else:
            part.lost("the workspace has no such package, so other tests may judge")
