"""Joins `gamma.toml` and the command line into one `Settings`."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from gamma_framework.ground.model.errors import UsageError, suggestion
from gamma_framework.ground.model.project import Project
from gamma_framework.ground.settings.entries import ENTRIES, GROUPS
from gamma_framework.ground.settings.options import NARROWING, Settings
from gamma_framework.rust.cargo.metadata import in_project, load_project

MAX_BYTES = 1 << 20

_Tables = dict[str, dict[str, object]]


def configure(flags: Mapping[str, Any]) -> tuple[Project, Settings]:
    """`flags` holds the options that the command line gave, by field name."""
    project = load_project(locate(flags))
    return project, _settings(flags, project.root)


def locate(flags: Mapping[str, Any]) -> Path:
    folder: Path = flags.get("dir", Path())
    if "manifest_path" not in flags:
        return folder
    manifest: Path = folder / flags["manifest_path"]
    if manifest.name != "Cargo.toml" or not manifest.is_file():
        raise UsageError(f"`--manifest-path` must name a Cargo.toml, and `{manifest}` is not one")
    return manifest.parent


def configure_anywhere(flags: Mapping[str, Any]) -> Settings:
    """For commands that also make sense outside a Cargo project."""
    if flags.keys() & {"dir", "manifest_path"} or in_project(Path.cwd()):
        return configure(flags)[1]
    return _settings(flags, Path.cwd())


def settings_in(document: Mapping[str, Any], path: Path) -> Settings:
    """What `document` would give if it were saved at `path`."""
    return _grouped(*_read(dict(document), path))


def _settings(flags: Mapping[str, Any], root: Path) -> Settings:
    given = {
        name: ENTRIES[name].checked(value, f"`{ENTRIES[name].flag}`")
        for name, value in flags.items()
    }
    if "config" in flags and "no_config" in flags:
        raise UsageError("`--config` and `--no-config` contradict each other")
    path = flags.get("config", root / "gamma.toml")
    wanted = "config" in flags or (path.exists() and "no_config" not in flags)
    values, plugin_options = _read(parse_toml(path), path) if wanted else ({}, {})
    for name, value in given.items():
        extends = isinstance(value, tuple) and not ENTRIES[name].option.replaces
        values[name] = values.get(name, ()) + value if extends else value
    narrowed = not given.keys().isdisjoint(NARROWING)
    return attrs.evolve(_grouped(values, plugin_options), narrowed=narrowed)


def _grouped(values: Mapping[str, Any], plugin_options: _Tables) -> Settings:
    groups = {
        group: kind(
            **{name: value for name, value in values.items() if ENTRIES[name].group == group}
        )
        for group, kind in GROUPS.items()
    }
    return Settings(**groups, plugin_options=plugin_options)


def _read(document: dict[str, Any], path: Path) -> tuple[dict[str, Any], _Tables]:
    from gamma_framework.ground.settings.strict import structure

    tables = document.pop("plugins", {})
    if not isinstance(tables, dict) or not all(isinstance(t, dict) for t in tables.values()):
        raise UsageError(f"{path}: `plugins` holds one table for each plugin, as `[plugins.NAME]`")
    if isinstance(document.get("shard"), dict):
        document |= {f"shard-{key}": value for key, value in document.pop("shard").items()}
    if "resources" in document:
        sizes = structure(document.pop("resources"), dict[str, int], f"{path}: `[resources]`")
        document["resource-concurrency"] = [f"{name}={size}" for name, size in sizes.items()]
    entries = {entry.key: entry for entry in ENTRIES.values() if entry.option.configurable}
    values = {}
    for key, raw in document.items():
        if (entry := entries.get(key)) is None:
            raise UsageError(f"{path}: unknown key `{key}`", help=suggestion(key, entries))
        where = f"{path}: `{key}`"
        has_unit = entry.group == "memory" or entry.name == "time_budget"
        is_number = has_unit and entry.type in (str, str | None) and type(raw) is int
        value = entry.checked(structure(str(raw) if is_number else raw, entry.type, where), where)
        if isinstance(value, Path) and raw != "-":
            value = path.parent / raw
        elif entry.type == tuple[Path, ...]:
            value = tuple(path.parent / Path(each).expanduser() for each in raw)
        values[entry.name] = value
    return values, tables


def parse_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UsageError(f"{path} is larger than {MAX_BYTES >> 20} MiB")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8", help="save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        # Escaped, the line shows a curly quote or a no-break space for what it is.
        numbers = re.findall(r"at line (\d+)", str(error))
        lines = [ascii(content.decode().split("\n")[int(n) - 1][:200]) for n in numbers[-1:]]
        raise UsageError(f"{path} is not valid TOML: {error}", detail="".join(lines)) from None
