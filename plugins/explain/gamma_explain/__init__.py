"""`gamma explain`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from gamma_explain import documents
from gamma_explain.findings import finding_lines, list_lines
from gamma_explain.lookup import find_mutants, findings_in, reports
from gamma_explain.mutants import mutant_lines
from gamma_framework.api import (
    CommandContext,
    Mutator,
    MutatorCatalogue,
    Plugin,
    Subcommand,
    UsageError,
    find_finding,
    is_finding_id,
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
        str | None,
        Parameter(
            help="A finding's id, a mutant's id, FILE, FILE:LINE, or a mutator, family, alias or "
            "@preset. With none, all findings are listed."
        ),
    ] = None,
    /,
    *,
    report: Annotated[
        Path | None, Parameter(help="Take the findings and mutants from this report.")
    ] = None,
    limit: Annotated[int | None, Parameter(help="List only this many findings.")] = None,
    json: Annotated[bool, Parameter(help="Print one JSON object.")] = False,
    context: CommandContext,
) -> None:
    """Say which test a finding needs, what became of a mutant, or what a mutator does."""

    def root() -> Path | None:
        return None if report else context.project().root

    if limit is not None and limit < 1:
        raise UsageError(f"`--limit` must be at least 1, not {limit}")
    if subject is None or subject.strip().endswith(".rs"):
        if (latest := next(reports(report, context), None)) is None:
            raise UsageError("there is no report to explain", help="run `gamma run` first")
        own = findings_in(subject.strip(), latest, root()) if subject else latest.findings
        if json:
            documents.print_findings(own[:limit], len(own), latest, root())
        else:
            print_lines(list_lines(own[:limit], len(own), latest))
    elif is_finding_id(subject := subject.strip()):
        finding, holder = find_finding(subject, reports(report, context))
        if json:
            documents.print_finding(finding, holder, root())
        else:
            print_lines(finding_lines(finding, holder, root()))
    elif report is not None or _names_mutants(subject, context):
        found = find_mutants(subject, report, context)
        if json:
            documents.print_mutants(found, root())
        else:
            print_lines(mutant_lines(found, root()))
    else:
        _explain_mutators(subject, context.catalogue(), json)


def _names_mutants(subject: str, context: CommandContext) -> bool:
    if not _ID.fullmatch(subject):
        return ":" in subject
    if len(subject) >= _SURELY_ID:
        return True
    catalogue = context.catalogue()
    return not catalogue.knows(subject) and subject not in catalogue.presets


def _explain_mutators(subject: str, catalogue: MutatorCatalogue, json: bool) -> None:
    if not catalogue.knows(subject) and subject in catalogue.presets:
        subject = f"@{subject}"
    mutators = [catalogue.mutators[name] for name in catalogue.expand(subject)]
    if json:
        documents.print_mutators(mutators, catalogue)
        return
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
    summary="Explains a finding, a mutant's verdict, or a mutator",
)
