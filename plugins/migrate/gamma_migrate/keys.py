"""What becomes of each key of `.cargo/mutants.toml`."""

import difflib
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any, Literal

from gamma_framework.api import CommandContext, DiscoveredMutants, Project, structure
from gamma_migrate.arguments import translate_arguments
from gamma_migrate.draft import ConfigDraft, Disposition, OldSetting, Remark
from gamma_migrate.globs import translate_globs
from gamma_migrate.regexes import (
    translate_exclusions,
    translate_inclusions,
)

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

# The `gamma.toml` key that takes the same value, and what differs.
_RENAMED = {
    "all_features": ("all-features", ""),
    "build_timeout_multiplier": ("build-timeout-multiplier", ""),
    "error_values": ("errors", ""),
    "features": ("features", ""),
    "minimum_test_timeout": ("minimum-test-timeout", "a busy test is held to CPU time instead"),
    "no_default_features": ("no-default-features", ""),
    "profile": ("profile", ""),
    "test_workspace": ("test-workspace", ""),
    "timeout_multiplier": ("test-timeout-multiplier", "it multiplies each test's own time"),
}
_UNNECESSARY = {
    "cap_lints": "lints never cost Gamma a mutant",
    "copy_target": "Gamma keeps a build of its own between runs",
    "copy_vcs": "the copy always sees git's history, though no other system's",
    "gitignore": "the copy always has the files that git ignores",
}
_LOST = {
    "sharding": "a mutant's id decides its shard",
    "skip_calls": "these calls are mutated, so the scope grows; mark them `// gamma::skip`",
}


def translate(table: Mapping[str, Any], where: str, context: CommandContext) -> ConfigDraft:
    project = context.project()
    # The globs and regexes are tried on all that Gamma could mutate.
    found = context.discover({"workspace": True, "all-features": True, "rebuild-lane": True})
    draft, arguments = ConfigDraft(), []
    for key, value in table.items():
        if key not in TYPES:
            near = difflib.get_close_matches(key, TYPES, n=1, cutoff=0.7)
            note = f"did you mean `{near[0]}`?" if near else "cargo-mutants 27 has no such key"
            draft.remarks.append(Remark(Disposition.UNKNOWN, key, value, note=note))
            continue
        structure(value, TYPES[key], f"{where}: `{key}`")
        old = OldSetting(draft, key, value)
        if value == []:
            old.unnecessary("it is empty")
        elif key in _ARGUMENTS:
            arguments.append(old)
        elif key in _RENAMED:
            _rename(old, *_RENAMED[key], context)
        elif key in _UNNECESSARY:
            old.unnecessary(_UNNECESSARY[key])
        elif key in _LOST:
            old.lost(_LOST[key])
        else:
            _reinterpret(old, project, found)
    # Last, so that an argument wins over a key that contradicts it.
    translate_arguments(arguments, project, table.get("test_tool") == "nextest")
    return draft


def _rename(old: OldSetting, key: str, note: str, context: CommandContext) -> None:
    if wanted := context.check_setting(key, old.value):
        old.lost(f"`{key}` must be {wanted}, so it keeps its default")
    else:
        old.becomes(key, old.value, note)


def _reinterpret(old: OldSetting, project: Project, found: DiscoveredMutants) -> None:
    match old.key, old.value:
        case "examine_globs", _:
            translate_globs(old, "files", found.sources)
        case "exclude_globs", _:
            translate_globs(old, "exclude-files", found.sources)
        case "examine_re", _:
            translate_inclusions(old, found.mutants)
        case "exclude_re", _:
            translate_exclusions(old, found.mutants)
        case "test_package", _:
            _test_packages(old, project)
        case "test_tool", "nextest":
            old.becomes("nextest", True)
            old.becomes("no-doctests", True, "nextest runs none; remove this and they judge too")
        case "output", folder if PurePath(folder).parts:
            old.becomes("artifact-dir", folder, "it gets Gamma's reports, and no mutants.out")
        case "output", _:
            old.unnecessary("reports go to target/cargo-gamma")
        case "skip_calls_defaults", False:
            old.lost("a collection's `with_capacity` is still spared, so the scope shrinks")
        case "skip_calls_defaults", True:
            old.unnecessary("a collection's `with_capacity` is spared, though no other type's")
        case _:
            old.unnecessary("it is Gamma's default")


def _test_packages(old: OldSetting, project: Project) -> None:
    for part in old.parts():
        if any(package.name == part.value for package in project.packages):
            part.becomes("test-packages", [part.value])
        else:
            part.lost("the workspace has no such package, so other tests may judge")
