"""`gamma migrate`: translates cargo-mutants' configuration into `gamma.toml`."""

import os
import sys
from typing import Annotated

from cyclopts import Parameter

from gamma_framework.api import CommandContext, Plugin, Subcommand, UsageError, print_lines, warn


def migrate(
    *,
    dry_run: Annotated[bool, Parameter(help="Print the file instead of writing it.")] = False,
    context: CommandContext,
) -> None:
    """Translate .cargo/mutants.toml into gamma.toml, and say what became of each key."""
    from gamma_migrate.draft import MUTANTS_TOML
    from gamma_migrate.keys import translate
    from gamma_migrate.reading import read_table

    project = context.project()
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
    draft = translate(read_table(source), str(source), context)
    text = draft.text()
    try:
        context.check_configuration(text)
    except UsageError as error:
        raise UsageError(
            f"Gamma would refuse the translation, so nothing is written: {error.message}",
            detail=error.help,
            help=f"correct {MUTANTS_TOML}, and migrate again",
        ) from None
    sys.stderr.writelines(f"{remark}\n" for remark in draft.remarks)
    if dry_run:
        print_lines(text.splitlines())
        return
    with target.open("xb") as file:
        file.write(text.encode())
    print_lines([f"Wrote {target}; `gamma list` shows what is now in scope"])


PLUGIN = Plugin(
    lambda: Subcommand(migrate, ("--dir", "--manifest-path"), reads_configuration=False),
    api=1,
    summary="Translates cargo-mutants' configuration",
)
