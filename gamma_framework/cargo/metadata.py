"""The workspace, from `cargo metadata`."""

import json
import os
from pathlib import Path
from typing import Any

from gamma_framework.model.errors import UsageError
from gamma_framework.model.project import Dependency, Package, Project, Target
from gamma_framework.process.tools import run_tool


def cargo() -> str:
    return os.environ.get("CARGO", "cargo")


def in_project(folder: Path) -> bool:
    return any((above / "Cargo.toml").is_file() for above in (folder, *folder.parents))


def load_project(folder: Path) -> Project:
    if not folder.is_dir():
        raise UsageError(f"`{folder}` is not a folder")
    folder = folder.resolve()
    if not in_project(folder):
        raise UsageError(
            f"no Cargo.toml in `{folder}` or any folder above it",
            help="run gamma inside a Cargo project, or name one with `--dir`",
        )
    # `--no-deps` resolves nothing, so Cargo writes no lock file into the checkout.
    answer = run_tool([cargo(), "metadata", "--no-deps", "--format-version=1"], folder)
    metadata = json.loads(answer.checked("Cargo cannot read this workspace"))
    names = {package["id"]: package["name"] for package in metadata["packages"]}
    return Project(
        root=Path(metadata["workspace_root"]),
        target_dir=Path(metadata["target_directory"]),
        packages=tuple(sorted(map(_package, metadata["packages"]), key=lambda p: p.name)),
        default_packages=tuple(names[key] for key in metadata["workspace_default_members"]),
    )


def _package(data: dict[str, Any]) -> Package:
    return Package(
        name=data["name"],
        version=data["version"],
        manifest=Path(data["manifest_path"]),
        targets=tuple(map(read_target, data["targets"])),
        features={name: tuple(enables) for name, enables in data["features"].items()},
        dependencies=tuple(
            Dependency(
                package=dependency["name"],
                alias=dependency["rename"] or dependency["name"],
                features=tuple(dependency["features"]),
                default_features=dependency["uses_default_features"],
                optional=dependency["optional"],
                development=dependency["kind"] == "dev",
            )
            for dependency in data["dependencies"]
        ),
    )


def read_target(data: dict[str, Any]) -> Target:
    return Target(
        name=data["name"],
        kind=data["kind"][0],
        root=Path(os.path.normpath(data["src_path"])),
        edition=data["edition"],
        required_features=tuple(data.get("required-features", ())),
        doctest=data["doctest"],
        test=data["test"],
    )
