"""`gamma migrate`."""

import os
import sys
import tomllib
from pathlib import Path
from typing import Annotated

from attrs import evolve
from cyclopts import Parameter

from gamma_framework.api.printing import print_lines, warn
from gamma_framework.cargo.metadata import load_project
from gamma_framework.cli.options import Flags, with_options
from gamma_framework.config.configuration import (
    MUTANTS_TOML,
    locate,
    parse_toml,
    settings_in,
)
from gamma_framework.config.options import Build, Features, Select, Settings
from gamma_framework.discovery.discovery import Discovery
from gamma_framework.model.errors import UsageError
from gamma_framework.model.project import Project


@with_options("dir", "manifest_path")
def migrate(
    *,
    dry_run: Annotated[bool, Parameter(help="Print the file instead of writing it.")] = False,
    flags: Flags,
) -> None:
    """Translate .cargo/mutants.toml into gamma.toml, and say what became of each key."""
    from gamma_framework.config.migration.keys import translate

    project = load_project(locate(flags))
    source, target = project.root / MUTANTS_TOML, project.root / "gamma.toml"
    if not source.exists():
        raise UsageError(f"there is no {source}", help="Gamma needs no configuration: `gamma run`")
    if os.path.lexists(target):
        if not dry_run:
            raise UsageError(
                f"{target} exists, and is left as it is",
                help="move it away, or take what you need from `gamma migrate --dry-run`",
            )
        warn([f"{target} exists, and would not be overwritten"])
    old = parse_toml(source)
    everything = Settings(
        Select(workspace=True), Features(all_features=True), Build(rebuild_lane=True)
    )
    draft = translate(old, str(source), project, Discovery(project, everything).population())
    text = draft.text()
    _verify(text, target, project)
    sys.stderr.writelines(f"{remark}\n" for remark in draft.remarks)
    if dry_run:
        print_lines(text.splitlines())
        return
    with target.open("xb") as file:
        file.write(text.encode())
    print_lines([f"Wrote {target}; `gamma list` shows what is now in scope"])


def _verify(text: str, path: Path, project: Project) -> None:
    from gamma_framework.instrument.builder import recipe_of

    try:
        settings = settings_in(tomllib.loads(text), path)
        settings = evolve(settings, select=evolve(settings.select, workspace=True))
        recipe_of(Discovery(project, settings), settings, lambda _: None)
    except UsageError as error:
        raise UsageError(
            f"Gamma would refuse the translation, so nothing is written: {error.message}",
            detail=error.help,
            help=f"correct {MUTANTS_TOML}, and migrate again",
        ) from None
