"""`gamma suggest`."""

from typing import Annotated

from cyclopts import Parameter

from gamma_framework.api import CommandContext, Plugin, Subcommand

_OPTIONS = (
    *("--dir", "--manifest-path", "--package", "--workspace", "--artifact-dir", "--containment"),
    *("--jobs", "--allow-unprotected", "--mutators", "--progress", "--color"),
    *("Features", "Build", "Cache", "Configuration"),
)


def suggest(
    *findings: Annotated[
        str, Parameter(name="FINDING", help="Their ids. Default: all that are not minor.")
    ],
    apply: Annotated[
        bool, Parameter(help="Write the tests, in place of printing a patch.")
    ] = False,
    time_budget: Annotated[
        str | None,
        Parameter(help="How long to search, such as 2m. Default: 5s a finding, up to 2m."),
    ] = None,
    seed: Annotated[int | None, Parameter(help="Another number makes other choices.")] = None,
    json: Annotated[bool, Parameter(help="Print one JSON object.")] = False,
    context: CommandContext,
) -> None:
    """Search for the tests that the last run's findings lack, prove them, and print a patch.

    Give the build options that the run had. It shows what an earlier search has found, unless you
    give a time or a seed.
    """
    from gamma_suggest.command import run

    run(findings, apply, time_budget, seed, json, context)


PLUGIN = Plugin(
    lambda: Subcommand(suggest, _OPTIONS), api=1, summary="Searches for the missing tests"
)
