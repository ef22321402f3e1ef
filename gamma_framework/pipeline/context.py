"""The `CommandContext` that a command plugin receives.

Methods import what they use, so that a command loads only the stages that it needs.
"""

import contextlib
import tomllib
from collections.abc import Generator, Mapping, Sequence, Set
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any

from attrs import evolve

from gamma_framework import api
from gamma_framework.cargo.metadata import in_project
from gamma_framework.config.configuration import (
    ENTRIES,
    Entry,
    configure,
    configure_anywhere,
    locate,
    parse_toml,
    settings_in,
)
from gamma_framework.config.options import Output, Select, Settings
from gamma_framework.registry.catalogue import Catalogue
from gamma_framework.registry.plugins import SINKS, Registry


class KernelContext:
    """`api.CommandContext` documents each member."""

    def __init__(self, flags: Mapping[str, Any], reads_configuration: bool = True) -> None:
        """`flags` holds the options of `gamma run` that the command line gave, by field name."""
        self.given: Set[str] = {ENTRIES[name].key for name in flags}
        self._flags = flags if reads_configuration else {**flags, "no_config": True}

    @cached_property
    def _configured(self) -> tuple[api.Project, Settings]:
        return configure(self._flags)

    def in_project(self) -> bool:
        return in_project(locate(self._flags).resolve())

    def project(self) -> api.Project:
        return self._configured[0]

    def setting(self, key: str) -> Any:
        entry = _entry(key)
        return getattr(getattr(self._configured[1], entry.group), entry.name)

    def check_setting(self, key: str, value: object) -> str | None:
        check = _entry(key).option.check
        return check(value) if check else None

    def check_configuration(self, text: str) -> None:
        from gamma_framework.discovery.discovery import Discovery
        from gamma_framework.instrument.builder import recipe_of

        try:
            document = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise api.UsageError(f"the configuration is not valid TOML: {error}") from None
        settings = settings_in(document, self.project().root / "gamma.toml")
        settings = _overridden(settings, {"workspace": True})
        recipe_of(Discovery(self.project(), settings).scope, lambda _: None)

    def read_toml(self, path: Path) -> dict[str, Any]:
        return parse_toml(path)

    def catalogue(self) -> api.MutatorCatalogue:
        return Catalogue.load(Registry(configure_anywhere(self._flags).plugin_options))

    def discover(
        self, overrides: Mapping[str, object] | None = None, *, ignore_selection: bool = False
    ) -> api.DiscoveredMutants:
        from gamma_framework.discovery.discovery import Discovery

        project, settings = self._configured
        if ignore_selection:
            old = settings.select
            select = Select(
                errors=old.errors, exclude_trait_impls=old.exclude_trait_impls, provers=old.provers
            )
            settings = evolve(settings, select=select)
        found = Discovery(project, _overridden(settings, overrides or {})).population()
        proved = tuple(entry.mutant for entry in found.proved)
        return api.DiscoveredMutants(found.mutants, proved, found.sources, found.files, found.notes)

    def last_report(self) -> Path:
        from gamma_framework.discovery.scope import artifact_folder
        from gamma_framework.report.publication import last_report

        return last_report(artifact_folder(*self._configured))

    def read_report(self, path: Path) -> api.Report:
        from gamma_framework.report.reading import ForeignReportError, read_report

        try:
            return read_report(path)
        except ForeignReportError as error:
            raise api.NotAReportError(error.message, detail=error.detail, help=error.help) from None

    def history(self, cache: Path | None) -> api.RunHistory:
        from gamma_framework.store.history import read_history, recorded_at
        from gamma_framework.workspace.cache import default_cache

        cache = cache or default_cache(self.project().root)
        stored = read_history(cache)
        records = {
            name: api.PastOutcome(r.file, r.item_path, r.mutator, r.outcome, r.killer)
            for name, r in stored.records.items()
        }
        settings = {ENTRIES[n].key: value for n, value in stored.flags.items() if n in ENTRIES}
        return api.RunHistory(records, settings, recorded_at(cache))

    def lock(self, cache: Path | None) -> AbstractContextManager[object]:
        from gamma_framework.workspace.cache import claim

        return claim(self.project().root, cache)

    def is_committed(self, path: Path) -> bool:
        from gamma_framework.workspace.git import is_committed

        return is_committed(path)

    def check_source(self, results: Sequence[api.Result]) -> None:
        from gamma_framework.pipeline.auditing import check_source_unchanged

        check_source_unchanged(results, self.project())

    def rejudge(
        self, results: Sequence[api.Result], report: api.Report | None, listener: api.Listener
    ) -> Generator[api.Rejudged, None, None]:
        from gamma_framework.execute.rebuilds import OCCASIONAL_KILL
        from gamma_framework.pipeline.auditing import rejudge

        with contextlib.closing(rejudge(results, report, *self._configured, listener)) as rebuilds:
            for result, rebuilt in rebuilds:
                caveat = OCCASIONAL_KILL if rebuilt.verdict.reason == OCCASIONAL_KILL else ""
                yield api.Rejudged(result, rebuilt.verdict, rebuilt.output, caveat)

    def sink(self, name: str) -> api.Sink:
        return Registry({}).create(SINKS, name)

    def show(self, events: Sequence[api.Event]) -> None:
        from gamma_framework.report.publication import Publisher

        output = Output(**{n: v for n, v in self._flags.items() if ENTRIES[n].group == "output"})
        publisher = Publisher(Registry({}).choose(SINKS, defaults=["console"]), output, Path())
        for event in (*events, api.Ended()):
            publisher.emit(event)

    def enforce(
        self, report: api.Report, *, min_score: float | None = None, max_flaky: int | None = None
    ) -> None:
        from gamma_framework.report.gates import Gates, enforce

        enforce(report, Gates(min_score, max_flaky=max_flaky))

    def scratch_space(self, label: str) -> AbstractContextManager[api.ScratchSpace]:
        from gamma_framework.pipeline.folder_copies import open_scratch_space

        return open_scratch_space(label)


def _entry(key: str) -> Entry:
    return ENTRIES[key.replace("-", "_")]


def _overridden(settings: Settings, overrides: Mapping[str, object]) -> Settings:
    for key, value in overrides.items():
        entry = _entry(key)
        group = evolve(getattr(settings, entry.group), **{entry.name: value})
        settings = evolve(settings, **{entry.group: group})
    return settings
