"""Adds to the stored reports what a command has learnt, and writes their files again."""

from collections.abc import Callable
from pathlib import Path

from gamma_framework.ground.model.report import Report
from gamma_framework.ground.registry.plugins import SINKS, Registry
from gamma_framework.ground.settings.options import Settings
from gamma_framework.results.analysis import analysed
from gamma_framework.results.overlay import with_earlier_ids
from gamma_framework.results.publication import Publisher
from gamma_framework.results.whole_project import store_whole_project, stored_reports


def amend_reports(folder: Path, settings: Settings, amend: Callable[[Report], Report]) -> Report:
    registry = Registry(settings.plugin_options)
    reports = [
        with_earlier_ids(analysed(amend(report), registry), report)
        for report in stored_reports(folder)[0]
    ]
    sinks = registry.choose(SINKS, settings.plugins.sinks)
    # Only a shard's report is newer than the whole project's.
    whole, own = reports[::-1] if reports[1:] and reports[0].shard else (reports[0], reports[-1])
    if not whole.shard:
        store_whole_project(folder, whole)
    Publisher(sinks, settings.output, folder, lambda _: None).publish(
        own, None if own.shard else whole
    )
    return reports[0]
