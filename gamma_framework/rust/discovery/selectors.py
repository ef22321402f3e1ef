"""Turns the selection options into a `Selection`, and refuses those that match nothing."""

import re
import shlex
import sys
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from gamma_framework.ground.model.errors import UsageError, suggestion
from gamma_framework.ground.model.mutant import Mutant, Population
from gamma_framework.ground.model.project import Project
from gamma_framework.ground.model.verdict import Outcome
from gamma_framework.ground.settings.entries import ENTRIES
from gamma_framework.ground.settings.options import NARROWING, Select
from gamma_framework.ground.syntax.tree import parse_expression
from gamma_framework.results.history import History, Record, read_history
from gamma_framework.results.publication import last_report
from gamma_framework.results.reading import read_report
from gamma_framework.results.whole_project import stored_reports
from gamma_framework.rust.discovery.named_findings import check_findings, named_findings
from gamma_framework.rust.discovery.selection import Glob, Selection, patterns
from gamma_framework.rust.workspace.change import Change
from gamma_framework.rust.workspace.inventory import inventory

_IMPLEMENTED = re.compile(rb"\b(\w+)\s*(?:<[^{;]{0,500}?>)?\s+for\b")


def described(select: Select) -> str:
    """The options that narrow the run, as they would be typed. Shards are reported apart."""
    words = []
    for name in NARROWING:
        flag, value = ENTRIES[name].flag, getattr(select, name)
        if value is True:
            words.append(flag)
        elif isinstance(value, Path):
            words += [flag, value.name]
        elif value:
            words += [w for v in ([value] if isinstance(value, str) else value) for w in (flag, v)]
    return shlex.join(words)


def selection_of(select: Select, project: Project, artifacts: Path, cache: Path) -> Selection:
    for code in select.errors:
        if parse_expression(code) is None:
            raise UsageError(f"`--error` takes a Rust expression, not `{code}`")
    findings = named_findings(select.mutants, artifacts)
    members = {mutant.id: mutant for own in findings.values() for mutant in own}
    ids = frozenset({*select.mutants, *members} - findings.keys()) if select.mutants else None
    history = read_history(cache) if ids or select.only_survivors else History()
    records, origins = history.records, history.origins
    if select.only_survivors:
        survivors = _survivors(artifacts, records)
        ids = survivors if ids is None else ids & survivors
    change = _changed(select, project.root)
    return Selection(
        files=[Glob.parse(text) for text in select.files],
        excluded_files=[Glob.parse(text) for text in select.exclude_files],
        names=patterns(select.re, "--re"),
        excluded_names=patterns(select.exclude_re, "--exclude-re"),
        change=change,
        changed={f.path: f.added for f in change.files if f.now or f.added} if change else None,
        ids=ids,
        items=None if ids is None else _items(ids, {**records, **members}),
        findings={name: [mutant.id for mutant in own] for name, own in findings.items()},
        origins=list({origins[name] for name in ids}) if ids and ids <= origins.keys() else (),
        shard=_shard(select.shard_index, select.shard_count),
    )


def _survivors(artifacts: Path, records: Mapping[str, Record]) -> frozenset[str]:
    """The reports may hold just one mutant, and the history has the others."""
    reports = stored_reports(artifacts)[0] or [read_report(last_report(artifacts))]
    outcomes = {name: record.outcome for name, record in records.items()}
    for report in reversed(reports):
        outcomes |= {result.mutant.id: result.verdict.outcome for result in report.results}
    return frozenset(name for name, outcome in outcomes.items() if outcome is Outcome.SURVIVED)


def _items(
    ids: frozenset[str], records: Mapping[str, Record | Mutant]
) -> dict[str, set[str]] | None:
    """An id is a digest of its mutant's file and item, so no history can misplace one."""
    if not ids <= records.keys():
        return None
    items: dict[str, set[str]] = {}
    for name in ids:
        items.setdefault(records[name].file, set()).add(records[name].item_path)
    return items


def _changed(select: Select, root: Path) -> Change | None:
    if select.since is None and select.in_diff is None:
        return None
    from gamma_framework.rust.workspace import changes

    if select.in_diff is None:
        return changes.changed_since(select.since or "", root)
    if select.since is not None:
        raise UsageError("`--in-diff` and `--since` contradict each other")
    if select.in_diff == Path("-"):
        diff = sys.stdin.buffer.read(changes.MAX_DIFF_BYTES + 1)
        return changes.changed_by_diff(diff, "standard input", root)
    try:
        with select.in_diff.open("rb") as file:
            diff = file.read(changes.MAX_DIFF_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {select.in_diff}: {error.strerror}") from None
    return changes.changed_by_diff(diff, str(select.in_diff), root)


def _shard(index: int | None, count: int | None) -> tuple[int, int] | None:
    if index is None and count is None:
        return None
    if index is None or count is None:
        raise UsageError("`--shard-index` and `--shard-count` go together")
    if index >= count:
        raise UsageError(f"there is no shard {index} of {count}", help="shards count from 0")
    return index, count


class Matches:
    """A rule that only matches another package or platform is no mistake, so the disk decides."""

    def __init__(self, project: Project, population: Population) -> None:
        self._project = project
        self._population = population

    @cached_property
    def _all_files(self) -> list[str]:
        root, target = self._project.root, self._project.target_dir
        entries = inventory(root, (), {target}, ignored=False)
        return [path for path, entry in entries if path.endswith(".rs") and entry.is_file()]

    def check(self, select: Select, selection: Selection) -> None:
        sources = self._population.sources
        for glob in (*selection.files, *selection.excluded_files):
            if not any(map(glob.matches, sources)) and not any(map(glob.matches, self._all_files)):
                hint = suggestion(glob.text, sources) or "globs start at the workspace root"
                raise UsageError(f"no source file matches `{glob.text}`", help=hint)
        if select.exclude_trait_impls:
            self._check_traits(select.exclude_trait_impls)
        found = {mutant.id: mutant for mutant in self._population.mutants}
        check_findings(selection.findings, found)
        for name in (name for name in select.mutants if name not in selection.findings):
            if name not in found:
                raise UsageError(
                    f"no selected mutant has the id `{name}`",
                    help="its code may have changed; `gamma list --json` shows the present ids, "
                    "and `--workspace` looks in every package",
                )
            if found[name].suppression:
                raise UsageError(f"the mutant `{name}` is suppressed, at {found[name].place}")
        if select.re and not found and selection.changed is None and selection.shard is None:
            raise UsageError(
                "no mutant matches `--re`", help="it matches the lines of `gamma list`"
            )

    def _check_traits(self, excluded: tuple[str, ...]) -> None:
        texts = ((self._project.root / path).read_bytes() for path in self._all_files)
        traits = {name.decode() for text in texts for name in _IMPLEMENTED.findall(text)}
        for name in excluded:
            if name not in traits:
                raise UsageError(
                    f"`exclude-trait-impls` names `{name}`, which nothing here implements",
                    help=suggestion(name, traits) or "write the last segment of the trait's path",
                )
