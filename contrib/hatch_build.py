"""Bundles the curated plugins and the sources of `gamma_rt` into the root distribution.

Plugin packages go under `gamma_bundled/`, which a `.pth` file puts on the path, so that no file
has two owners when a plugin is also installed alone. `GAMMA_PLUGINS=none` or `GAMMA_PLUGINS=a,b`
replaces the curated set, except for the plugins that set `bundled = "always"`. A library under
`plugins/` comes with each plugin that depends on it.
"""

import os
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

BUNDLE = "gamma_bundled"


def bundled_plugins(root: Path) -> dict[Path, dict[str, Any]]:
    """The folder and the `[project]` table of each plugin that this build includes."""
    found = {
        path.parent.name: tomllib.loads(path.read_text(encoding="utf-8"))
        for path in sorted(root.glob("plugins/*/pyproject.toml"))
    }
    choice = os.environ.get("GAMMA_PLUGINS", "").strip()
    if choice == "none":
        names = []
    elif choice:
        names = [name.strip() for name in choice.split(",") if name.strip()]
    else:
        names = [name for name, pyproject in found.items() if _bundling(pyproject)]
    names += [name for name in found if _bundling(found[name]) == "always" and name not in names]
    for name in names:
        if name not in found:
            raise ValueError(f"GAMMA_PLUGINS names `{name}`; the plugins are {', '.join(found)}")
    folders = {canonicalize_name(found[name]["project"]["name"]): name for name in found}
    # The list grows as it is read, so a library's own dependencies are found too.
    for name in names:
        for requirement in found[name]["project"].get("dependencies", ()):
            needed = folders.get(canonicalize_name(Requirement(requirement).name))
            if needed and needed not in names:
                names.append(needed)
    return {root / "plugins" / name: found[name]["project"] for name in names}


def _bundling(pyproject: dict[str, Any]) -> object:
    """`true`, `false` or `"always"`."""
    return pyproject.get("tool", {}).get("gamma", {}).get("bundled", True)


def _sources(folder: Path) -> Iterator[Path]:
    """Forced inclusion ignores `.gitignore`, so build output is left out here."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in ("target", "__pycache__"):
            continue
        if path.is_dir():
            yield from _sources(path)
        else:
            yield path


class PluginMetadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        projects = bundled_plugins(Path(self.root)).values()
        provided = {canonicalize_name(project["name"]) for project in (metadata, *projects)}
        # A plugin's heavy dependencies can be left to an extra.
        extras = metadata.get("optional-dependencies", {})
        optional = {needed for name in extras.keys() - {"dev"} for needed in extras[name]}
        dependencies = set(self.config["dependencies"])
        groups: dict[str, dict[str, str]] = {}
        for project in projects:
            dependencies.update(
                requirement
                for requirement in project.get("dependencies", ())
                if canonicalize_name(Requirement(requirement).name) not in provided
                and requirement not in optional
            )
            for group, entries in project.get("entry-points", {}).items():
                merged = groups.setdefault(group, {})
                if twice := sorted(merged.keys() & entries.keys()):
                    raise ValueError(f"{project['name']} repeats `{twice[0]}` in {group}")
                merged.update(entries)
        metadata["dependencies"] = sorted(dependencies)
        metadata["entry-points"] = groups


class PluginFiles(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        plugins = bundled_plugins(root)
        self._staging = tempfile.TemporaryDirectory()
        pth = Path(self._staging.name, f"{BUNDLE}.pth")
        if version == "editable":
            pth.write_text("".join(f"{folder}\n" for folder in plugins), encoding="utf-8")
            build_data["force_include_editable"][str(pth)] = pth.name
            return
        pth.write_text(f"{BUNDLE}\n", encoding="utf-8")
        files = build_data["force_include"]
        files[str(pth)] = pth.name
        for path in _sources(root / "gamma_rt"):
            files[str(path)] = f"gamma_framework/{path.relative_to(root).as_posix()}"
        for folder in plugins:
            for marker in folder.glob("gamma_*/__init__.py"):
                for path in _sources(marker.parent):
                    files[str(path)] = f"{BUNDLE}/{path.relative_to(folder).as_posix()}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._staging.cleanup()
