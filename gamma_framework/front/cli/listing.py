"""`gamma list`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from attrs import asdict
from cyclopts import Parameter

from gamma_framework.api.printing import print_lines, print_table, warn
from gamma_framework.front.cli.options import Flags, with_options
from gamma_framework.front.configuration import configure, configure_anywhere
from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.model.mutant import Mutant, Population
from gamma_framework.ground.model.results import StageResults
from gamma_framework.ground.model.text import counted, printable
from gamma_framework.ground.model.without_tests import before_running
from gamma_framework.ground.registry.catalogue import Catalogue
from gamma_framework.ground.registry.plugins import Registry
from gamma_framework.results.assembly import make_report
from gamma_framework.results.named_files import write_report
from gamma_framework.rust.discovery.discovery import Discovery


@with_options(
    "Select", "Features", "Configuration", "--cargo-arg", "--rebuild-lane", "--artifact-dir"
)
def list_things(
    what: Annotated[
        Literal["mutants", "files", "mutators", "presets"], Parameter(help="What to list.")
    ] = "mutants",
    /,
    *,
    json: Annotated[bool, Parameter(help="Print a JSON array.")] = False,
    proved: Annotated[bool, Parameter(help="List what the provers removed, and why.")] = False,
    json_report: Annotated[
        Path | None, Parameter(help="Also write the mutants here, as a report with no verdicts.")
    ] = None,
    flags: Flags,
) -> None:
    """List mutants, files, mutators or presets, with no build."""
    if json_report and (what != "mutants" or proved):
        raise UsageError("`--json-report` goes only with `gamma list mutants`, without `--proved`")
    if what in ("mutators", "presets"):
        _list_catalogue(what, json, flags)
        return
    discovery = Discovery(*configure(flags))
    population = discovery.population()
    warn(population.notes)
    warn(f"{code.place} is not mutated: {code.reason}" for code in population.skipped)
    if json_report:
        unjudged = StageResults({m.id: before_running(m.suppression) for m in population.mutants})
        report = make_report(discovery.describe(population), population.mutants, unjudged, None)
        write_report(report, {"json": json_report})
    if what == "files":
        (_print_json if json else print_lines)(list(population.files))
        _list_unmutated(population)
    elif proved and json:
        _print_json(
            [
                {**_record(p.mutant), "prover": p.prover, "reason": p.reason}
                for p in population.proved
            ]
        )
    elif proved:
        print_lines(f"{p.mutant.listing}: {p.prover}: {p.reason}" for p in population.proved)
    elif json:
        _print_json([_record(mutant) for mutant in population.mutants])
    else:
        print_lines(mutant.listing for mutant in population.mutants)


def _list_unmutated(population: Population) -> None:
    """On stderr, so that stdout stays a plain list of paths."""
    if not (total := sum(population.logic_lines.values())):
        return
    listed = sorted(population.unmutated, key=lambda code: code.unreadable)
    lines = [f"{code.file}:{code.all_lines}: no mutant: {code.reason}" for code in listed]
    unread = sum(code.count for code in listed if code.unreadable)
    lines.append(
        f"{sum(code.count for code in listed):,} of {counted(total, 'line')} of logic got no "
        f"mutant; Gamma could not read {unread:,} ({unread / total:.1%})"
    )
    sys.stdout.flush()
    print(*map(printable, lines), sep="\n", file=sys.stderr)


def _list_catalogue(what: str, json: bool, flags: Flags) -> None:
    settings = configure_anywhere(flags)
    catalogue = Catalogue.load(Registry(settings.plugin_options))
    enabled = {choice.mutator.name for choice in catalogue.select(settings.select.mutators)}
    rows = (_mutators if what == "mutators" else _presets)(catalogue, enabled)
    if json:
        _print_json(rows)
    else:
        mark = "@" * (what == "presets")
        print_table([("*" * r["enabled"], mark + r["name"], r["description"]) for r in rows])


def _mutators(catalogue: Catalogue, enabled: set[str]) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "description": mutator.description,
            "aliases": list(mutator.aliases),
            "default": mutator.default,
            "enabled": name in enabled,
        }
        for name, mutator in catalogue.mutators.items()
    ]


def _presets(catalogue: Catalogue, enabled: set[str]) -> list[dict[str, Any]]:
    return [
        {**asdict(preset), "enabled": bool(preset.members) and enabled.issuperset(preset.members)}
        for preset in catalogue.presets.values()
    ]


def _record(mutant: Mutant) -> dict[str, Any]:
    return {
        "id": mutant.id,
        "file": mutant.file,
        "package": mutant.package,
        "span": asdict(mutant.span),
        "line": mutant.start.line,
        "end_line": mutant.end.line,
        "column": mutant.start.column,
        "mutator": mutant.mutator,
        "item_path": mutant.item_path,
        "original": mutant.original,
        "replacement": mutant.replacement,
        "suppression": mutant.suppression and asdict(mutant.suppression),
    }


def _print_json(value: object) -> None:
    print(json.dumps(value, indent=2))
