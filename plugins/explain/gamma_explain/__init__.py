"""`gamma explain`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from gamma_explain.mutants import explain_mutants
from gamma_framework.api import (
    CommandContext,
    Mutator,
    MutatorCatalogue,
    Plugin,
    Subcommand,
    print_lines,
    print_table,
)

_OPTIONS = (
    *("--dir", "--manifest-path", "--package", "--workspace", "--artifact-dir", "--cache-dir"),
    *("Features", "Configuration"),
)
_ID = re.compile("[0-9a-fA-F]{1,12}")
_SURELY_ID = 6


def explain(
    subject: Annotated[
        str, Parameter(help="A mutant's id or FILE:LINE, or a mutator, family, alias or @preset.")
    ],
    /,
    *,
    report: Annotated[Path | None, Parameter(help="Take the mutant from this report.")] = None,
    context: CommandContext,
) -> None:
    """Say what became of a mutant and why, or what a mutator, family or preset does."""
    subject = subject.strip()
    hexadecimal = _ID.fullmatch(subject)
    if report is not None or ":" in subject or (hexadecimal and len(subject) >= _SURELY_ID):
        print_lines(explain_mutants(subject, report, context))
        return
    catalogue = context.catalogue()
    if hexadecimal and not catalogue.knows(subject) and subject not in catalogue.presets:
        print_lines(explain_mutants(subject, report, context))
        return
    if not catalogue.knows(subject) and subject in catalogue.presets:
        subject = f"@{subject}"
    mutators = [catalogue.mutators[name] for name in catalogue.expand(subject)]
    if subject in catalogue.mutators:
        print_lines(_mutator(mutators[0], catalogue))
        return
    preset = catalogue.presets.get(subject[1:]) if subject.startswith("@") else None
    print_lines([f"{subject}: {preset.description}" if preset else subject, ""])
    print_table([("", mutator.name, mutator.description) for mutator in mutators])
    print_lines(["", *_usage(subject)])


def _mutator(mutator: Mutator, catalogue: MutatorCatalogue) -> Iterator[str]:
    yield f"{mutator.name}: {mutator.description}"
    for code, edited in [example for example in mutator.examples.items() if example[1]][:1]:
        yield ""
        yield from (f"  - {line}" for line in code.splitlines())
        yield from (f"  + {line}" for line in edited[0].splitlines())
    presets = [f"@{p.name}" for p in catalogue.presets.values() if mutator.name in p.members]
    yield ""
    yield f"Part of:   {', '.join([*presets, *mutator.aliases])}"
    yield from _usage(mutator.name)


def _usage(selector: str) -> list[str]:
    return [f"Run it:    gamma run --mutators {selector}", f"Skip it:   // gamma::skip({selector})"]


PLUGIN = Plugin(
    lambda: Subcommand(explain, _OPTIONS, stops_on_closed_pipe=True),
    api=1,
    summary="Explains a mutant's verdict, or a mutator",
)
