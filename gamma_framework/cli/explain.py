"""`gamma explain`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from gamma_framework.api import Mutator
from gamma_framework.api.printing import print_lines, print_table
from gamma_framework.cli.options import Flags, with_options
from gamma_framework.config.configuration import configure_anywhere
from gamma_framework.registry.catalogue import Catalogue
from gamma_framework.registry.plugins import Registry

_ID = re.compile("[0-9a-fA-F]{1,12}")
_SURELY_ID = 6


@with_options(
    "dir",
    "manifest_path",
    "packages",
    "workspace",
    "features",
    "source",
    "artifact_dir",
    "cache_dir",
)
def explain(
    subject: Annotated[
        str, Parameter(help="A mutant's id or FILE:LINE, or a mutator, family, alias or @preset.")
    ],
    /,
    *,
    report: Annotated[Path | None, Parameter(help="Take the mutant from this report.")] = None,
    flags: Flags,
) -> None:
    """Say what became of a mutant and why, or what a mutator, family or preset does."""
    subject = subject.strip()
    hexadecimal = _ID.fullmatch(subject)
    if report is not None or ":" in subject or (hexadecimal and len(subject) >= _SURELY_ID):
        _mutants(subject, report, flags)
        return
    catalogue = Catalogue.load(Registry(configure_anywhere(flags).plugin_options))
    if hexadecimal and not catalogue.knows(subject) and subject not in catalogue.presets:
        _mutants(subject, report, flags)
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


def _mutants(subject: str, report: Path | None, flags: Flags) -> None:
    from gamma_framework.cli.dossier import dossier

    print_lines(dossier(subject, report, flags))


def _mutator(mutator: Mutator, catalogue: Catalogue) -> Iterator[str]:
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
