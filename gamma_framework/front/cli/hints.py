"""`gamma hints`."""

from typing import Annotated

from cyclopts import Parameter

from gamma_framework.api.printing import print_lines
from gamma_framework.front.cli.options import Flags, with_options
from gamma_framework.front.configuration import configure
from gamma_framework.ground.model.errors import UsageError
from gamma_framework.rust.workspace.cache import claim


@with_options("--dir", "--manifest-path", "--cache-dir", "Configuration")
def hints(
    *,
    dry_run: Annotated[bool, Parameter(help="Say what would change, and write nothing.")] = False,
    replace: Annotated[
        bool, Parameter(help="Discard the existing file, even one that Gamma cannot read.")
    ] = False,
    flags: Flags,
) -> None:
    """Save which test killed each mutant to gamma-hints.yaml, for machines with no cache."""
    from gamma_framework.results.hints import update_hints
    from gamma_framework.results.history import read_history

    project, settings = configure(flags)
    redirected = settings.cache.cache_dir
    if redirected and not redirected.exists():
        raise UsageError(
            f"there is no cache at {redirected}", help="give the `--cache-dir` of an earlier run"
        )
    with claim(project.root, redirected) as cache:
        summary = update_hints(project.root, read_history(cache), replace=replace, dry_run=dry_run)
    print_lines([summary])
