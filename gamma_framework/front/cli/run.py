"""`gamma run`."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path

from gamma_framework.api.printing import print_lines, warn
from gamma_framework.front.cli.options import HEADINGS, Flags, with_options
from gamma_framework.front.configuration import configure
from gamma_framework.ground.host.parallel import in_background
from gamma_framework.ground.model.errors import GammaError, UsageError
from gamma_framework.ground.model.project import Project
from gamma_framework.ground.settings.entries import ENTRIES
from gamma_framework.ground.settings.options import Settings
from gamma_framework.rust.cargo.toolchain import Toolchain, find_toolchain

_FOR_DIFFS = {"max_new_survivors", "fail_on_untested_changes"}
_LIVE = ("control", "source", "output", "cache", "dir", "manifest_path", "sinks", "no_relaunch")


@with_options(*HEADINGS.values())
def run(*, flags: Flags) -> None:
    """Plant mutants, and report those that no test notices.

    Arguments after `--` go to the test executables.
    """
    # Cargo reads the workspace while Python imports the engine.
    configured = in_background(_configure_and_probe, flags)
    from gamma_framework.front.pipeline.campaign import run_campaign
    from gamma_framework.front.pipeline.resume import resume_campaign
    from gamma_framework.judging.process.containment import relaunch_if_better
    from gamma_framework.rust.discovery.discovery import Discovery

    project, settings, toolchain = configured.result()
    if not settings.control.dry_run:
        relaunch_if_better(settings, after=[toolchain])
    _warn_of_foreign_configs(flags, project.root)
    if settings.control.dry_run and "update_hints" in flags:
        raise UsageError("`--update-hints` and `--dry-run` contradict each other")
    has_diff = settings.select.since is not None or settings.select.in_diff is not None
    for name in (
        flags.keys() & _FOR_DIFFS if not (has_diff or settings.control.resume_testing) else ()
    ):
        raise UsageError(f"`{ENTRIES[name].flag}` needs `--since` or `--in-diff`")
    if settings.control.resume_testing:
        if settings.control.dry_run:
            raise UsageError("`--resume-testing` and `--dry-run` contradict each other")
        frozen = (ENTRIES[name] for name in flags if name not in _LIVE)
        if stale := [entry.flag for entry in frozen if entry.group not in _LIVE]:
            warn([f"a resumed campaign keeps its own settings, and ignores {', '.join(stale)}"])
        with _offering_to_resume(project.root, settings.cache.cache_dir):
            resume_campaign(project, settings)
    elif settings.control.dry_run:
        population = Discovery(project, settings, toolchain=toolchain).population()
        warn(population.notes)
        warn(f"{code.place} is not mutated: {code.reason}" for code in population.skipped)
        print_lines(mutant.listing for mutant in population.mutants)
    else:
        with _offering_to_resume(project.root, settings.cache.cache_dir):
            run_campaign(project, settings, toolchain)


def _warn_of_foreign_configs(flags: Flags, root: Path) -> None:
    """Warns if the project's only configuration is another tool's."""
    from gamma_framework.ground.registry.plugins import foreign_configs

    if flags.keys().isdisjoint({"config", "no_config"}) and not (root / "gamma.toml").exists():
        warn(
            f"Gamma does not read {file}; `gamma {command}` turns it into gamma.toml"
            for file, command in foreign_configs().items()
            if (root / file).is_file()
        )


def _configure_and_probe(flags: Flags) -> tuple[Project, Settings, Future[Toolchain]]:
    project, settings = configure(flags)
    toolchain = in_background(find_toolchain, project.folder, settings.build.cargo_args)
    return project, settings, toolchain


@contextlib.contextmanager
def _offering_to_resume(root: Path, cache_dir: Path | None) -> Iterator[None]:
    from gamma_framework.rust.plan.checkpoint import StoredCampaign
    from gamma_framework.rust.workspace.cache import default_cache

    try:
        yield
    except KeyboardInterrupt as interrupt:
        with contextlib.suppress(GammaError, OSError):
            StoredCampaign(cache_dir or default_cache(root))
            where = ", with the same `--cache-dir`," if cache_dir else ""
            interrupt.add_note(f"help: `gamma run --resume-testing`{where} goes on from here")
        raise
