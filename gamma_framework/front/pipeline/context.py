"""The `CommandContext` that a command plugin receives.

Methods import what they use, so that a command loads only the stages that it needs.
"""

import contextlib
import tomllib
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import evolve

from gamma_framework import api
from gamma_framework.front.configuration import configure, configure_anywhere, settings_in
from gamma_framework.ground.registry.catalogue import Catalogue
from gamma_framework.ground.registry.plugins import SINKS, Registry
from gamma_framework.ground.settings.entries import ENTRIES, OptionEntry
from gamma_framework.ground.settings.options import Output, Select, Settings

if TYPE_CHECKING:
    from gamma_framework.results.publication import Publisher


class KernelContext:
    """`api.CommandContext` documents each member."""

    def __init__(self, flags: Mapping[str, Any], reads_configuration: bool = True) -> None:
        """`flags` holds the options of `gamma run` that the command line gave, by field name."""
        self._given = flags
        self._flags = flags if reads_configuration else {**flags, "no_config": True}

    @cached_property
    def _configured(self) -> tuple[api.Project, Settings]:
        return configure(self._flags)

    def project(self) -> api.Project:
        return self._configured[0]

    def settings(self, *, given_only: bool = False) -> Mapping[str, Any]:
        if given_only:
            return {ENTRIES[name].key: value for name, value in self._given.items()}
        settings = self._configured[1]
        return {e.key: getattr(getattr(settings, e.group), e.name) for e in ENTRIES.values()}

    def check_setting(self, key: str, value: object) -> str | None:
        check = _entry(key).option.check
        return check(value) if check else None

    def check_configuration(self, text: str) -> None:
        from gamma_framework.rust.discovery.discovery import Discovery
        from gamma_framework.rust.instrument.builder import recipe_of

        try:
            document = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise api.UsageError(f"the configuration is not valid TOML: {error}") from None
        settings = settings_in(document, self.project().root / "gamma.toml")
        settings = _overridden(settings, {"workspace": True})
        recipe_of(Discovery(self.project(), settings).scope, lambda _: None)

    def catalogue(self) -> api.MutatorCatalogue:
        return Catalogue.load(Registry(configure_anywhere(self._flags).plugin_options))

    def discover(
        self, overrides: Mapping[str, object] | None = None, *, ignore_selection: bool = False
    ) -> api.DiscoveredMutants:
        from gamma_framework.rust.discovery.discovery import Discovery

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
        from gamma_framework.results.publication import last_report
        from gamma_framework.rust.discovery.scope import artifact_folder

        return last_report(artifact_folder(*self._configured))

    def latest_reports(self) -> Iterator[api.Report]:
        from gamma_framework.results.whole_project import latest_reports
        from gamma_framework.rust.discovery.scope import artifact_folder

        return latest_reports(artifact_folder(*self._configured))

    def read_report(self, path: Path) -> api.Report:
        from gamma_framework.results.reading import read_report
        from gamma_framework.results.whole_project import with_any_findings

        return with_any_findings(read_report(path))

    def _analysed(self, report: api.Report) -> api.Report:
        from gamma_framework.results.analysis import analysed

        return analysed(report, Registry({}))

    @contextlib.contextmanager
    def history(self, cache: Path | None, *, lock: bool) -> Iterator[api.RunHistory]:
        from gamma_framework.results.history import read_history, recorded_at
        from gamma_framework.rust.workspace.cache import claim, default_cache

        root = self.project().root
        with claim(root, cache) if lock else contextlib.nullcontext():
            cache = cache or default_cache(root)
            stored = read_history(cache)
            records = {
                name: api.PastOutcome(r.file, r.item_path, r.mutator, r.outcome, r.killer)
                for name, r in stored.records.items()
            }
            settings = {ENTRIES[n].key: value for n, value in stored.flags.items() if n in ENTRIES}
            yield api.RunHistory(records, settings, recorded_at(cache))

    def rejudge(
        self,
        results: Sequence[api.Result],
        report: api.Report | None,
        listener: api.Listener,
        *,
        runs_tests: bool = True,
    ) -> Generator[api.Rejudged, None, None]:
        from gamma_framework.front.pipeline.auditing import check_source_unchanged, rejudge

        check_source_unchanged(results, self.project())
        return rejudge(results, report, *self._configured, listener, runs_tests)

    def publish(
        self,
        report: api.Report,
        files: Mapping[str, Path],
        status: api.Status,
        *,
        max_flaky: int | None,
    ) -> None:
        from gamma_framework.results.gates import Gates, enforce
        from gamma_framework.results.named_files import write_report

        write_report(report := self._analysed(report), files)
        written = tuple(path.absolute() for path in files.values())
        with self.console() as emit:
            emit(status)
            emit(api.Finished(report, written))
        enforce(report, Gates(report.min_score, max_flaky=max_flaky))

    def _console(self) -> "Publisher":
        from gamma_framework.results.publication import Publisher

        output = Output(**{n: v for n, v in self._flags.items() if ENTRIES[n].group == "output"})
        return Publisher(Registry({}).choose(SINKS, defaults=["console"]), output, Path())

    @contextlib.contextmanager
    def console(self) -> Iterator[api.Listener]:
        emit = self._console().emit
        try:
            yield emit
        finally:
            emit(api.Ended())

    def guarded_build(
        self, report: api.Report, listener: api.Listener
    ) -> contextlib.AbstractContextManager[api.GuardedBuild]:
        from gamma_framework.front.pipeline.guarded_build import open_guarded_build

        project, settings = self._configured
        if not (settings.select.packages or settings.select.workspace):
            mutated = {result.mutant.package for result in report.results}
            names = [package.name for package in project.packages if package.name in mutated]
            if {*names} != {*project.default_packages}:
                settings = evolve(settings, select=evolve(settings.select, packages=tuple(names)))
        return open_guarded_build(project, settings, listener)

    def acceptance(
        self, mutants: Sequence[tuple[api.Mutant, api.Report]], reason: str
    ) -> tuple[api.SourceEdit, int]:
        from gamma_framework.rust.discovery.accepted import acceptance

        return acceptance(self.project().root, mutants, reason)

    def live_campaign(
        self, listener: api.Listener
    ) -> contextlib.AbstractContextManager[api.LiveCampaign]:
        from gamma_framework.front.live.campaign import open_live_campaign

        return open_live_campaign(*self._configured, self._flags, listener)

    def amend_reports(self, amend: Callable[[api.Report], api.Report]) -> api.Report:
        from gamma_framework.results.amending import amend_reports
        from gamma_framework.rust.discovery.scope import artifact_folder

        return amend_reports(artifact_folder(*self._configured), self._configured[1], amend)

    def copy_folder(
        self, original: Path, count: int, label: str
    ) -> contextlib.AbstractContextManager[Sequence[api.FolderCopy]]:
        from gamma_framework.front.pipeline.folder_copies import copy_folder

        return copy_folder(original, count, label)


def _entry(key: str) -> OptionEntry:
    return ENTRIES[key.replace("-", "_")]


def _overridden(settings: Settings, overrides: Mapping[str, object]) -> Settings:
    for key, value in overrides.items():
        entry = _entry(key)
        group = evolve(getattr(settings, entry.group), **{entry.name: value})
        settings = evolve(settings, **{entry.group: group})
    return settings
